"""Where the vessels of a reconstruction branch, and where they cross."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.polylines import Polylines
from napari_vesselunc.graph.states import States


def intersections(lines: Polylines, ends: NDArray) -> tuple[NDArray, NDArray]:
    """The points where two lines that share no node meet, and those pairs of lines."""
    inner = np.flatnonzero(lines.owner[1:] == lines.owner[:-1])
    start, step = lines.points[inner], lines.steps[inner]
    reach = np.hypot(*step.T).max(initial=0)
    a, b = KDTree(start + step / 2).query_pairs(reach + 1e-6, output_type="ndarray").T
    pairs = lines.owner[inner][np.column_stack([a, b])]
    apart = pairs[:, 0] != pairs[:, 1]
    apart[apart] = (ends[pairs[apart, 0], :, None] != ends[pairs[apart, 1], None]).all(axis=(1, 2))
    a, b, pairs = a[apart], b[apart], pairs[apart]

    def cross(u: NDArray, v: NDArray) -> NDArray:
        return u[:, 0] * v[:, 1] - u[:, 1] * v[:, 0]

    with np.errstate(divide="ignore", invalid="ignore"):
        along = [cross(start[b] - start[a], step[k]) / cross(step[a], step[b]) for k in (b, a)]
    meet = (np.abs(np.subtract(along, 0.5)) <= 0.5).all(axis=0)
    return start[a[meet]] + along[0][meet, None] * step[a[meet]], pairs[meet]


def groups(count: int, a: NDArray, b: NDArray) -> NDArray[np.int64]:
    """A number for each of `count` items, shared by all that the pairs (a, b) connect."""
    return connected_components(
        coo_array((np.ones(len(a)), (a, b)), shape=(count, count)), directed=False
    )[1]


def junctions(candidates: Candidates, states: States, radius: float) -> tuple[NDArray, NDArray]:
    """Bifurcations and crossings. Crossing points within `radius` count once."""
    ends = candidates.ends[states > 0]
    degree = np.bincount(ends.ravel(), minlength=len(candidates.positions))
    points = intersections(candidates.paths.taking(states > 0), ends)[0]
    group = groups(len(points), *KDTree(points).query_pairs(radius, output_type="ndarray").T)
    centres = np.column_stack([np.bincount(group, axis) / np.bincount(group) for axis in points.T])
    return candidates.positions[degree == 3], centres


def connected(candidates: Candidates, states: States, edge: int, past_forks: bool) -> list[int]:
    """An edge with its whole tree, or with its stretch between two forks."""
    ends, on = candidates.ends, states > 0
    degree = np.bincount(ends[on].ravel(), minlength=len(candidates.positions))
    passable = (degree == 2) | (past_forks & (degree > 2))
    order = np.argsort(ends[on].ravel(), kind="stable")
    nodes, touching = ends[on].ravel()[order], np.flatnonzero(on).repeat(2)[order]
    meet = (nodes[1:] == nodes[:-1]) & passable[nodes[1:]]
    group = groups(len(ends), touching[1:][meet], touching[:-1][meet])
    return np.flatnonzero(group == group[edge]).tolist()
