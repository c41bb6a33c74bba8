"""Pictures of a reconstruction on its photograph, and the colours that all views share."""

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.states import States, is_vein
from napari_vesselunc.imaging.field import field_outline

# Red vanishes on a fundus. Yellow and sky blue do not, and differ for every kind of colour vision.
ARTERY, VEIN, VESSEL = (255, 226, 64), (70, 190, 255), (110, 255, 220)
_SHIFT = 4  # bits of sub-pixel precision


def edge_colours(candidates: Candidates, states: States) -> NDArray[np.int64]:
    return np.array([ARTERY, VEIN] if candidates.anatomy else [VESSEL] * 2)[
        is_vein(states, candidates.kinds) * 1
    ]


def field_only(pixels: NDArray) -> NDArray:
    """Blank all outside the field of view, where cameras stamp names and dates."""
    inside = np.zeros(pixels.shape[:2], np.uint8)
    cv2.fillConvexPoly(inside, field_outline(pixels)[:, ::-1].round().astype(np.int32), (1,))
    return cv2.copyTo(pixels, inside)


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

    shown = (states > 0) & candidates.paths.reaching(low, high)
    bold = np.isin(np.arange(len(states)), stressed) if stressed is not None else shown
    styles = np.column_stack([1 + bold, edge_colours(candidates, states)])
    for width, *colour in np.unique(styles[shown], axis=0).tolist():
        paths = candidates.paths.taking(shown & (styles == [width, *colour]).all(axis=1))
        lines = np.split(placed(paths.points), paths.first[1:-1])
        cv2.polylines(picture, lines, False, colour, width, cv2.LINE_AA, _SHIFT)
    if candidates.anatomy and (disc := candidates.anatomy.disc):
        centre, radius = placed(np.array(disc[:2])).tolist(), round(disc[2] * zoom * 2**_SHIFT)
        cv2.circle(picture, centre, radius, (255, 255, 255), 1, cv2.LINE_AA, _SHIFT)
    return picture
