"""Any array that holds an image, as RGB of 8 or 16 bits."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.errors import InputError

_MAX_MEGAPIXELS = 150
TOO_LARGE = f"the image has more than {_MAX_MEGAPIXELS} megapixels"


class Stored(NamedTuple):
    """A picture as a decoder gives it."""

    samples: NDArray  # (rows, columns) or (rows, columns, channels)
    spacing: tuple[float, float] = (1, 1)  # down and across, in any unit
    micrometres: float | None = None  # of the longer side of a pixel, at the retina
    eye: str | None = None
    notice: str = ""


def squared(pixels: NDArray, spacing: tuple[float, float]) -> NDArray:
    """Shrink an image along its finer axis, so that its pixels are square."""
    if min(spacing) <= 0 or max(spacing) < 1.01 * min(spacing):
        return pixels
    shape = np.multiply(pixels.shape[:2], spacing) / max(spacing)
    rows, columns = np.maximum(shape.round(), 1).astype(int)
    return cv2.resize(pixels, (columns, rows), interpolation=cv2.INTER_AREA)


def require_size(rows: int, columns: int) -> None:
    if rows * columns > _MAX_MEGAPIXELS * 1e6:
        raise InputError(TOO_LARGE)


def bands(rows: int, columns: int) -> list[slice]:
    """Runs of rows of about a megapixel, which keep temporary arrays small."""
    step = max(1, 2**20 // columns)
    return [slice(top, min(top + step, rows)) for top in range(0, rows, step)]


def as_rgb(array: NDArray) -> NDArray:
    """Grey or colour, with or without alpha, of any real type. Transparent parts become black."""
    array = array[..., None] if array.ndim == 2 else array
    if array.ndim != 3 or array.shape[2] > 4 or not array.size or array.dtype.kind not in "buif":
        raise InputError("the image is not a single grey or colour picture")
    require_size(*array.shape[:2])
    has_alpha = array.shape[2] % 2 == 0
    pixels = _narrowed(_unsigned(array[..., :-1] if has_alpha else array))
    if has_alpha and (alpha := array[..., -1:]).min() < (opaque := alpha.max()):
        pixels = pixels.copy()
        for band in bands(*array.shape[:2]):
            pixels[band] = np.rint(pixels[band] * (alpha[band].clip(0) / np.float32(opaque)))
    return np.ascontiguousarray(pixels if pixels.shape[2] == 3 else pixels.repeat(3, axis=2))


def _unsigned(samples: NDArray) -> NDArray:
    if samples.dtype in (np.uint8, np.uint16):
        return samples
    if samples.dtype == bool:
        return (samples != 0) * np.uint8(255)
    finite = np.isfinite(samples)
    low, high = (float(extreme(samples, where=finite, initial=0)) for extreme in (np.min, np.max))
    # Resampling overshoots 0..1 and 0..255 a little; anything further has a range of its own.
    low = low if low < -0.2 * high else 0
    fraction = samples.dtype.kind == "f" and high < 1.2
    top = (high if high > 306 else 1 if fraction else 255) if low == 0 else high
    whole = np.empty(samples.shape, np.uint16)
    for band in bands(*samples.shape[:2]):
        share = (np.where(finite[band], samples[band], low).astype(float) - low) / (top - low)
        whole[band] = np.rint(65535 * share.clip(0, 1))
    return whole


def _narrowed(samples: NDArray) -> NDArray:
    """8 bits stored in 16 come back exactly, so that both forms give the same results."""
    if samples.dtype == np.uint8:
        return samples
    parts, high = bands(*samples.shape[:2]), int(samples.max())
    for factor in (257, 256, 16, 1):
        if high <= 255 * factor and not any((samples[band] % factor).any() for band in parts):
            flat = samples.reshape(len(samples), -1)
            return cv2.convertScaleAbs(flat, alpha=1 / factor).reshape(samples.shape)
    spare_bits = (16 - high.bit_length()) // 2 * 2  # sensors of 10, 12 and 14 bits
    return samples << spare_bits if spare_bits else samples
