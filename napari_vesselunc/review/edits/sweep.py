"""A walk through the whole image, since no question can point to a confident mistake."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.edits import ASPECTS, FREE, Edit, adopt
from napari_vesselunc.review.questions.alternatives import within
from napari_vesselunc.review.snapshot import Snapshot

_SIDE = 4
REGION_COUNT = _SIDE**2


def regions(snapshot: Snapshot) -> NDArray[np.float64]:
    """Boxes, each two corners, to and fro across the candidates."""
    unedited = snapshot.document.unedited
    points = (
        unedited.paths.boxes.reshape(-1, 2) if len(unedited) else np.outer([0, 1], unedited.shape)
    )
    low, step = points.min(axis=0) - 1, (np.ptp(points, axis=0) + 2) / _SIDE
    cells = [(row, col) for row in range(_SIDE) for col in range(_SIDE)[:: -1 if row % 2 else 1]]
    return low + step * (np.array(cells)[:, None] + [[0], [1]])


def lock(snapshot: Snapshot, edges: NDArray, action: str) -> Edit:
    """Confirm edges as they stand. Earlier decisions keep their own record."""
    edit = adopt(action, edges, snapshot.reconstruction.states, snapshot.candidates.kinds)
    values = snapshot.draft.values
    undecided = (d for d in edit.decisions if values[d.edge, ASPECTS.index(d.aspect)] == FREE)
    return replace(edit, decisions=tuple(undecided))


def confirm_region(snapshot: Snapshot, region: int) -> Edit:
    edges = within(snapshot.candidates, regions(snapshot)[region])
    return replace(lock(snapshot, edges, "confirm a region"), inspected=(region,))
