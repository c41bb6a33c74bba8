"""A worksheet's vessel, straightened, with its walls and its measured stretch drawn on it."""

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.polylines import Polylines
from napari_vesselunc.imaging.centrelines import smoothed
from napari_vesselunc.io.exports.overlay import ARTERY, VEIN
from napari_vesselunc.measure.worksheet import Vessel

REACH = 15.0
"""To either side of the centreline, in pixels of the standard frame."""


def strip(
    pixels: NDArray, vessel: Vessel, walls: tuple[float, float], scale: float, size: tuple[int, int]
) -> NDArray[np.uint8]:
    """Draw an RGB picture of `size`, as rows and columns. The disc is to the left.

    `walls` are offsets from the centreline, and `scale` is that of the standard frame.
    """
    rows, columns = size
    line = smoothed(Polylines.of([vessel.line]), 12)
    along, place = np.linspace(0, len(vessel.line) - 1, columns), np.arange(len(vessel.line))
    points, normals = (
        np.column_stack([np.interp(along, place, axis) for axis in values.T])
        for values in (line.points, line.normals)
    )
    offsets = np.linspace(-REACH, REACH, rows)[:, None, None] * scale
    where = (points + offsets * normals).astype(np.float32)
    green = cv2.remap(pixels, where[..., 1], where[..., 0], cv2.INTER_CUBIC)[..., 1]
    light = np.median(green, axis=0).astype(np.float32)[None]  # which fades along the vessel
    green = 100.0 * green / (cv2.blur(light, (columns // 8 + 1, 1)) + 1)
    section = np.median(green, axis=1)  # the vessel's own contrast, whatever else is in view
    grey = np.clip(45 + 125 * (green - section.min()) / max(np.ptp(section), 1), 0, 210)
    measured = vessel.measured[along.round().astype(int)]
    picture = np.dstack([grey * np.where(measured, 1, 0.45)] * 3).astype(np.uint8)
    dashes = measured & (np.arange(columns) % 8 < 4)  # so that the wall itself shows between them
    for wall in walls:
        row = int(np.clip(round((wall / scale + REACH) / (2 * REACH) * (rows - 1)), 0, rows - 1))
        picture[row, dashes] = VEIN if vessel.kind == "vein" else ARTERY
    return picture
