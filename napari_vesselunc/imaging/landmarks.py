"""Look at the whole field: how large the eye is in it, and where its disc and fovea are."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from napari_vesselunc.imaging.contrast import overview
from napari_vesselunc.imaging.field import Frame, framed
from napari_vesselunc.imaging.weights import run_network

CLOSE_RADIUS = 36
"""Of the disc, in pixels of the close look that measures it."""

_SIDE, _RADIUS, _CELL = 224, 17, 4  # of the first look; of a disc in the second; of an output
_LEAST_CONFIDENCE = 0.15
_WIDE = 20  # disc radii across a field


@dataclass(frozen=True)
class Landmarks:
    """In the photograph's pixels. A landmark is None if it is not in view."""

    usual_radius: float  # of an average disc at this magnification, whether one is seen or not
    disc: tuple[float, float, float] | None  # row, column, radius
    fovea: tuple[float, float] | None
    confidence: tuple[float, float]  # that each is right to within half a disc radius
    retina: float  # the log-odds that this is a fundus photograph


class _Look(NamedTuple):
    frame: Frame
    disc: NDArray  # (rows / 4, columns / 4) of log-odds
    chances: NDArray  # (2, rows / 4, columns / 4): of the disc's centre and of the fovea
    radius: float
    retina: float

    def cells(self) -> NDArray:
        """(rows / 4, columns / 4, 2): their centres in the photograph."""
        grid = np.moveaxis(np.indices(self.disc.shape), 0, 2) * _CELL + (_CELL - 1) / 2
        return (grid + 0.5) * self.frame.step + self.frame.origin - 0.5


def find_landmarks(photograph: NDArray, outline: NDArray, network: Path) -> Landmarks:
    """Survey an RGB photograph within its field's (n, 2) `outline`."""
    extent = np.ptp(outline, axis=0).max()
    first = _look(framed(photograph, outline, extent / _SIDE), network, flip=None)
    # At a standard size, the answer no longer depends on how much of the eye the field shows.
    frame = framed(photograph, outline, np.clip(first.radius / _RADIUS, extent / 448, extent / 96))
    looks = [first, _look(frame, network, flip=-1)]
    radius = float(np.exp(np.mean([np.log(look.radius) for look in looks])))
    places = np.vstack([look.cells().reshape(-1, 2) for look in looks])
    chances = np.hstack([look.chances.reshape(2, -1) for look in looks]) / len(looks)
    (centre, sure_of_disc), (fovea, sure_of_fovea) = (_peak(places, c, radius) for c in chances)
    disc = None
    if sure_of_disc > _LEAST_CONFIDENCE:
        disc = _measured_disc(photograph, outline, centre, radius, network)
        depth = cv2.pointPolygonTest(outline.astype(np.float32), centre, True)
        # The network never saw fields over 60°. In one, the disc is small and far from the rim.
        if depth > 3 * radius and 0.3 * radius < disc[2] < min(0.7 * radius, extent / _WIDE):
            radius = disc[2]
        elif depth < 0.7 * disc[2] or not 0.55 * radius < disc[2] < 1.6 * radius:
            disc = centre[0], centre[1], radius  # cut by the field, or too faint to outline
    return Landmarks(
        radius,
        disc,
        (fovea[0], fovea[1]) if sure_of_fovea > _LEAST_CONFIDENCE else None,
        (sure_of_disc, sure_of_fovea),
        float(np.mean([look.retina for look in looks])),
    )


def _look(frame: Frame, network: Path, flip: int | None) -> _Look:
    seen = overview(frame.pixels, frame.inside)
    outputs = run_network(network, overview=np.flip(seen, flip) if flip else seen)
    places, whole = (np.flip(output, flip) if flip else output for output in outputs)
    # The extra cell stands for "not in view".
    chances = softmax(np.pad(places[1:].reshape(2, -1), [(0, 0), (0, 1)]), axis=1)[:, :-1]
    field = cv2.resize(seen[-1], whole.shape[:0:-1], interpolation=cv2.INTER_AREA)
    size, retina = (whole * field).sum(axis=(1, 2)) / field.sum()
    radius = 16 * float(np.exp(size)) * frame.scale
    return _Look(frame, places[0], chances.reshape(places[1:].shape), radius, float(retina))


def _peak(places: NDArray, chances: NDArray, radius: float) -> tuple[list[float], float]:
    """The middle of the likeliest spot, and the chance that lies within half a radius of it."""
    centre = places[chances.argmax()]
    for reach in radius, 0.6 * radius:
        near = np.linalg.norm(places - centre, axis=1) < reach
        centre = (
            np.average(places, axis=0, weights=chances * near + 1e-12 * near)
            if near.any()
            else centre
        )
    return centre.tolist(), min(float(chances[near].sum()), 1.0)


def _measured_disc(
    photograph: NDArray, outline: NDArray, centre: list[float], radius: float, network: Path
) -> tuple[float, float, float]:
    """Give the centre and radius of its outline in a close look."""
    box = np.add(centre, np.outer([-1, 1], [3.0 * radius] * 2))
    frame = framed(photograph, outline, radius / CLOSE_RADIUS, box)
    looks = [_look(frame, network, flip) for flip in (None, -1)]
    cover = expit(np.mean([look.disc for look in looks], axis=0))
    places = looks[0].cells()
    cover = cover * (np.linalg.norm(places - centre, axis=2) < 1.7 * radius) + 1e-12
    found = float(np.sqrt(cover.sum() / np.pi)) * _CELL * frame.scale
    row, column = np.average(places.reshape(-1, 2), axis=0, weights=cover.ravel()).tolist()
    return row, column, found
