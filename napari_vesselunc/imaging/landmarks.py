"""The optic disc and the fovea, in the frame, or None where they are not in view."""

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.imaging.network import Maps

_LEAST_DISC_AREA = 600  # frame pixels; a whole disc has about 9,000


def find_disc(maps: Maps) -> NDArray | None:
    """Row, column and radius."""
    level = max(0.15, 0.5 * float(maps.disc.max()))
    count, blobs = cv2.connectedComponents((maps.disc > level).astype(np.uint8))
    if count == 1:
        return None
    within = blobs > 0
    blob = blobs == np.bincount(blobs[within], maps.disc[within] ** 2).argmax()
    pixels = np.argwhere(blob)
    if len(pixels) < _LEAST_DISC_AREA:
        return None
    return np.append(pixels.mean(axis=0), np.sqrt(len(pixels) / np.pi))


def find_fovea(maps: Maps, disc: NDArray | None) -> NDArray | None:
    rows, columns = np.ogrid[: maps.fovea.shape[0], : maps.fovea.shape[1]]
    score = maps.fovea
    if disc is not None:  # it lies about five disc radii away
        squared = (rows - disc[0]) ** 2 + (columns - disc[1]) ** 2
        score = score * ((squared > (3 * disc[2]) ** 2) & (squared < (9 * disc[2]) ** 2))
    peak = np.unravel_index(score.argmax(), score.shape)
    if score[peak] < 0.15:
        return None
    near = np.argwhere(score > 0.5 * score[peak])
    near = near[np.linalg.norm(near - peak, axis=1) < 40]
    return np.average(near, axis=0, weights=score[tuple(near.T)])
