"""How much wider a vessel is in one photograph than in another, from the two cross-sections.

Two widths measured apart each carry their photograph's blur and contrast. Here one cross-section
is fitted to the other instead: a stretch, a shift, a gain and a sloping background at each point,
and one difference in blur for each kind of vessel. The fit is linear about their mean, and is
repeated on what remains.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d, map_coordinates

from napari_vesselunc.follow.matching import Placed
from napari_vesselunc.graph.calibres import LEAST_ERROR
from napari_vesselunc.imaging.widths import OFFSETS, averaged, cross_sections

_EVERY = 3  # points from one comparison to the next
_MISFIT = 0.16  # from a section's unexplained share to the variance of its stretch
_MARGIN = 6.0  # frame pixels of background on either side of a vessel
_SMOOTHING = 1.5  # in samples
_MOST = 0.35  # of a log stretch in one round


class Stretches(NamedTuple):
    """Each is by place at which two cross-sections were compared."""

    points: NDArray[np.int64]  # of the first visit's paths
    log_ratio: NDArray[np.float64]  # of the later width to the first
    precision: NDArray[np.float64]  # relative to the others


def stretches(first: Placed, later: Placed, partner: NDArray) -> Stretches:
    """Compare the widths where both are measured. `partner` is by point of the first, or -1."""
    profiles = np.array([first.candidates.profile, later.candidates.profile[partner]])
    ours = np.flatnonzero((partner >= 0) & np.isfinite(profiles).all(axis=(0, 2)))[::_EVERY]
    if not len(ours):
        return Stretches(ours, np.empty(0), np.empty(0))
    theirs, (widths, errors) = partner[ours], profiles[:, ours].T
    before, after = _sections(first, ours), _sections(later, theirs)
    is_opposed = (first.tangents[ours] * later.tangents[theirs]).sum(axis=1) < 0
    after[is_opposed] = after[is_opposed, ::-1]
    width, kinds = widths.mean(axis=1) / first.candidates.scale, first.readings[first.owner[ours]]
    ratio, misfit = log_stretch(before, after, width, kinds)
    ratio += np.log(later.magnification[theirs] / later.warp.zoom)
    variance = np.mean((errors / widths) ** 2, axis=1) + LEAST_ERROR**2 + _MISFIT * misfit
    return Stretches(ours, ratio, 1 / variance)


def contrast_kept(visit: Placed, other: Placed, edges: NDArray) -> NDArray[np.float64]:
    """Give (2, edges) sums whose ratio is how much of each edge's dark line the other shows.

    Only those that `edges` marks are looked at. The other's tracing plays no part.
    """
    paths, sections = visit.candidates.paths.taking(edges), []
    for one in visit, other:
        assert one.snapshot.pixels is not None
        lines = replace(paths, points=one.warp.back(paths.points).clip(0, None))
        across = cross_sections(one.snapshot.pixels, lines, one.candidates.scale / one.warp.zoom)
        sections.append(gaussian_filter1d(across, 4, axis=1, order=2)[:, np.abs(OFFSETS) < 4])
    found = np.zeros((2, len(edges)))
    found[:, edges] = [paths.sum(_dot(sections[0], section)) for section in sections[::-1]]
    return found


def log_stretch(
    before: NDArray, after: NDArray, widths: NDArray, kinds: NDArray
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Fit the log of the ratio of widths.

    Args:
        before: (n, OFFSETS) cross-sections.
        after: The same places in the other photograph.
        widths: (n,) rough widths, in frame pixels.
        kinds: (n,) small numbers; each kind has its own difference in blur.

    Returns:
        (n,) logs of after over before, and (n,) shares of each section that stay unexplained.
    """
    window = np.clip((widths[:, None] / 2 + _MARGIN - np.abs(OFFSETS)) / 2, 0, 1)
    smooth = [gaussian_filter1d(s.astype(float), _SMOOTHING, axis=1) for s in (before, after)]
    total, step = np.zeros(len(widths)), OFFSETS[1] - OFFSETS[0]
    for _ in range(2):
        rows = np.arange(len(widths))[:, None] + 0 * OFFSETS
        places = (
            (OFFSETS * np.exp(way * total / 2)[:, None] - OFFSETS[0]) / step for way in (-1, 1)
        )
        met = [
            map_coordinates(sections, [rows, at], order=1, mode="nearest")
            for sections, at in zip(smooth, places, strict=True)
        ]
        more, misfit = _linear_fit(*met, window, kinds)  # type: ignore[call-arg]
        total += more.clip(-_MOST, _MOST)
    return total, misfit


def _linear_fit(a: NDArray, b: NDArray, window: NDArray, kinds: NDArray) -> tuple[NDArray, NDArray]:
    basis: list[NDArray] = []

    def rest(values: NDArray) -> NDArray:
        """What the basis so far cannot explain, within the window."""
        values = values * window
        for vector in basis:
            values -= vector * _dot(vector, values)[:, None]
        return values

    def extend(*columns: NDArray) -> None:
        for column in columns:
            basis.append((vector := rest(column)) / np.sqrt(_dot(vector, vector) + 1e-12)[:, None])

    extend(np.ones_like(OFFSETS), OFFSETS)
    a, b = (s / np.sqrt(_dot(rest(s), rest(s)) + 1e-12)[:, None] for s in (a, b))
    slope = np.gradient(mean := (a + b) / 2, OFFSETS, axis=1)
    extend(mean, slope)
    bend = np.gradient(slope, OFFSETS, axis=1)
    gap, wider, softer = rest(b - a), rest(-OFFSETS * slope), rest(bend)
    extend(-OFFSETS * slope)
    gap_left, softer_left = rest(b - a), rest(bend)
    weight = 1 / (_dot(gap, gap) + np.median(_dot(gap, gap)) + 1e-9)
    above, below = (
        np.bincount(kinds, weight * _dot(softer_left, v)) for v in (gap_left, softer_left)
    )
    blur = (above / (below + 1e-12))[kinds, None]
    left = gap_left - blur * softer_left
    return _dot(gap - blur * softer, wider) / (_dot(wider, wider) + 1e-12), _dot(left, left)


def _dot(a: NDArray, b: NDArray) -> NDArray:
    return np.einsum("ij,ij->i", a, b)


def _sections(visit: Placed, points: NDArray) -> NDArray[np.float32]:
    """Sample green across some points, as (n, OFFSETS), at the first photograph's scale."""
    pixels, paths = visit.snapshot.pixels, visit.snapshot.candidates.paths
    assert pixels is not None
    needed = np.isin(np.arange(len(paths)), paths.owner[points])
    lines, place = paths.taking(needed), np.cumsum(needed[paths.owner]) - 1
    sections = cross_sections(pixels, lines, visit.candidates.scale / visit.warp.zoom)
    return np.exp(averaged(sections, lines, place[points]))
