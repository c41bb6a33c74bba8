"""Pictures of a reconstruction on its photograph, and the colours that all views share."""

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.model import States

# Red vanishes on a fundus. Yellow and sky blue do not, and differ for every kind of colour vision.
ARTERY, VEIN, VESSEL = (255, 226, 64), (70, 190, 255), (110, 255, 220)
_SHIFT = 4  # bits of sub-pixel precision


def edge_colours(candidates: Candidates, states: States) -> NDArray[np.int64]:
    return np.array([VEIN, ARTERY] if candidates.anatomy else [VESSEL] * 2)[states % 2]


def overlay(
    pixels: NDArray | None,
    candidates: Candidates,
    states: States,
    size: int = 1400,
    box: NDArray | None = None,
    stressed: NDArray | None = None,
) -> NDArray[np.uint8]:
    """RGB, with a longer side of `size`. `box` is two corners; `stressed` edges are drawn bold."""
    low, high = np.array([(0, 0), candidates.shape]) - 0.5 if box is None else box
    zoom = size / (high - low).max()
    rows, columns = np.maximum(np.round((high - low) * zoom), 1).astype(int)
    picture: NDArray = np.zeros((rows, columns, 3), np.uint8)
    if pixels is not None:
        shift = (low + 0.5 / zoom)[::-1]
        matrix = np.column_stack([np.eye(2) / zoom, shift])
        flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
        picture = cv2.warpAffine(pixels, matrix, (columns, rows), flags=flags)
        picture = cv2.convertScaleAbs(picture, alpha=0.85 * 255 / np.iinfo(pixels.dtype).max)

    def placed(points: NDArray) -> NDArray[np.int32]:
        return np.round(((points - low) * zoom - 0.5)[..., ::-1] * 2**_SHIFT).astype(np.int32)

    paths, colours = candidates.paths, edge_colours(candidates, states)
    visible = paths.reaching(low, high)
    for edge in np.flatnonzero((states > 0) & visible):
        width = 2 if stressed is None or edge in stressed else 1
        cv2.polylines(
            picture,
            [placed(paths[edge])],
            False,
            colours[edge].tolist(),
            width,
            cv2.LINE_AA,
            _SHIFT,
        )
    if candidates.anatomy and (disc := candidates.anatomy.disc):
        centre, radius = placed(np.array(disc[:2])).tolist(), round(disc[2] * zoom * 2**_SHIFT)
        cv2.circle(picture, centre, radius, (255, 255, 255), 1, cv2.LINE_AA, _SHIFT)
    return picture
