"""A photograph's score maps, from the vessel network in the standard frame."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import scipy
from numpy.typing import NDArray

from napari_vesselunc.graph.candidates import disc_radii
from napari_vesselunc.imaging.contrast import disc_bearings, local_contrast
from napari_vesselunc.imaging.field import DISC_RADIUS, Frame, field_outline, framed, is_stitched
from napari_vesselunc.imaging.landmarks import Landmarks, find_landmarks
from napari_vesselunc.imaging.weights import run_network
from napari_vesselunc.settings import WEIGHTS

_FRAME_SIDES = (160, 1280)  # the least and the most, whatever the eye's scale
_LEAST_COLOUR = 0.07  # the spread of colours off their main axis, over that along it
_MIDDLE = 448  # frame pixels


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
    has_bright_vessels: bool = False  # as in an angiogram
    is_stitched: bool = False  # from several fields

    def disc_radii(self, points: NDArray) -> NDArray[np.float64]:
        """Give the distance of (n, 2) frame points from the disc's centre; 10 with no disc."""
        return disc_radii(points, _disc_in(self.frame, self.landmarks))


def score_maps(photograph: NDArray, weights: Path = WEIGHTS, threads: int = 1) -> Maps:
    """Run both networks on a (rows, columns, 3) photograph of unsigned integers."""
    outline = field_outline(photograph)
    landmarks = find_landmarks(photograph, outline, weights / "landmarks.onnx")
    most, least = np.ptp(outline, axis=0).max() / np.array(_FRAME_SIDES)
    scale = float(np.clip(landmarks.usual_radius / DISC_RADIUS, least, most))
    maps = maps_in(framed(photograph, outline, scale), landmarks, weights / "vessels.onnx", threads)
    return replace(maps, is_stitched=is_stitched(photograph))


def maps_in(frame: Frame, landmarks: Landmarks, network: Path, threads: int = 1) -> Maps:
    """Run the vessel network on a frame."""
    contrast = local_contrast(frame.pixels, frame.inside)
    bearings = disc_bearings(frame.inside.shape, _disc_in(frame, landmarks))
    lines, traits, gradable = run_network(network, threads, contrast=contrast, bearings=bearings)
    bright = _is_monochrome(frame) and _negative_shows_more(contrast, lines[1], network)
    size = frame.inside.shape[::-1]
    *scores, flow_row, flow_col = (
        cv2.resize(m, size) for m in (*traits[:4], *gradable, *traits[4:])
    )
    chances = (frame.inside / (1 + np.exp(-score.clip(-20, 20))) for score in (*lines, *scores))
    return Maps(frame, landmarks, *chances, flow_row, flow_col, bright)  # type: ignore[call-arg, arg-type]


def _is_monochrome(frame: Frame) -> bool:
    """Grey, or of one tint."""
    spread = np.linalg.eigvalsh(np.cov(frame.pixels[::8, ::8][frame.inside[::8, ::8]].T))
    return bool(spread[1] < _LEAST_COLOUR**2 * spread[2])


def _negative_shows_more(contrast: NDArray, centreline: NDArray, network: Path) -> bool:
    """Whether the middle of the frame has far more sure vessels when light and dark are swapped.

    A filter for bright lines would take exudates, scars and glints for vessels too.
    """
    rows, columns = (slice(max(n - _MIDDLE, 0) // 2, (n + _MIDDLE) // 2) for n in centreline.shape)
    negative = contrast[:, rows, columns].copy()
    negative[:3] *= -1
    lines = run_network(
        network, contrast=negative, bearings=disc_bearings(negative.shape[1:], None)
    )[0]
    bright, dark = (np.count_nonzero(odds > 1) for odds in (lines[1], centreline[rows, columns]))
    return bool(bright > 2 * dark + _MIDDLE)


def at(image: NDArray, points: NDArray) -> NDArray[np.float64]:
    """Give bilinear values at (..., 2) points, as rows and columns."""
    return scipy.ndimage.map_coordinates(
        image, np.moveaxis(points, -1, 0), float, order=1, mode="nearest"
    )


def _disc_in(frame: Frame, landmarks: Landmarks) -> NDArray | None:
    disc = landmarks.disc
    return disc and np.r_[frame.from_photograph(np.array(disc[:2])), disc[2] / frame.scale]
