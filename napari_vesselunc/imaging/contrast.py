"""The network's input: local contrast, free of exposure, vignetting and white balance."""

import cv2
import numpy as np
from numpy.typing import NDArray

_SHRINK = 8


def local_contrast(pixels: NDArray, inside: NDArray) -> NDArray[np.float32]:
    """Five channels first: red, green and blue contrast, broad brightness, and the field."""
    weight = inside.astype(np.float32)[..., None]
    level = np.maximum(pixels, 0) * weight
    logs = np.log(level + np.float32(0.08 * level[::4, ::4][inside[::4, ::4]].mean() + 1e-6))
    logs *= weight
    coarse = cv2.resize(logs, None, fx=1 / _SHRINK, fy=1 / _SHRINK, interpolation=cv2.INTER_AREA)
    cover = cv2.resize(weight, coarse.shape[1::-1], interpolation=cv2.INTER_AREA)

    def background(sigma: float) -> NDArray:
        total, share = (cv2.GaussianBlur(a, (0, 0), sigma / _SHRINK) for a in (coarse, cover))
        return total / (share[..., None] + np.float32(1e-4))

    near = background(16)
    detail = logs - cv2.resize(near, inside.shape[::-1])
    # One gain for all three colours: their ratios tell arteries from veins.
    spread = np.abs(detail[::4, ::4][inside[::4, ::4]]).mean() + 1e-4
    broad = cv2.resize((near - background(90)).mean(axis=2), inside.shape[::-1])
    channels = [*np.moveaxis(detail * np.float32(0.5 / spread), 2, 0), 4 * broad, weight[..., 0]]
    return np.arcsinh(np.stack(channels)) * weight[..., 0]
