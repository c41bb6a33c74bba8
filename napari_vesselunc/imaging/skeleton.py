"""A generous pixel skeleton of the centreline score, with its gaps bridged, cut into branches."""

import cv2
import numpy as np
import skimage
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import depth_first_order

from napari_vesselunc.graph.polylines import Polylines, unit
from napari_vesselunc.imaging.routes import cheapest_route, travel_cost

FAINTEST = 0.18
_SPUR, _LONGEST_GAP, _DEAREST_GAP = 8, 40, 70.0
_WAYS = np.array([(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)])


def ridge_branches(score: NDArray) -> Polylines:
    """Branches run between junctions and free ends, and share those pixels."""
    smooth = cv2.GaussianBlur(score, (0, 0), 0.7)
    down, across, mixed = (cv2.Sobel(smooth, -1, x, 2 - x) for x in (0, 2, 1))
    bend = (down + across) / 2 - np.hypot((down - across) / 2, mixed)
    # Only where the score is concave across the vessel, so that neighbours stay apart.
    ridge = ((smooth > FAINTEST) & (bend < -0.25 * smooth)) | (smooth > 0.75)
    ridge[[0, -1]] = ridge[:, [0, -1]] = False
    skeleton = np.ascontiguousarray(skimage.morphology.skeletonize(ridge))
    for _ in range(2):
        _prune(skeleton, smooth)
    _bridge(skeleton, score)
    return _branches(np.ascontiguousarray(skimage.morphology.skeletonize(skeleton)))


def joints(branches: Polylines) -> NDArray[np.int64]:
    """Branches × 2: numbers that are equal where ends meet."""
    return np.unique(branches.tips @ [1 << 16, 1], return_inverse=True)[1].reshape(-1, 2)


def _free_ends(branches: Polylines) -> NDArray[np.bool_]:
    meeting = joints(branches)
    return np.bincount(meeting.ravel())[meeting] == 1


def _prune(skeleton: NDArray, score: NDArray) -> None:
    branches = _branches(skeleton)
    pixels, free = tuple(branches.points.astype(int).T), _free_ends(branches)
    evidence = branches.sum(score[pixels] - FAINTEST)
    slight = free.any(axis=1) & ((branches.lengths < _SPUR) | (evidence < 0.5))
    skeleton[pixels] = False
    skeleton[tuple(branches.taking(~slight).points.astype(int).T)] = True


def _bridge(skeleton: NDArray, score: NDArray) -> None:
    """Carry each free end on to the next stretch of skeleton ahead of it, surest ends first."""
    branches, cost = _branches(skeleton), travel_cost(score)
    cost[[0, -1]] = cost[:, [0, -1]] = np.inf
    lines, sides = np.nonzero(_free_ends(branches))
    for i in np.argsort(-branches.lengths[lines], kind="stable"):
        inward = branches[lines[i]][:: -1 if sides[i] else 1].astype(int)
        row, column = inward[0]
        if skeleton[row - 1 : row + 2, column - 1 : column + 2].sum() > 2:
            continue
        heading = unit(inward[0] - inward[min(7, len(inward) - 1)])
        route = cheapest_route(cost, skeleton, inward[0], _LONGEST_GAP, heading)
        if route is not None and cost[tuple(route.T)].sum() < _DEAREST_GAP:
            skeleton[tuple(route.T)] = True


def _branches(skeleton: NDArray) -> Polylines:
    """Split a skeleton, which is clear of the border, at each pixel without two neighbours."""
    pixels, width = np.flatnonzero(skeleton), skeleton.shape[1]
    offsets = _WAYS @ [width, 1]
    touches = skeleton.ravel()[pixels[:, None] + offsets]
    touches[:, 1::2] &= ~(touches[:, ::2] | touches[:, [2, 4, 6, 0]])  # no cutting of corners
    # A step leads to a neighbour. The two steps from a pixel within a branch come side by side.
    tail, way = np.nonzero(touches)
    head = np.searchsorted(pixels, pixels[tail] + offsets[way])
    back = np.searchsorted(8 * tail + way, 8 * head + (way ^ 4))
    is_inner = touches.sum(axis=1) == 2
    onward = 2 * np.searchsorted(tail, head) + 1 - back
    starts, inner = np.flatnonzero(~is_inner[tail]), np.flatnonzero(is_inner[head])
    if not len(starts):
        return Polylines.of([])
    # Each first step leads to its own second, and failing that to the next branch's first.
    before, after = np.r_[inner, starts[:-1]], np.r_[onward[inner], starts[1:]]
    order, count = np.argsort(before, kind="stable"), len(tail)
    rows = np.searchsorted(before[order], np.arange(count + 1))
    graph = csr_array((np.ones(len(order)), after[order], rows), shape=(count, count))
    steps = depth_first_order(graph, starts[0], return_predecessors=False)
    last = np.flatnonzero(~is_inner[head[steps]])
    visited = np.insert(tail[steps], last + 1, head[steps[last]])
    points = np.column_stack(np.divmod(pixels[visited], width)).astype(float)
    both_ways = Polylines(points, np.r_[0, last + 2 + np.arange(len(last))])
    return both_ways.taking(starts < back[steps[last]])
