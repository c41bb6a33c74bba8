"""Anatomical segments: chains of selected edges between roots, bifurcations and tips."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.compiled import kernel
from napari_vesselunc.graph.states import States
from napari_vesselunc.measure.geometry import Geometry


class Chains(NamedTuple):
    """A parent comes before its two daughters, which come one after the other."""

    arcs: NDArray[np.int64]  # `2 * edge + backward`, grouped by chain, away from the root
    first: NDArray[np.int64]  # by chain, then the total
    parent: NDArray[np.int64]  # by chain; -1 at a root
    daughter: NDArray[np.int64]  # by chain: the first of the two; -1 at a tip
    kind: NDArray[np.int64]  # by chain
    of_edge: NDArray[np.int64]  # -1 where it is off


def trace(geometry: Geometry, states: States) -> Chains:
    work = np.full((7, len(states) + 1), -1)
    count, used = _trace(geometry, states, np.full((3, geometry.nodes), -1), work)
    arcs, first, parent, daughter, kind, of_edge, _ = work
    return Chains(
        arcs[:used], first[: count + 1], parent[:count], daughter[:count], kind[:count], of_edge
    )


@kernel
def _trace(geometry: Geometry, states: States, nodes: NDArray, work: NDArray) -> tuple[int, int]:
    """Fill the rows of `work`, and count the chains and their arcs."""
    ends, kinds, size = geometry.ends, geometry.kinds, len(states)
    entering, leaving, also_leaving = nodes[0], nodes[1], nodes[2]
    arcs, first, parent, daughter = work[0], work[1], work[2], work[3]
    kind, of_edge, opening = work[4], work[5], work[6]
    for edge in range(size):
        if states[edge]:
            backward = 1 * (states[edge] > kinds)
            tail = ends[edge, backward]
            entering[ends[edge, 1 - backward]] = edge
            also_leaving[tail], leaving[tail] = leaving[tail], 2 * edge + backward
    count = 0
    for node in range(geometry.nodes):
        for arc in (leaving[node], also_leaving[node]):
            if arc >= 0 and entering[node] < 0:
                opening[count] = arc
                count += 1
    chain = used = first[0] = 0
    while chain < count:
        arc = opening[chain]
        kind[chain] = (states[arc // 2] - 1) & (kinds - 1)  # kinds is 1 or 2
        while arc >= 0:
            arcs[used], of_edge[arc // 2] = arc, chain
            used += 1
            head = ends[arc // 2, 1 - arc % 2]
            arc = leaving[head]
            if also_leaving[head] >= 0:
                opening[count], opening[count + 1] = also_leaving[head], arc
                parent[count] = parent[count + 1] = chain
                daughter[chain] = count
                count, arc = count + 2, -1
        chain += 1
        first[chain] = used
    return count, used
