"""The reconstruction drawn at its widths, as labels to train on."""

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.compiled import kernel
from napari_vesselunc.graph.calibres import point_widths
from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.polylines import Polylines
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
    paths = candidates.paths.taking(chosen)
    widths = point_widths(candidates)[chosen[candidates.paths.owner]]
    lines = paths.resampled(0.4 * max(candidates.scale, 1))
    radii = (
        np.maximum(np.interp(_places(lines), _places(paths), widths) / 2, _LEAST_RADIUS)
        if chosen.any()
        else widths
    )
    bits = undirected(states[chosen], candidates.kinds).astype(np.uint8)
    labels = np.zeros(shape, np.uint8)
    _stamp_discs(labels, lines.points, radii, bits[lines.owner])
    return (labels > 0) * np.uint8(255), _COLOURS.take(labels, axis=0)


def _places(lines: Polylines) -> NDArray[np.float64]:
    """Numbers that rise along the points: from 2k to 2k + 1 along line k."""
    place = np.arange(len(lines.points)) - lines.first[lines.owner]
    return 2 * lines.owner + place / (np.diff(lines.first) - 1)[lines.owner]


@kernel
def _stamp_discs(labels: NDArray, centres: NDArray, radii: NDArray, bits: NDArray) -> None:
    rows, columns = labels.shape
    for k in range(len(centres)):
        y, x, radius = centres[k, 0], centres[k, 1], radii[k]
        for row in range(max(int(y - radius), 0), min(int(y + radius) + 1, rows)):
            for col in range(max(int(x - radius), 0), min(int(x + radius) + 1, columns)):
                if (row - y) ** 2 + (col - x) ** 2 <= radius**2:
                    labels[row, col] |= bits[k]
