"""Align two traced photographs, and decide whether they show one eye."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.follow.deformable import PARALLEL, displace, fit_quadratic, fit_splines
from napari_vesselunc.follow.fastpd import Labelling
from napari_vesselunc.follow.features import similarity
from napari_vesselunc.follow.tracing import Tracing, is_gradable
from napari_vesselunc.follow.warp import Warp
from napari_vesselunc.graph.candidates import SURE_LANDMARK, Candidates
from napari_vesselunc.review.snapshot import Snapshot

OTHER_SIDE = "one is a left eye and the other a right eye"
OTHER_EYE = "the vessels do not match, so they are different eyes or share too little"
TOO_POOR = "too few vessels can be seen to tell whether it is the same eye"

_ZOOMS = (1.0, 1.3, 1 / 1.3)
_ON_IT = 1.0  # frame pixels from a centreline
# Lengths of centreline, in frame pixels.
_LEAST_SHARED, _ENOUGH_TO_TELL = 1500, 2500
_LEAST_SHARE = 0.45  # different eyes reach a quarter


@dataclass(frozen=True, eq=False)
class Alignment:
    """How a later photograph lies on a first one."""

    warp: Warp | None  # from the later's pixels to the first's; None unless they are one eye
    reason: str = ""  # why there is none
    share: float = 0.0  # of the sparser tracing, where both are gradable, that lies on the other
    length: int = 0  # of that part, in frame pixels
    levels: tuple[Labelling, ...] = ()  # of the MRF, from coarse to fine


IN_PLACE = Warp.affine(np.eye(2, 3))
ITSELF = Alignment(IN_PLACE, share=1.0)


def align(first: Snapshot, later: Snapshot) -> Alignment:
    """Register the vessels of `later` to those of `first`. It needs neither's pixels."""
    fixed, moving = (Tracing.of(s.candidates, s.reconstruction.states) for s in (first, later))
    fewest, best = min(t.sees(t.points).sum() for t in (fixed, moving)), Alignment(None)
    for zoom in _ZOOMS if fewest >= _LEAST_SHARE * _LEAST_SHARED else ():
        if (matrix := similarity(moving, fixed, zoom)) is not None:
            found = _refined(Warp.affine(matrix), moving, fixed)
            if found.share >= _LEAST_SHARE:
                return found
            best = max(best, found, key=lambda tried: tried.share)
    reason = OTHER_EYE if fewest >= _ENOUGH_TO_TELL else TOO_POOR
    if {side_of(first), side_of(later)} == {"left", "right"}:
        reason = OTHER_SIDE
    return Alignment(None, reason, best.share, best.length)


def side_of(snapshot: Snapshot) -> str | None:
    """Say left or right: as the file does, or else from the disc, which lies towards the nose."""
    if snapshot.document.subject.eye in ("left", "right"):
        return snapshot.document.subject.eye
    anatomy = snapshot.candidates.anatomy
    if not (anatomy and anatomy.disc and anatomy.fovea):
        return None
    if min(anatomy.confidence or (1, 1)) < SURE_LANDMARK:
        return None
    return "right" if anatomy.disc[1] > anatomy.fovea[1] else "left"


def shared_points(first: Candidates, later: Candidates, warp: Warp) -> NDArray[np.float64]:
    """Lay a lattice over what both can grade, as (n, 4): a point in `later`, then in `first`."""
    for count in 24, 48, 96, 192:
        step = max(later.shape) / count
        points = np.mgrid[tuple(slice(step / 2, side, step) for side in later.shape)]
        points = points.reshape(2, -1).T
        points = points[is_gradable(later, points)]
        pairs = np.hstack([points, warp(points)])
        if len(pairs := pairs[is_gradable(first, pairs[:, 2:])]) >= 200:
            break
    return pairs


def _refined(warp: Warp, moving: Tracing, fixed: Tracing) -> Alignment:
    gradable = moving.sees(moving.points)
    points, tangents = moving.points[gradable][::3], moving.tangents[gradable][::3]
    shared = fixed.sees(warp(points))
    if 3 * shared.sum() < _LEAST_SHARE * _LEAST_SHARED:
        return Alignment(None)
    warp = fit_quadratic(warp, points[shared], tangents[shared], fixed)
    moved, tangents, _ = warp.along(points, tangents)
    if 3 * (shared := fixed.sees(moved)).sum() < _LEAST_SHARE * _LEAST_SHARED:
        return Alignment(None)
    points, tangents = points[shared], tangents[shared]
    moved, levels = displace(moved[shared], tangents, fixed)
    warp = fit_splines(warp, points, moved, tangents, fixed)
    nearest, gap, cosine = fixed.offsets(warp(points), tangents)
    length = 3 * len(np.unique(nearest[(gap < _ON_IT) & (cosine > PARALLEL)]))
    others = fixed.points[fixed.sees(fixed.points)][::12]
    theirs = 12 * moving.sees(warp.back(others)).sum() / warp.zoom
    # A little can match by chance, so a small overlap must match the better.
    share = min(length / max(min(3 * len(points), theirs), _LEAST_SHARED), 1)
    warp = warp.between(moving.candidates.scale, fixed.candidates.scale)
    return Alignment(warp, "", float(share), length, tuple(levels))
