"""A photograph's score maps, from the vessel network in the standard frame."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import scipy
from numpy.typing import NDArray

from napari_vesselunc.imaging.contrast import disc_bearings, local_contrast
from napari_vesselunc.imaging.field import DISC_RADIUS, Frame, field_outline, framed
from napari_vesselunc.imaging.landmarks import Landmarks, find_landmarks
from napari_vesselunc.imaging.weights import run_network
from napari_vesselunc.settings import WEIGHTS

_FRAME_SIDES = (160, 1280)  # the least and the most, whatever the eye's scale


@dataclass(frozen=True, eq=False)
class Maps:
    """Each is (rows, columns) in the frame. Those in 0..1 are zero outside the field of view."""

    frame: Frame
    landmarks: Landmarks
    vessel: NDArray[np.float32]
    centreline: NDArray[np.float32]
    artery: NDArray[np.float32]  # given a vessel; at a crossing both kinds are high
    vein: NDArray[np.float32]
    fork: NDArray[np.float32]
    crossing: NDArray[np.float32]
    gradable: NDArray[np.float32]  # that a vessel here would be seen
    flow_row: NDArray[np.float32]  # the direction away from the root, shorter where unsure
    flow_col: NDArray[np.float32]

    def disc_radii(self, points: NDArray) -> NDArray[np.float64]:
        """Give the distance of (n, 2) frame points from the disc's centre; 10 with no disc."""
        if (disc := _disc_in(self.frame, self.landmarks)) is None:
            return np.full(len(points), 10.0)
        return np.linalg.norm(points - disc[:2], axis=1) / disc[2]


def score_maps(photograph: NDArray, weights: Path = WEIGHTS) -> Maps:
    """Run both networks on a (rows, columns, 3) photograph of unsigned integers."""
    outline = field_outline(photograph)
    landmarks = find_landmarks(photograph, outline, weights / "landmarks.onnx")
    most, least = np.ptp(outline, axis=0).max() / _FRAME_SIDES
    scale = float(np.clip(landmarks.usual_radius / DISC_RADIUS, least, most))
    return maps_in(framed(photograph, outline, scale), landmarks, weights / "vessels.onnx")


def maps_in(frame: Frame, landmarks: Landmarks, network: Path) -> Maps:
    """Run the vessel network on a frame."""
    lines, traits, gradable = run_network(
        network,
        contrast=local_contrast(frame.pixels, frame.inside),
        bearings=disc_bearings(frame.inside.shape, _disc_in(frame, landmarks)),
    )
    size = frame.inside.shape[::-1]
    *scores, flow_row, flow_col = (
        cv2.resize(m, size) for m in (*traits[:4], *gradable, *traits[4:])
    )
    chances = (frame.inside / (1 + np.exp(-score.clip(-20, 20))) for score in (*lines, *scores))
    return Maps(frame, landmarks, *chances, flow_row, flow_col)  # type: ignore[call-arg]


def at(image: NDArray, points: NDArray) -> NDArray[np.float64]:
    """Give bilinear values at (..., 2) points, as rows and columns."""
    return scipy.ndimage.map_coordinates(
        image, np.moveaxis(points, -1, 0), float, order=1, mode="nearest"
    )


def _disc_in(frame: Frame, landmarks: Landmarks) -> NDArray | None:
    disc = landmarks.disc
    return disc and np.r_[frame.from_photograph(np.array(disc[:2])), disc[2] / frame.scale]
