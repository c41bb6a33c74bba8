"""The photograph as it is put on the screen: plain, brightened in colour, or red-free."""

import cv2
import numpy as np
from numpy.typing import NDArray

_COARSE = 256  # pixels across the picture from which the lighting is taken


def plain(pixels: NDArray) -> NDArray[np.uint8]:
    return np.asarray(cv2.convertScaleAbs(pixels, alpha=255 / np.iinfo(pixels.dtype).max))


def red_free(pixels: NDArray) -> NDArray[np.uint8]:
    """Green shows vessels best. Local equalisation brings out the faint ones."""
    green = cv2.createCLAHE(3.0).apply(plain(pixels[..., 1]))
    return np.asarray(cv2.cvtColor(green, cv2.COLOR_GRAY2RGB))


def brightened(pixels: NDArray) -> NDArray[np.uint8]:
    """Even out the lighting and raise the contrast, keeping the hues that tell the kinds apart."""
    picture, (rows, columns) = plain(pixels), pixels.shape[:2]
    size = _COARSE, max(round(_COARSE * rows / columns), 1)
    small = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    # A median keeps the field's edge, where a mean would make a halo.
    ground = cv2.resize(cv2.medianBlur(small, 21), (columns, rows))
    ground = cv2.max(ground, cv2.multiply(picture, (0.75,) * 3))  # nothing bright burns out
    lit = cv2.cvtColor(ground, cv2.COLOR_RGB2GRAY).clip(25)
    steeper = cv2.addWeighted(picture, 2.2, ground, -1.2, 0, dtype=cv2.CV_16S)
    return np.asarray(cv2.divide(steeper, cv2.merge([lit] * 3), scale=125, dtype=cv2.CV_8U))
