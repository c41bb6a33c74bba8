"""How well a person can judge each edge from the photograph."""

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.review.snapshot import Snapshot

_FAINT, _PLAIN = 1.5, 3.5  # widths in frame pixels
_LEAST = 0.15


def legibility(snapshot: Snapshot) -> NDArray[np.float64]:
    """By edge, up to 1: less if it is thin, hardly seen, in a poor part, or on the disc."""
    candidates, trees = snapshot.candidates, snapshot.trees
    if not (anatomy := candidates.anatomy):
        return np.ones(len(candidates))
    clear = np.clip((trees.width - _FAINT) / (_PLAIN - _FAINT), 0, 1)
    clear *= np.where(candidates.is_link, 1, np.sqrt(candidates.probability))
    clear *= trees.from_disc[:, 1] > 1
    if (grid := anatomy.gradable) is not None:
        cells = candidates.paths.boxes.mean(axis=1) / candidates.shape * grid.shape
        cells = np.clip(cells, 0, np.subtract(grid.shape, 1)).astype(int)
        clear *= np.nan_to_num(grid[tuple(cells.T)])
    return np.maximum(clear, _LEAST)
