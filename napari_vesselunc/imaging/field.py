"""The camera's field of view, and the standard frame in which all image work is done."""

from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import product

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_vesselunc.errors import InputError

DISC_RADIUS = 60
"""Of an average optic disc in the standard frame, in pixels. A field of 45° is about 770 wide."""

_THUMBNAIL = 400
_STRIDE = 32  # the network halves the frame five times
_LEAST_SIDE, _MOST_ELONGATED = 128, 5
_PLAIN = 0.02  # the most that a surround's colour varies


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

    @cached_property
    def depth(self) -> NDArray[np.float32]:
        """Each pixel's distance from the edge of the field."""
        return cv2.distanceTransform(self.inside.astype(np.uint8), cv2.DIST_L2, 5).astype(
            np.float32
        )

    @property
    def scale(self) -> float:
        return float(self.step.mean())


def field_outline(photograph: NDArray) -> NDArray[np.float64]:
    """Find the convex rim of the lit retina in an RGB photograph, as (n, 2) rows and columns."""
    shape = photograph.shape[:2]
    _require_room(shape, "the image")
    thumbnail = _thumbnail(photograph)
    step = np.divide(shape, thumbnail.shape[:2])
    outline = (cv2.convexHull(_rim(thumbnail))[:, 0, ::-1] + 0.5) * step - 0.5
    _require_room((np.ptp(outline, axis=0) + step).astype(int), "the lit part of the image")
    return outline


def is_stitched(photograph: NDArray) -> bool:
    """Whether the rim of an RGB photograph has the two or more seams of overlapping fields.

    A seam is a sharp, blunt dent. A shadow's dent is soft, that of a label is square, and those
    beside a camera's tab lie close together.
    """
    thumbnail = _thumbnail(photograph)
    rim = _rim(thumbnail)[:, 0]
    hull, width = cv2.convexHull(rim), np.ptp(rim, axis=0).max()
    depth = np.array([cv2.pointPolygonTest(hull, point, True) for point in rim.tolist()])
    side = len(rim) // 60
    near = (np.arange(len(rim))[:, None] + np.arange(-side, side + 1)) % len(rim)
    dents = near[(depth > 0.008 * width) & (depth[near].argmax(axis=1) == side)]
    before, apex, after = (rim[dents[:, k]] @ [1, 1j] for k in (0, side, -1))
    angle = np.degrees(np.abs(np.angle((before - apex) / (after - apex))))
    step = cv2.morphologyEx(thumbnail, cv2.MORPH_GRADIENT, np.ones((9, 9), np.uint8))
    sharpness = np.quantile(brightness(step[rim[dents, 1], rim[dents, 0]]), 0.2, axis=1)
    is_sharp = sharpness > 0.35 * np.percentile(brightness(thumbnail), 90)
    seams = apex[is_sharp & (angle > 102) & (angle < 168)]
    return bool(np.abs(seams[:, None] - seams).max(initial=0) > 0.35 * width)


def framed(
    photograph: NDArray, outline: NDArray, scale: float, box: NDArray | None = None
) -> Frame:
    """Crop an RGB photograph to its field's (n, 2) `outline`, or to a `box` of two corners.

    `scale` photograph pixels make one of the frame.
    """
    shape = photograph.shape[:2]
    box = outline if box is None else box
    low = np.maximum(np.floor(box.min(axis=0) - 2 * scale), 0).astype(int)
    high = np.minimum(np.ceil(box.max(axis=0) + 1 + 2 * scale), shape).astype(int)
    crop = photograph[low[0] : high[0], low[1] : high[1]]
    pixels = _unit(_resize(crop, (high - low) / scale))
    step = (high - low) / pixels.shape[:2]

    inside = np.zeros(pixels.shape[:2], np.uint8)
    corners = np.round((outline + 0.5 - low) / step - 0.5).astype(np.int32)
    cv2.fillConvexPoly(inside, corners[:, ::-1].copy(), (1,))
    red, green, _, _ = cv2.mean(pixels, inside)
    if red < 0.5 * green:  # red-free, stored with its green tint; the network knows it as grey
        pixels = pixels[..., [1, 1, 1]]
    # The rim is blurred with the surround, and would read as a vessel.
    core = cv2.erode(inside, np.ones((5, 5), np.uint8), borderValue=(0,)) > 0
    padding = [(0, -size % _STRIDE) for size in core.shape]
    return Frame(
        np.pad(pixels, [*padding, (0, 0)]), np.pad(core, padding), low.astype(float), step, shape
    )


def brightness(pixels: NDArray) -> NDArray:
    """Give the greatest of (..., 3) colours. A maximum along so short an axis is slow."""
    return reduce(np.maximum, np.moveaxis(pixels, -1, 0))


def _require_room(shape: ArrayLike, subject: str) -> None:
    short, long = np.sort(shape)
    if long > _MOST_ELONGATED * short:
        raise InputError(f"{subject} is too narrow to show a retina: {long} by {short} pixels")
    if short < _LEAST_SIDE:
        raise InputError(f"{subject} is too small to show vessels: {long} by {short} pixels")


def _unit(pixels: NDArray) -> NDArray[np.float32]:
    return pixels.astype(np.float32) / np.float32(np.iinfo(pixels.dtype).max)


def _resize(pixels: NDArray, shape: NDArray) -> NDArray:
    rows, columns = np.maximum(np.round(shape), 1).astype(int)
    method = cv2.INTER_AREA if rows < len(pixels) else cv2.INTER_CUBIC
    return cv2.resize(pixels, (columns, rows), interpolation=method)


def _thumbnail(photograph: NDArray) -> NDArray[np.float32]:
    shape = photograph.shape[:2]
    skip, shrink = max(1, max(shape) // (2 * _THUMBNAIL)), min(1.0, _THUMBNAIL / max(shape))
    return _resize(_unit(photograph[::skip, ::skip]), np.multiply(shape, shrink))


def _rim(thumbnail: NDArray) -> NDArray:
    """The lit retina's contour as (n, 1, 2) columns and rows, without borders and stamped text."""
    lit = brightness(thumbnail)
    plain = _plain_surround(thumbnail)
    paper, surround = (
        cv2.dilate(part.astype(np.uint8), np.ones((5, 5), np.uint8)) > 0
        for part in (plain & (lit > 0.12), plain)
    )
    if paper.all() or max(map(np.ptp, cv2.split(thumbnail))) < _PLAIN:
        raise InputError("the image is blank")
    black, bright = np.percentile(lit[~paper], [2, 90])
    is_dark_around = black < 0.35 * bright
    retina = ~paper & (lit > black + 0.1 * (bright - black)) if is_dark_around else ~surround
    solid, rim = _solid(retina)
    if rim is None:
        raise InputError("the image has no lit field of view, so it is not a fundus photograph")
    _require_one_field(solid)
    # Scanned film has a dim surround within a black border. Its field has a sharp edge all round.
    core, inner = _solid(retina & (lit > black + 0.25 * (bright - black)))
    if inner is not None and core.sum() < 0.96 * solid.sum():
        step = cv2.morphologyEx(lit, cv2.MORPH_GRADIENT, np.ones((7, 7), np.uint8))
        if np.quantile(step[inner[:, 0, 1], inner[:, 0, 0]], 0.05) > 0.12 * bright:
            return inner
    return rim


def _solid(lit: NDArray) -> tuple[NDArray, NDArray | None]:
    """Give a mask without its thin parts and holes, and the contour of its largest piece."""
    brush = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (21, 21))
    solid = cv2.morphologyEx(lit.astype(np.uint8), cv2.MORPH_OPEN, brush)
    contours = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    filled = cv2.drawContours(solid, contours, -1, (1,), cv2.FILLED)
    return filled, max(contours, key=cv2.contourArea, default=None)


def _require_one_field(lit: NDArray) -> None:
    """Fields side by side each hold a wide circle. The parts that a shadow leaves are slimmer."""
    depth = cv2.distanceTransform(np.pad(lit, 1), cv2.DIST_L2, 5)
    count = cv2.connectedComponents((depth > 0.7 * depth.max()).astype(np.uint8))[0] - 1
    width, height = cv2.boundingRect(lit)[2:]
    if count > 1 and count * (2 * depth.max()) ** 2 > 0.55 * width * height:
        number = "two" if count == 2 else count
        raise InputError(f"the image shows {number} eyes or fields; save each as a file of its own")


def _plain_surround(thumbnail: NDArray) -> NDArray[np.bool_]:
    """Borders, banners and masks of any colour, peeled off from the corners inwards."""
    peeled = np.zeros(thumbnail.shape[:2], np.uint8)
    for _ in range(3):
        # The margin skips the blended pixels between one layer and the next.
        rest = cv2.dilate(peeled, np.ones((7, 7), np.uint8)) == 0
        left, top, width, height = cv2.boundingRect(rest.astype(np.uint8))
        before = peeled.sum()
        for corner in product((top, top + height - 1), (left, left + width - 1)):
            if rest[corner] and not peeled[corner]:
                peeled |= _plain_patch(thumbnail, corner, peeled)
        if peeled.sum() == before:
            break
    return peeled > 0


def _plain_patch(thumbnail: NDArray, seed: tuple[int, ...], peeled: NDArray) -> NDArray[np.uint8]:
    """The area of the seed's colour if it ends at a sharp edge, as no part of a retina does."""
    patch = np.zeros(np.add(peeled.shape, 2), np.uint8)
    flags, spread = 4 | cv2.FLOODFILL_FIXED_RANGE | cv2.FLOODFILL_MASK_ONLY, (_PLAIN,) * 3
    cv2.floodFill(thumbnail, patch, seed[::-1], (0,), spread, spread, flags)
    patch = patch[1:-1, 1:-1]
    near, far = (cv2.dilate(patch | peeled, np.ones((n, n), np.uint8)) for n in (5, 7))
    beyond = (far > near) & (cv2.dilate(patch, np.ones((7, 7), np.uint8)) > 0)
    steps = np.abs(thumbnail[beyond] - thumbnail[seed]).max(axis=1)
    return patch if patch.sum() > 50 and (steps > 4 * _PLAIN).sum() > len(steps) / 2 else 0 * patch
