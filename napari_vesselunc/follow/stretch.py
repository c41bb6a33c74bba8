"""How much wider a vessel is in one photograph than in another, from the two cross-sections.

Two widths measured apart each carry their photograph's blur and contrast. Here one cross-section
is fitted to the other instead: a stretch, a shift, a gain and a sloping background at each point,
and a difference in blur that varies smoothly over the field. The fit is linear about their mean,
and is repeated on what remains.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d, map_coordinates

from napari_vesselunc.follow.matching import Placed
from napari_vesselunc.follow.warp import monomials
from napari_vesselunc.graph.calibres import LEAST_ERROR
from napari_vesselunc.imaging.widths import OFFSETS, averaged, cross_sections

_EVERY = 6  # points from one comparison to the next
_MISFIT = 0.16  # from a section's unexplained share to the variance of its stretch
_MARGIN = 12.0  # frame pixels of background on either side of a vessel
_SKIRT = (3.0, 7.0)  # of those, how many stretch with it, and beyond which none do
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
    width, places = (a / first.candidates.scale for a in (widths.mean(axis=1), first.points[ours]))
    ratio, misfit = log_stretch(before, after, width, places)
    ratio += np.log(later.magnification[theirs] / later.warp.zoom)
    variance = np.mean((errors / widths) ** 2, axis=1) + LEAST_ERROR**2 + _MISFIT * misfit
    return Stretches(ours, ratio, 1 / variance)


def log_stretch(
    before: NDArray, after: NDArray, widths: NDArray, places: NDArray
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Fit the log of the ratio of widths.

    Args:
        before: (n, OFFSETS) cross-sections.
        after: The same places in the other photograph.
        widths: (n,) rough widths, in frame pixels.
        places: (n, 2), in frame pixels.

    Returns:
        (n,) logs of after over before, and (n,) shares of each section that stay unexplained.
    """
    beyond, step = np.abs(OFFSETS) - widths[:, None] / 2, OFFSETS[1] - OFFSETS[0]
    window = np.clip((_MARGIN - beyond) / 2, 0, 1)
    lever = OFFSETS * np.interp(beyond, _SKIRT, (1, 0))  # the background stays in place
    smooth = [gaussian_filter1d(s.astype(float), _SMOOTHING, axis=1) for s in (before, after)]
    total, rows = np.zeros(len(widths)), np.arange(len(widths))[:, None] + 0 * OFFSETS
    for _ in range(2):
        a, b = (
            map_coordinates(sections, [rows, (at - OFFSETS[0]) / step], order=1, mode="nearest")
            for sections, way in zip(smooth, (-0.5, 0.5), strict=True)
            for at in [OFFSETS + lever * np.expm1(way * total)[:, None]]
        )
        more, misfit = _linear_fit(a, b, window, lever, monomials(places))
        total += more.clip(-_MOST, _MOST)
    return total, misfit


def _linear_fit(
    a: NDArray, b: NDArray, window: NDArray, lever: NDArray, field: NDArray
) -> tuple[NDArray, NDArray]:
    """`field` is (n, terms): the ways in which the difference in blur may vary."""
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
    # The fourth derivative tells a defocused disc, or a camera's sharpening, from a Gaussian.
    blurs = bend, np.gradient(np.gradient(bend, OFFSETS, axis=1), OFFSETS, axis=1)
    wider = rest(-lever * slope)
    stretch = [_dot(rest(v), wider) / (_dot(wider, wider) + 1e-12) for v in (b - a, *blurs)]
    extend(-lever * slope)
    gap, *left = (rest(v) for v in (b - a, *blurs))
    weight = 1 / (_dot(gap, gap) + np.median(_dot(gap, gap)) + 1e-9)
    terms = field, field[:, :1]
    both = list(zip(left, terms, strict=True))
    normal = np.block([[(x.T * weight * _dot(u, v)) @ y for v, y in both] for u, x in both])
    wanted = np.concatenate([x.T @ (weight * _dot(u, gap)) for u, x in both])
    found = np.linalg.lstsq(normal, wanted, rcond=1e-7)[0]
    softer, shape = field @ found[:-1], found[-1]
    gap -= softer[:, None] * left[0] + shape * left[1]
    return stretch[0] - softer * stretch[1] - shape * stretch[2], _dot(gap, gap)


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
