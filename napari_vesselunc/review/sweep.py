"""A walk through the whole image, since no question can point to a confident mistake."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.edits import FREE, Edit, adopt
from napari_vesselunc.review.alternatives import within
from napari_vesselunc.review.review import Review

_SIDE = 4
REGION_COUNT = _SIDE**2


def regions(review: Review) -> NDArray[np.float64]:
    """Boxes, each two corners, to and fro across the candidates."""
    points = (
        review.base.paths.boxes.reshape(-1, 2)
        if len(review.base)
        else np.array([(0, 0), review.base.shape])
    )
    low, step = points.min(axis=0) - 1, (np.ptp(points, axis=0) + 2) / _SIDE
    cells = [(row, col) for row in range(_SIDE) for col in range(_SIDE)[:: -1 if row % 2 else 1]]
    return low + step * (np.array(cells)[:, None] + [[0], [1]])


def lock(review: Review, edges: NDArray, action: str) -> Edit:
    """Confirm edges as they stand. Earlier decisions keep their own record."""
    edit = adopt(action, edges, review.reconstruction.states, review.candidates.kinds)
    values, column = review.draft.values, {"present": 0, "vein": 2}
    return replace(
        edit, decisions=tuple(d for d in edit.decisions if values[d.edge, column[d.aspect]] == FREE)
    )


def confirm_region(review: Review, region: int) -> Edit:
    edges = within(review.candidates, regions(review)[region])
    return replace(lock(review, edges, "confirm a region"), inspected=(region,))
