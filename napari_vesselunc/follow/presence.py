"""Whether one photograph shows a vessel where another does, from the pixels alone.

A tracing may miss a vessel that is plain to see, and may bridge one that is gone.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import KDTree

from napari_vesselunc.follow.matching import Placed
from napari_vesselunc.imaging.widths import OFFSETS, averaged, cross_sections

GONE = 0.3  # of its contrast: a vessel that keeps less is not shown
_EVERY = 6  # points from one look to the next
_SOFTNESS, _CORE = 4, 4.0  # of the ridge filter in samples, and its window in frame pixels
_NEIGHBOURS = 60


class Presence(NamedTuple):
    """Each is by place that was looked at."""

    points: NDArray[np.int64]  # of the visit's paths
    kept: NDArray[np.float64]  # of its contrast in the other photograph; 1 as its neighbours do
    strength: NDArray[np.float64]  # its contrast; 1 for the photograph's typical vessel


def presence(visit: Placed, other: Placed) -> Presence:
    """Look along the vessels that `visit` has traced, wherever both photographs are gradable."""
    candidates = visit.candidates
    traced = (visit.readings > 0) & ~candidates.is_link
    points = np.flatnonzero(traced[visit.owner] & np.isfinite(candidates.profile[:, 0]))[::_EVERY]
    points = points[visit.is_clear[points] & other.sees(visit.points[points])]
    if len(points) <= _NEIGHBOURS:
        return Presence(points[:0], np.empty(0), np.empty(0))
    paths, place = candidates.paths.taking(traced), np.cumsum(traced[visit.owner]) - 1

    def ridges(one: Placed) -> NDArray:
        assert one.snapshot.pixels is not None
        lines = replace(paths, points=one.warp.back(paths.points).clip(0, None))
        across = cross_sections(one.snapshot.pixels, lines, candidates.scale / one.warp.zoom)
        bends = gaussian_filter1d(averaged(across, lines, place[points]), _SOFTNESS, order=2)
        return bends[:, np.abs(OFFSETS) < _CORE]

    ours, theirs = ridges(visit), ridges(other)
    energy = (ours**2).sum(axis=1) + 1e-12
    kept = (ours * theirs).sum(axis=1) / energy
    # Haze and focus vary over a photograph, and take contrast from all the vessels of a part.
    near = KDTree(visit.points[points]).query(visit.points[points], _NEIGHBOURS)[1]
    kept /= np.quantile(kept[near], 0.6, axis=1).clip(0.4 * np.median(kept.clip(0.05)))
    return Presence(points, kept.clip(-0.5, 1.5), np.sqrt(energy / np.median(energy)))
