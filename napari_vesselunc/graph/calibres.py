"""Widths by edge and by point, from a profile that has gaps at junctions."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.candidates import Candidates

LEAST_ERROR = 0.04
"""As a share of the width: no single point is trusted more than this."""


def trust(profile: NDArray) -> NDArray[np.float64]:
    """Weigh (points, 2) widths and errors by their precision; 0 where there is none."""
    return np.nan_to_num(1 / ((profile[:, 1] / profile[:, 0]) ** 2 + LEAST_ERROR**2))


@lru_cache(2)
def edge_widths(candidates: Candidates) -> NDArray[np.float64]:
    """Give each edge's typical width. A link takes that of the narrower segment that it joins."""
    anatomy, paths = candidates.anatomy, candidates.paths
    assert anatomy
    widths = anatomy.edges["width"].copy()
    if anatomy.widths is None:
        return widths
    weight, segment = trust(anatomy.widths), ~candidates.is_link
    total = paths.sum(weight)
    np.divide(
        paths.sum(weight * np.nan_to_num(anatomy.widths[:, 0])), total, widths, where=total > 0
    )
    at_node = np.full(len(candidates.positions), np.inf)
    at_node[candidates.ends[segment]] = widths[segment, None]
    return np.where(segment | (total > 0), widths, at_node[candidates.ends].min(axis=1))


def point_widths(candidates: Candidates) -> NDArray[np.float64]:
    """Give a smooth width at every point of the paths, leaning on the edge's where it is unsure."""
    anatomy, owner = candidates.anatomy, candidates.paths.owner
    assert anatomy
    typical = edge_widths(candidates)[owner]
    if anatomy.widths is None:
        return typical
    weight, widths = trust(anatomy.widths), np.nan_to_num(anatomy.widths[:, 0])
    total, weights = 30.0 * typical, np.full(len(owner), 30.0)
    for step in range(-6, 7):
        near = np.roll(weight, step) * (np.roll(owner, step) == owner)
        total, weights = total + near * np.roll(widths, step), weights + near
    return total / weights
