"""Straight strokes with colours, which is what a layer shows. Plain arrays: no napari here."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_vesselunc.graph.polylines import unit

WHITE, GREY, BLACK = (255, 255, 255), (215, 215, 215), (12, 12, 16)
DOUBT, CHANGED, CARRIED = (255, 70, 235), (90, 255, 150), (235, 235, 235)
# Neither ramp has the yellow of arteries or the blue of veins.
PROBABILITY = ((45, 10, 80), (150, 30, 190), (255, 110, 220), (255, 240, 250))
DIFFERENCE = ((190, 100, 255), (70, 72, 80), (60, 240, 120))


class Strokes(NamedTuple):
    vectors: NDArray[np.float32]  # strokes × (start, step) × (row, column)
    colours: NDArray[np.float32]  # RGBA in 0..1


def painted(vectors: NDArray, rgb: ArrayLike, alpha: ArrayLike = 1.0) -> Strokes:
    colours = np.empty((len(vectors), 4), np.float32)
    colours[:, :3], colours[:, 3] = np.divide(rgb, 255), alpha
    return Strokes(vectors.astype(np.float32), colours)


NOTHING = painted(np.empty((0, 2, 2)), WHITE)


def together(*parts: Strokes) -> Strokes:
    return Strokes(*(np.concatenate(arrays) for arrays in zip(NOTHING, *parts, strict=True)))


def outlined(strokes: Strokes) -> Strokes:
    """Give the dark ground on which strokes can be read, on exudate too."""
    return painted(strokes.vectors, BLACK, 0.7 * strokes.colours[:, 3] ** 2)


def aside(vectors: NDArray, distance: NDArray) -> NDArray:
    """Move each stroke sideways by its own distance."""
    moved = vectors.copy()
    moved[:, 0] += unit(vectors[:, 1])[:, ::-1] * [1, -1] * distance[:, None]
    return moved


def chain(points: NDArray) -> NDArray:
    """Give strokes along the second-last axis of `points`."""
    return np.stack([points[..., :-1, :], np.diff(points, axis=-2)], axis=-2).reshape(-1, 2, 2)


def rings(centres: ArrayLike, radius: float, sides: int = 8) -> NDArray:
    angles = np.linspace(0, 2 * np.pi, sides + 1)
    return chain(
        np.reshape(centres, (-1, 1, 2)) + radius * np.column_stack([np.cos(angles), np.sin(angles)])
    )


def rectangle(box: NDArray) -> NDArray:
    return chain(box[[[0, 0], [0, 1], [1, 1], [1, 0], [0, 0]], [0, 1]])


def ramp(stops: tuple, values: ArrayLike) -> NDArray:
    places = np.linspace(0, 1, len(stops))
    return np.column_stack(
        [np.interp(np.asarray(values), places, channel) for channel in np.transpose(stops)]
    )
