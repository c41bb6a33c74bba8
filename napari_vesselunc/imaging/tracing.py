"""Follow a vessel that the network missed."""

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.polylines import Polylines
from napari_vesselunc.imaging.centrelines import centred
from napari_vesselunc.imaging.network import Maps
from napari_vesselunc.imaging.routes import cheapest_route, travel_cost


def traced(maps: Maps, start: NDArray, stop: NDArray) -> NDArray[np.float64]:
    """The best-supported line between two points of the photograph."""
    a, b = maps.frame.from_photograph(np.stack([start, stop])).round().astype(np.int64)
    if ((np.stack([a, b]) < 0) | (np.stack([a, b]) >= maps.centreline.shape)).any() or (
        a == b
    ).all():
        raise InputError("click two different places on the retina")
    radius = int(np.hypot(*(a - b))) + 40
    low = np.maximum(a - radius, 0)
    window = maps.centreline[low[0] : a[0] + radius + 1, low[1] : a[1] + radius + 1]
    is_goal = np.zeros(window.shape, bool)
    is_goal[tuple(b - low)] = True
    # The constant keeps the route from making long detours along plainer vessels.
    cost = travel_cost(window) + np.float32(2)
    route = cheapest_route(cost, is_goal, a - low, radius)
    assert route is not None  # the window holds the goal, and no pixel is barred
    return maps.frame.to_photograph(centred(Polylines.of([low + route]), maps.centreline).points)
