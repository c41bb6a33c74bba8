"""A vessel mask in the photograph's pixels, as the maps that the network is taught to give."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.imaging.field import Frame


def in_frame(mask: NDArray, frame: Frame) -> NDArray:
    """The share of each frame pixel that a mask covers."""
    cover: NDArray = np.asarray(mask, np.float32)
    if frame.scale > 1:
        cover = cv2.GaussianBlur(cover, (0, 0), 0.3 * frame.scale)
    shift = frame.origin + frame.step / 2 - 0.5
    matrix = np.array([[frame.step[1], 0, shift[1]], [0, frame.step[0], shift[0]]])
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    return cv2.warpAffine(cover, matrix, frame.inside.shape[::-1], flags=flags)


def doubled(mask: NDArray, frame: Frame) -> NDArray[np.bool_]:
    """Thinning at twice the frame's size keeps hairline vessels."""
    double = replace(frame, inside=frame.inside.repeat(2, 0).repeat(2, 1), step=frame.step / 2)
    return in_frame(mask, double) > 0.3


def skeleton_distance(skeleton: NDArray) -> NDArray:
    """In the frame, from the skeleton of a doubled mask."""
    free = (~skeleton).astype(np.uint8)
    distance = cv2.distanceTransform(free, cv2.DIST_L2, cv2.DIST_MASK_5)  # to 2%, and quicker
    return cv2.resize(distance, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) / 2


def centreline_score(distance: NDArray) -> NDArray:
    return np.exp(-0.5 * (np.maximum(distance - 0.4, 0) / 1.3) ** 2)
