"""Where vessels can be graded, and whether an image is a fundus photograph at all."""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from napari_vesselunc.errors import InputError
from napari_vesselunc.imaging.field import brightness
from napari_vesselunc.imaging.network import Maps, at

_SURELY_A_RETINA = 3.0  # log-odds; the network has seen no other real pictures
_WIDEST_FIELD = 23  # usual disc radii across; a field of 45° has 13, and one of 60° about 18
_DIM = 0.3  # of the usual brightness
_CELLS = 64  # along the photograph's longer side


def gradable_grid(maps: Maps) -> NDArray[np.float64]:
    """Sample the gradable map on a coarse grid over the photograph; NaN outside the field."""
    frame = maps.frame
    shape = np.maximum(np.round(np.multiply(frame.shape, _CELLS / max(frame.shape))), 1).astype(int)
    centres = (np.moveaxis(np.indices(shape.tolist()), 0, 2) + 0.5) * np.divide(
        frame.shape, shape
    ) - 0.5
    points = frame.from_photograph(centres)
    in_frame = ((points >= 0) & (points < frame.inside.shape)).all(axis=2)
    seen = in_frame & (at(frame.inside.astype(np.float32), points) > 0.99)
    grid = np.where(seen, at(maps.gradable, points).round(2), np.nan)
    # A deep shadow was taken for surround. Unlike the camera's mask, it begins by fading.
    light, lit = at(brightness(frame.pixels), points)[seen], points[seen]
    middle, radius = cv2.minEnclosingCircle(lit.astype(np.float32))
    missing = ~seen & (np.linalg.norm(points - middle, axis=2) < 0.97 * radius)
    is_dim = light[KDTree(lit).query(points[missing])[1]] < _DIM * np.median(light)
    grid[missing] = np.where(is_dim, 0, np.nan)
    return grid


def require_retina(maps: Maps) -> None:
    """Refuse what is no fundus photograph. However poor, one that is may be annotated."""
    landmarks = maps.landmarks
    inside = maps.frame.inside.astype(np.uint8)
    is_round = inside.sum() < 0.9 * np.prod(cv2.boundingRect(inside)[2:])  # as a camera's field is
    if landmarks.retina < (0 if landmarks.disc or is_round else _SURELY_A_RETINA):
        raise InputError("the image is not a fundus photograph")


def unusual(maps: Maps) -> str:
    """Say why numbers that assume an ordinary photograph would mislead, if they would."""
    frame = maps.frame
    extent = max(cv2.boundingRect(frame.inside.astype(np.uint8))[2:]) * frame.scale
    if extent > _WIDEST_FIELD * maps.landmarks.usual_radius or maps.is_stitched:
        return "the image is a montage, or has a far wider field than a fundus camera"
    if maps.has_bright_vessels:
        return "the vessels are bright, as in an angiogram"
    return ""
