"""The reconstruction drawn at its widths, as labels to train on."""

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.compiled import kernel
from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.states import States, undirected

# As in RITE: background, artery, vein, both.
_COLOURS = np.array([(0, 0, 0), (255, 0, 0), (0, 0, 255), (0, 255, 0)], np.uint8)
_LEAST_RADIUS = 0.65  # pixels; a thinner line breaks up


def masks(
    candidates: Candidates, states: States, shape: tuple[int, ...]
) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """Vessels as 0 and 255, and their kinds in RGB."""
    assert candidates.anatomy
    chosen = states > 0
    lines = candidates.paths.taking(chosen).resampled(0.4 * max(candidates.scale, 1))
    radii = np.maximum(candidates.anatomy.edges["width"][chosen] / 2, _LEAST_RADIUS)
    bits = undirected(states[chosen], candidates.kinds).astype(np.uint8)
    labels = np.zeros(shape, np.uint8)
    _stamp_discs(labels, lines.points, radii[lines.owner], bits[lines.owner])
    return (labels > 0) * np.uint8(255), _COLOURS[labels]


@kernel
def _stamp_discs(labels: NDArray, centres: NDArray, radii: NDArray, bits: NDArray) -> None:
    rows, columns = labels.shape
    for k in range(len(centres)):
        y, x, radius = centres[k, 0], centres[k, 1], radii[k]
        for row in range(max(int(y - radius), 0), min(int(y + radius) + 1, rows)):
            for col in range(max(int(x - radius), 0), min(int(x + radius) + 1, columns)):
                if (row - y) ** 2 + (col - x) ** 2 <= radius**2:
                    labels[row, col] |= bits[k]
