"""What the networks read: a frame freed of exposure, vignetting and white balance."""

import cv2
import numpy as np
from numpy.typing import NDArray

_SHRINK = 8


def local_contrast(pixels: NDArray, inside: NDArray) -> NDArray[np.float32]:
    """Prepare a frame for the vessel network.

    Returns (5, rows, columns): the contrast of red, green and blue, how strong it was before it
    was evened out, and the field.
    """
    weight = inside.astype(np.float32)
    logs = _logarithms(pixels, inside)
    detail = (logs - _background(logs, weight, 16)) * weight[..., None]
    # One gain for all three colours: their ratios tell arteries from veins.
    spread = _background(np.sqrt(np.abs(detail[..., 1])), weight, 80) ** 2 + np.float32(2e-3)
    colours = np.moveaxis(detail, 2, 0) * (np.float32(0.4) / spread)
    return np.stack([*np.arcsinh(colours), np.log(50 * spread) * weight, weight])


def overview(pixels: NDArray, inside: NDArray) -> NDArray[np.float32]:
    """Prepare a thumbnail for the landmark network.

    Returns (5, rows, columns): red, green and blue against their means, green's local contrast,
    and the field.
    """
    weight = inside.astype(np.float32)
    logs = _logarithms(pixels, inside)
    colours = np.moveaxis(logs - logs[inside].mean(axis=0), 2, 0)
    detail = (logs[..., 1] - _background(logs[..., 1], weight, 8)) * weight
    detail *= np.float32(0.5) / (np.abs(detail[inside]).mean() + np.float32(2e-3))
    return np.stack([*np.arcsinh(4 * colours), np.arcsinh(detail), weight]) * weight


def disc_bearings(shape: tuple[int, ...], disc: NDArray | None) -> NDArray[np.float32]:
    """Tell the vessel network where the disc is, at an eighth of the frame's `shape`.

    `disc` is its row, column and radius. Returns (4, rows / 8, columns / 8): the direction away
    from it, and its nearness at two ranges. All are zero with no disc.
    """
    grid = np.indices((shape[0] // _SHRINK, shape[1] // _SHRINK)) * _SHRINK + (_SHRINK - 1) / 2
    if disc is None:
        return np.zeros((4, *grid.shape[1:]), np.float32)
    away = (grid - disc[:2, None, None]) / disc[2]
    radii = np.hypot(*away)
    nearness = [2 * np.exp(-radii / 4), 2 * np.exp(-(radii**2))]
    return np.stack([*(away / (radii + 0.2)), *nearness]).astype(np.float32)


def _logarithms(pixels: NDArray, inside: NDArray) -> NDArray[np.float32]:
    level = np.maximum(pixels, 0)
    floor = np.float32(0.08 * level[::4, ::4][inside[::4, ::4]].mean() + 1e-6)
    return np.log(level + floor) * inside[..., None]


def _background(values: NDArray, weight: NDArray, sigma: float) -> NDArray:
    """A Gaussian mean over the field alone, of values that are zero outside it."""
    coarse = (weight.shape[1] // _SHRINK, weight.shape[0] // _SHRINK)
    total, cover = (
        cv2.GaussianBlur(
            cv2.resize(a, coarse, interpolation=cv2.INTER_AREA), (0, 0), sigma / _SHRINK
        )
        for a in (values, weight)
    )
    return cv2.resize((total.T / (cover.T + np.float32(1e-4))).T, weight.shape[::-1])
