"""Refuse images whose vessels could not be trusted."""

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.errors import InputError
from napari_vesselunc.imaging.landmarks import find_disc
from napari_vesselunc.imaging.network import Maps

_LEAST_DENSITY = 0.03  # of centreline in the field; the sparsest training photograph has 0.08
_MOST_ODDNESS, _MOST_ODDNESS_WITH_DISC = 2.0, 4.0  # training photographs stay under 0.2


def require_retina(maps: Maps) -> None:
    """A disc is not required, since crops lack one, but vessels that spread from it earn trust."""
    inside = (
        cv2.erode(maps.frame.inside[::2, ::2].astype(np.uint8), np.ones((11, 11), np.uint8)) > 0
    )
    lines = (maps.centreline[::2, ::2] > 0.5) & inside
    if lines.sum() <= _LEAST_DENSITY * inside.sum():
        raise InputError(
            "too few vessels are visible: the image is too blurred or dark, or not of a retina"
        )
    allowed = _MOST_ODDNESS_WITH_DISC if _outflow(maps, lines) > 0.4 else _MOST_ODDNESS
    if _oddness(maps, lines, inside) > allowed:
        raise InputError(
            "no vessel tree was found: the image is not a fundus photograph, or too poor to grade"
        )


def _outflow(maps: Maps, lines: NDArray) -> float:
    """How well the flow points away from the disc: 1 if all of it does."""
    if (disc := find_disc(maps)) is None:
        return 0.0
    away = 2 * np.argwhere(lines) - disc[:2]
    flow = np.column_stack([part[::2, ::2][lines] for part in (maps.flow_row, maps.flow_col)])
    radial = (flow * away).sum(axis=1) / (np.hypot(*away.T) + 1)
    return float(radial.sum() / (np.hypot(*flow.T).sum() + 1e-6))


def _oddness(maps: Maps, lines: NDArray, inside: NDArray) -> float:
    """The sum of departures from a retina, each in units of a clear one."""
    pixels = cv2.resize(maps.frame.pixels, inside.shape[::-1], interpolation=cv2.INTER_AREA)
    green = pixels[..., 1].clip(0)
    level = np.log(green + np.float32(0.1 * green[inside].mean() + 1e-6))
    background = cv2.morphologyEx(level, cv2.MORPH_CLOSE, np.ones((9, 9), np.uint8))
    slope = cv2.morphologyEx(background, cv2.MORPH_GRADIENT, np.ones((7, 7), np.uint8))
    score = maps.centreline[::2, ::2]
    pieces = cv2.connectedComponentsWithStats((score > 0.5).astype(np.uint8))[2][1:]
    is_long = np.hypot(pieces[:, cv2.CC_STAT_WIDTH], pieces[:, cv2.CC_STAT_HEIGHT]) > 50
    in_fragments = pieces[~is_long, cv2.CC_STAT_AREA].sum() / pieces[:, cv2.CC_STAT_AREA].sum()
    # A vessel is darker than both its sides; an object's edge is darker than only one.
    one_sidedness = np.median(slope[lines] / ((background - level)[lines] + 1e-3))
    roughness = np.quantile(slope[inside], 0.9)
    off_colour = (np.maximum(green, pixels[..., 2]) > pixels[..., 0] + 0.1)[inside].mean()
    sureness = np.average(score[inside], weights=score[inside])
    departures = [
        (in_fragments - 0.15) / 0.08,
        (one_sidedness - 0.6) / 0.3,
        (roughness - 0.22) / 0.06,
        (0.47 - sureness) / 0.06,
        min(off_colour / 0.1, 1.5),  # never enough alone: some cameras give false colour
    ]
    return float(np.maximum(departures, 0).sum())
