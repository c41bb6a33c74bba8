"""The camera's field of view, and the standard frame in which all image work is done."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.errors import InputError

DIAMETER = 768
"""Width of the field of view in the standard frame, in pixels."""

_THUMBNAIL = 400
_STRIDE = 32  # the network halves the frame five times


@dataclass(frozen=True, eq=False)
class Frame:
    """A photograph cropped to its field of view and brought to the standard scale."""

    pixels: NDArray[np.float32]  # rows, columns, RGB in 0..1
    inside: NDArray[np.bool_]
    origin: NDArray[np.float64]  # the crop's corner in the photograph
    step: NDArray[np.float64]  # photograph pixels to one frame pixel, down and across
    shape: tuple[int, int]  # of the photograph

    def to_photograph(self, points: NDArray) -> NDArray[np.float64]:
        placed = (points + 0.5) * self.step + self.origin - 0.5
        return np.clip(placed, 0, np.subtract(self.shape, 1))

    def from_photograph(self, points: NDArray) -> NDArray[np.float64]:
        return (points + 0.5 - self.origin) / self.step - 0.5

    @property
    def scale(self) -> float:
        return float(self.step.mean())


def standard_frame(photograph: NDArray) -> Frame:
    """Crop and scale an RGB photograph of unsigned integers."""
    shape = photograph.shape[:2]
    skip = max(1, max(shape) // (2 * _THUMBNAIL))
    shrink = min(1.0, _THUMBNAIL / max(shape))
    thumbnail = _resize(_unit(photograph[::skip, ::skip]), np.multiply(shape, shrink))
    outline = _outline(thumbnail)
    diameter = _diameter(outline, thumbnail.shape[:2]) / shrink
    outline = (outline + 0.5) * np.divide(shape, thumbnail.shape[:2]) - 0.5

    low = np.maximum(np.floor(outline.min(axis=0) - 1 / shrink), 0).astype(int)
    high = np.minimum(np.ceil(outline.max(axis=0) + 1 + 1 / shrink), shape).astype(int)
    crop = photograph[low[0] : high[0], low[1] : high[1]]
    pixels = _unit(_resize(crop, (high - low) * DIAMETER / diameter))
    step = (high - low) / pixels.shape[:2]

    inside = np.zeros(pixels.shape[:2], np.uint8)
    corners = np.round((outline + 0.5 - low) / step - 0.5).astype(np.int32)
    cv2.fillConvexPoly(inside, corners[:, ::-1].copy(), (1,))
    # The rim is blurred with the surround, and would read as a vessel.
    core = cv2.erode(inside, np.ones((5, 5), np.uint8)) > 0
    padding = [(0, -size % _STRIDE) for size in core.shape]
    return Frame(
        np.pad(pixels, [*padding, (0, 0)]), np.pad(core, padding), low.astype(float), step, shape
    )


def _unit(pixels: NDArray) -> NDArray[np.float32]:
    return pixels.astype(np.float32) / np.float32(np.iinfo(pixels.dtype).max)


def _resize(pixels: NDArray, shape: NDArray) -> NDArray:
    rows, columns = np.maximum(np.round(shape), 1).astype(int)
    method = cv2.INTER_AREA if rows < len(pixels) else cv2.INTER_CUBIC
    return cv2.resize(pixels, (columns, rows), interpolation=method)


def _outline(thumbnail: NDArray) -> NDArray:
    """Points on the convex rim of the lit retina, without white borders and stamped text."""
    lit = thumbnail.max(axis=2)
    white = (thumbnail.min(axis=2) > 0.9 * lit.max()).astype(np.uint8)
    patches = cv2.connectedComponents(white)[1]
    corners = patches[[0, 0, -1, -1], [0, -1, 0, -1]]
    paper = np.isin(patches, corners[corners > 0]).astype(np.uint8)
    content = cv2.dilate(paper, np.ones((3, 3), np.uint8)) == 0
    if not content.any():
        raise InputError("the image is blank")
    black, bright = np.percentile(lit[content], [2, 90])
    has_surround = black < 0.35 * bright
    retina = content & (lit > (black + 0.1 * (bright - black) if has_surround else 0))
    brush = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (21, 21))
    solid = cv2.morphologyEx(retina.astype(np.uint8), cv2.MORPH_OPEN, brush)
    contours = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not contours or min(lit.shape) < 32:
        raise InputError("the image is blank or too small to show a retina")
    return cv2.convexHull(max(contours, key=cv2.contourArea))[:, 0, ::-1].astype(float)


def _diameter(outline: NDArray, shape: tuple[int, ...]) -> float:
    """Of the circle through the rim, which the sensor may cut; else of the visible part."""
    extent = float(np.ptp(outline, axis=0).max() + 1)
    rim = outline[((outline > 1) & (outline < np.subtract(shape, 2))).all(axis=1)]
    if len(rim) < 8:
        return extent
    terms = np.column_stack([2 * rim, np.ones(len(rim))])
    *centre, offset = np.linalg.lstsq(terms, (rim**2).sum(axis=1))[0]
    radius = np.sqrt(offset + np.dot(centre, centre))
    is_round = np.median(np.abs(np.linalg.norm(rim - centre, axis=1) - radius)) < 0.02 * radius
    return float(np.clip(2 * radius, extent, 2 * extent)) if is_round else extent
