"""Where one anatomical segment passes over another."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.compiled import kernel
from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.junctions import intersections
from napari_vesselunc.measure.chains import Chains
from napari_vesselunc.measure.geometry import Geometry, lines_of
from napari_vesselunc.measure.zones import disc_radii, within

# Centrelines that share a stretch meet again and again. In pixels of the standard frame.
_SAME_PLACE, _SAME_STRETCH = 4.0, 30.0


class Meetings(NamedTuple):
    """Every place where two candidates intersect."""

    points: NDArray[np.float64]
    edges: NDArray[np.int64]  # × 2
    inside: NDArray[np.bool_]  # × regions


def meetings(candidates: Candidates, geometry: Geometry) -> Meetings:
    points, edges = intersections(lines_of(geometry), geometry.ends)
    radii = disc_radii(points * candidates.scale, candidates.anatomy)
    order = np.argsort(radii, kind="stable")  # so that turning the image changes nothing
    return Meetings(points[order], edges[order], within(radii[order]))


@kernel
def count_crossings(meetings: Meetings, chains: Chains, counts: NDArray) -> None:
    """Adds to groups × regions. A crossing counts for each kind that takes part in it."""
    points, parent = meetings.points, chains.parent
    seen, size = np.empty((len(points), 3), np.int64), 0
    for i in range(len(points)):
        a, b = chains.of_edge[meetings.edges[i, 0]], chains.of_edge[meetings.edges[i, 1]]
        a, b = min(a, b), max(a, b)
        if a < 0 or a == b or parent[b] == a or parent[a] == parent[b] >= 0:
            continue
        is_new = True
        for j in range(size):
            reach = _SAME_STRETCH if seen[j, 1] == a and seen[j, 2] == b else _SAME_PLACE
            down, across = (
                points[i, 0] - points[seen[j, 0], 0],
                points[i, 1] - points[seen[j, 0], 1],
            )
            is_new &= down * down + across * across > reach * reach
        seen[size, 0], seen[size, 1], seen[size, 2] = i, a, b
        size += 1
        for group in range(3):
            if is_new and (group == 2 or chains.kind[a] == group or chains.kind[b] == group):
                for region in range(counts.shape[1]):
                    counts[group, region] += meetings.inside[i, region]
