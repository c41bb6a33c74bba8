"""The worksheet on the image: its vessels' walls and names, and those of the zones."""

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.gui.canvas.strokes import WHITE, Strokes, chain, painted, together
from napari_vesselunc.measure import ZONES
from napari_vesselunc.measure.worksheet import Vessel
from napari_vesselunc.review.edits.sites import wall_offsets

_CHOSEN = (120, 255, 140)


def walls(vessels: list[Vessel], chosen: Vessel | None) -> Strokes:
    parts = []
    for vessel in [vessel for vessel in vessels if vessel.is_main or vessel is chosen]:
        colour = _CHOSEN if vessel is chosen else WHITE
        for offset in wall_offsets(vessel):
            steps = chain(vessel.line + offset * vessel.normals)[vessel.measured[1:]]
            parts.append(painted(steps, colour))
    return together(*parts)


def names(candidates: Candidates, vessels: list[Vessel]) -> dict[str, NDArray]:
    """Give the point at which to write each name."""
    if not candidates.anatomy or not candidates.anatomy.disc:
        return {}
    *centre, radius = candidates.anatomy.disc
    found = {}
    for vessel in [vessel for vessel in vessels if vessel.is_main]:  # beside its far end
        end = 4 * len(vessel.line) // 5
        found[vessel.name] = vessel.line[end] + vessel.normals[end] * (
            vessel.width / 2 + 0.16 * radius
        )
    inwards = np.array([0, 1 if centre[1] < candidates.shape[1] / 2 else -1])
    places = {f"Zone {name}": (outer - 0.5) * radius for name, (_, outer) in ZONES.items()}
    return found | {name: centre + reach * inwards for name, reach in places.items()}
