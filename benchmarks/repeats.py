"""Two photographs of one eye: how far their kinds, measurements and intervals agree.

Each goes through the product, with 256 samples and a gap of 1%. The intervals are calibrated on
half of the eyes and checked on the other half, both ways round. "Reviewed" is simulated: no
doubt is left about the tracing.
"""

import sys
import warnings
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial import KDTree

from benchmarks.common import on_all_cores, report
from napari_vesselunc.measure.quality import GOOD
from napari_vesselunc.measure.zones import disc_radii
from training.datasets import repeats
from training.intervals import KEYS, agreement, automatic, calibrate, observe

_TITLES = "given", "within", "between", "interval", "reviewed", "agreeing"


def homography(a, b):
    """From one snapshot's (x, y) to the other's, by SIFT on equalised green; None if it fails."""
    greens = (cv2.createCLAHE(3.0).apply(s.pixels[..., 1].copy()) for s in (a, b))
    (from_keys, from_marks), (to_keys, to_marks) = (
        cv2.SIFT_create(3000).detectAndCompute(g, None) for g in greens
    )
    if min(len(from_keys), len(to_keys)) < 20:
        return None
    good = [
        m
        for m, n in cv2.BFMatcher().knnMatch(from_marks, to_marks, 2)
        if m.distance < 0.8 * n.distance
    ]
    if len(good) < 20:
        return None
    ends = np.float32([(from_keys[m.queryIdx].pt, to_keys[m.trainIdx].pt) for m in good])
    matrix, inliers = cv2.findHomography(ends[:, 0], ends[:, 1], cv2.USAC_MAGSAC, 3)
    return matrix if matrix is not None and inliers.sum() >= 20 else None


def common_kinds(a, b):
    """Points off the disc that both draw, and those of them on whose kind they agree."""
    if (matrix := homography(a, b)) is None:
        return 0, 0
    drawn = []
    for snapshot in a, b:
        candidates, best = snapshot.candidates, snapshot.reconstruction
        lines = candidates.paths.taking(best.selected).resampled(candidates.scale)
        off_disc = disc_radii(lines.points, candidates.anatomy) > 1
        drawn.append(
            (lines.points[off_disc, ::-1], best.vein[best.selected][lines.owner][off_disc])
        )
    (points, vein), (other_points, other_vein) = drawn
    if not (len(points) and len(other_points)):
        return 0, 0
    distance, nearest = KDTree(other_points).query(
        cv2.perspectiveTransform(points[None], matrix)[0]
    )
    common = distance < 2 * b.candidates.scale
    return common.sum(), (vein == other_vein[nearest])[common].sum()


def examined(cases):
    snapshots = [automatic(case) for case in cases]
    kinds = [common_kinds(*pair) for pair in combinations(snapshots[:3], 2)]
    return list(map(observe, snapshots)), [observe(s, settled=True) for s in snapshots], kinds


def variation(eyes):
    """By key: the pooled deviation of log values within eyes, and that of the eyes' means."""
    logs = [np.log([np.where(shot.value > 0, shot.value, np.nan) for shot in eye]) for eye in eyes]
    squares = np.nansum([np.nansum((v - np.nanmean(v, axis=0)) ** 2, axis=0) for v in logs], axis=0)
    freedom = np.sum([np.maximum(np.isfinite(v).sum(axis=0) - 1, 0) for v in logs], axis=0)
    return np.sqrt(squares / freedom), np.nanstd(
        [np.nanmean(v, axis=0) for v in logs], axis=0, ddof=1
    )


def main(data):
    names = list(listed := repeats(data))
    eyes, reviewed, kinds = zip(*on_all_cores(examined, listed.values()), strict=True)
    calibrations = [calibrate(eyes[1 - half :: 2]) for half in (0, 1)]

    def figures(places):
        """By key: the share given, the CVs, the intervals' widths, and the share that agrees."""
        given = np.mean([np.isfinite(shot.value) for k in places for shot in eyes[k]], axis=0)
        widths = [
            [np.ptp(s.bounds(calibrations[k % 2]), axis=0) / s.value for k in places for s in of[k]]
            for of in (eyes, reviewed)
        ]
        halves = [
            agreement([eyes[k] for k in places if k % 2 == h], calibrations[h]) for h in (0, 1)
        ]
        spreads = variation([eyes[k] for k in places])
        return given, *spreads, *np.nanmedian(widths, axis=1), np.nanmean(halves, axis=0)

    groups = {s: [k for k, name in enumerate(names) if s in name] for s in ("RIDB", "Mexico")}
    for source, places in groups.items():
        common, alike = np.vstack([kinds[k] for k in places]).T
        text = f"{alike.sum() / common.sum():.1%} in {np.count_nonzero(common)} pairs"
        report(f"{source}: kinds agree along", text, "≥ 98%")
    groups["both"] = range(len(eyes))
    groups["with a photograph that is not good"] = [
        k for k, eye in enumerate(eyes) if max(shot.poorness for shot in eye) >= GOOD
    ]
    for name, places in groups.items():
        print(f"\n{name}, {len(places)} eyes")
        print(" " * 40, *(f"{title:>8}" for title in _TITLES))
        for key, *row in zip(KEYS, *figures(places), strict=True):
            print(f"{key.column:<40}", *(f"{figure:>8.1%}" for figure in row))


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        main(Path(sys.argv[1]))
