"""Other cameras, eyes and diseases, imitated on a training photograph."""

import cv2
import numpy as np

from napari_vesselunc.imaging.contrast import local_contrast
from training.targets import DISC, FLOW_COL, FLOW_ROW, Example

CANVAS = 640


def augmented(example: Example, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Network input and targets, channels first."""
    angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.3 else rng.normal(0, 0.25)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    turn = turn * rng.choice([-1, 1], 2)
    linear = turn * np.exp(rng.normal(0, 0.14) + rng.normal(0, 0.04, 2))
    centre = np.array(example.frame.inside.shape[::-1]) / 2 + rng.uniform(-140, 140, 2)
    matrix = np.column_stack([linear, CANVAS / 2 - linear @ centre])

    def warp(image: np.ndarray, method: int = cv2.INTER_LINEAR) -> np.ndarray:
        return cv2.warpAffine(image, matrix, (CANVAS, CANVAS), flags=method)

    inside = warp(example.frame.inside.astype(np.float32)) > 0.99
    maps = np.dstack([warp(example.maps[..., k : k + 4].copy()) for k in (0, 4, 8)])
    maps[..., [FLOW_COL, FLOW_ROW]] = maps[..., [FLOW_COL, FLOW_ROW]] @ turn.T.astype(np.float32)
    pixels = np.clip(warp(example.frame.pixels, cv2.INTER_CUBIC), 0, 1)
    if rng.random() < 0.35:
        pixels = _lesions(pixels, 1 - maps[..., DISC], rng)
    if rng.random() < 0.8:
        pixels = _camera(pixels, inside, rng)
    return local_contrast(pixels, inside), np.moveaxis(maps, 2, 0)


def _cloud(rng: np.random.Generator, cells: int) -> np.ndarray:
    grid = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(grid, (CANVAS, CANVAS), interpolation=cv2.INTER_CUBIC)


def _lesions(pixels: np.ndarray, allowed: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Dark blots like haemorrhages and pale ones like exudates."""
    for tint in ([-0.15, -0.45, -0.3], [0.25, 0.6, 0.4]):
        blots = _cloud(rng, rng.integers(20, 110)) + 0.4 * _cloud(rng, 130) + 0.6 * _cloud(rng, 6)
        blots = np.clip((blots - rng.uniform(2.0, 3.2)) * rng.uniform(1, 4), 0, 1) * allowed
        pixels = pixels * (1 + blots[..., None] * np.float32(tint) * rng.uniform(0.3, 1.1))
    return pixels


def _camera(pixels: np.ndarray, inside: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    mixing = np.eye(3) + np.abs(rng.normal(0, 0.08, (3, 3))) * (rng.random() < 0.5)
    pixels = cv2.transform(pixels, mixing * np.exp(rng.normal(0, [[0.15], [0.2], [0.4]])))
    pixels = cv2.pow(np.maximum(pixels, 0), float(np.exp(rng.normal(0, 0.25))))
    pixels *= np.exp(rng.uniform(0, 0.3) * _cloud(rng, 4) + rng.normal(-0.1, 0.25))[..., None]
    level = float(pixels[::4, ::4, 1][inside[::4, ::4]].mean())
    if rng.random() < 0.3:  # cataract
        pixels += (np.abs(_cloud(rng, 3)) * level * rng.uniform(0, 0.7))[..., None]
    if rng.random() < 0.3:
        pixels = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.5, 1.7))
    elif rng.random() < 0.2:
        pixels += (pixels - cv2.GaussianBlur(pixels, (0, 0), 2)) * rng.uniform(0.3, 1.2)
    if rng.random() < 0.4:
        size = rng.integers(CANVAS // 2, CANVAS)
        noise = cv2.resize(rng.standard_normal((size, size, 3), np.float32), (CANVAS, CANVAS))
        pixels += noise * (level * rng.uniform(0, 0.03))
    if rng.random() < 0.07:  # red-free
        pixels = pixels[..., [1, 1, 1]]
    stored = np.clip(pixels * 255 + 0.5, 0, 255).astype(np.uint8)
    if rng.random() < 0.25:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(55, 95))]
        stored = cv2.imdecode(cv2.imencode(".jpg", stored[..., ::-1], quality)[1], 1)[..., ::-1]
    return stored.astype(np.float32) / 255
