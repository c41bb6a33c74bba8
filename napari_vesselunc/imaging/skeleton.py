"""A generous pixel skeleton of the centreline score, with its gaps bridged, cut into branches."""

import cv2
import numpy as np
import skimage
from numpy.typing import NDArray

from napari_vesselunc.compiled import inlined, kernel
from napari_vesselunc.graph.polylines import Polylines, unit
from napari_vesselunc.imaging.routes import cheapest_routes, travel_cost

FAINTEST = 0.18
_SPUR, _LONGEST_GAP, _DEAREST_GAP = 8, 40, 70.0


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
        for route in cheapest_routes(cost, skeleton, inward[0], _LONGEST_GAP, 1, heading):
            if cost[tuple(route.T)].sum() < _DEAREST_GAP:
                skeleton[tuple(route.T)] = True


def _branches(skeleton: NDArray) -> Polylines:
    return Polylines(*_trace(skeleton, np.argwhere(skeleton)))


@inlined
def _step(way: int) -> tuple[int, int]:
    return (0, 1, 1, 1, 0, -1, -1, -1)[way], (1, 1, 0, -1, -1, -1, 0, 1)[way]


@kernel
def _trace(skeleton: NDArray, pixels: NDArray) -> tuple[NDArray, NDArray]:
    ways, degree = np.zeros(skeleton.shape, np.uint8), np.zeros(skeleton.shape, np.uint8)
    for row, column in pixels:
        for way in range(8):
            down, across = _step(way)
            around = way & 1 and (skeleton[row + down, column] or skeleton[row, column + across])
            if skeleton[row + down, column + across] and not around:
                ways[row, column] |= 1 << way
                degree[row, column] += 1
    points, size, first = np.empty((8 * len(pixels), 2)), 0, [0]
    for start in pixels:
        while degree[start[0], start[1]] != 2 and ways[start[0], start[1]]:
            row, column = start[0], start[1]
            while True:
                points[size, 0], points[size, 1] = row, column
                size += 1
                if degree[row, column] != 2 and size > first[-1] + 1:
                    break
                way = 0
                while not ways[row, column] >> way & 1:
                    way += 1
                ways[row, column] ^= 1 << way
                row, column = row + _step(way)[0], column + _step(way)[1]
                ways[row, column] ^= 1 << (way + 4) % 8
            first.append(size)
    return points[:size], np.array(first)
