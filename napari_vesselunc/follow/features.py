"""A first, rigid fit: points whose surrounding vessels look alike, sifted by OpenCV's RANSAC."""

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.follow.tracing import Tracing

_CELL = 4.0  # frame pixels to one of the maps
_RINGS = ((14, 8, 1.2), (28, 12, 1.8), (46, 14, 2.6), (70, 16, 3.6))  # radius, samples, blur
_TOLERANCE = 9.0


def similarity(moving: Tracing, fixed: Tracing, zoom: float) -> NDArray[np.float64] | None:
    """Find the (2, 3) matrix that turns, scales and shifts one tracing onto another.

    `zoom` is a guess at the scale, good to about a sixth.
    """
    ours, theirs = _spread(moving, 500), _spread(fixed, 2000)
    both_ways = np.r_[moving.tangents[ours], -moving.tangents[ours]]
    asked = _describe(moving, np.tile(moving.points[ours], (2, 1)), both_ways, 1 / zoom)
    likeness = asked @ _describe(fixed, fixed.points[theirs], fixed.tangents[theirs], 1).T
    likeness = np.maximum(*np.split(likeness, 2))
    best = np.argsort(-likeness.max(axis=1))[:250]
    matrix, _ = cv2.estimateAffinePartial2D(
        moving.points[ours[best]],
        fixed.points[theirs[likeness[best].argmax(axis=1)]],
        ransacReprojThreshold=_TOLERANCE,
        maxIters=5000,
        confidence=0.999,
    )
    is_sound = matrix is not None and 0.5 < np.hypot(*matrix[0, :2]) / zoom < 2
    return matrix.astype(float) if is_sound else None


def _spread(tracing: Tracing, count: int) -> NDArray[np.int64]:
    """Points along the wider vessels, which a poor photograph shows too."""
    wide = np.sort(np.argsort(-tracing.widths, kind="stable")[:6000])
    return wide[:: max(round(len(wide) / count), 1)]


def _describe(tracing: Tracing, points: NDArray, tangents: NDArray, zoom: float) -> NDArray:
    """Sample how vessels run on rings about each point, turned with it, as (n, features)."""
    rows, columns = (tracing.size / _CELL).astype(int) + 2
    cells = np.round(tracing.points / _CELL).astype(int).clip(0, [rows - 1, columns - 1])
    heading = (tracing.tangents @ [1, 1j]) ** 2 * np.clip(tracing.widths, 1.5, 6)
    parts = [
        np.bincount(cells @ [columns, 1], part, rows * columns).reshape(rows, columns)
        for part in (heading.real, heading.imag)
    ]
    field, turn, rings = np.dstack(parts).astype(np.float32), (tangents @ [1, 1j])[:, None], []
    for radius, count, blur in _RINGS:
        ring = zoom * radius * np.exp(2j * np.pi * np.arange(count) / count)
        at = (((points @ [1, 1j])[:, None] + turn * ring) / _CELL).astype(np.complex64)
        blurred = cv2.GaussianBlur(field, (0, 0), zoom * blur) * np.float32(blur)
        found = cv2.remap(blurred, at.imag.copy(), at.real.copy(), cv2.INTER_LINEAR)
        rings.append(found.view(np.complex64)[..., 0] / (turn**2).astype(np.complex64))
    features = np.hstack(rings)
    features = (features / np.sqrt(np.abs(features) + 0.3)).view(np.float32)
    return features / (np.linalg.norm(features, axis=1, keepdims=True) + 1e-6)
