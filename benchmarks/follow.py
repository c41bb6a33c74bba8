"""Following an eye: alignment, change and single vessels, on repeat photographs of one eye.

Every other eye of RIDB and Mexico chose the settings and the intervals; `--tuning` gives their
figures. The rest are reported. Each photograph goes through the product, but with no samples and
no proof of its trees.
"""

import argparse
import time
from collections import defaultdict
from functools import partial
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial import KDTree

from benchmarks import altered
from benchmarks.alpha_expansion import alpha_expansion
from benchmarks.common import on_all_cores, report, timed
from benchmarks.repeats import homography
from napari_vesselunc import follow_eye
from napari_vesselunc.follow import deformable
from napari_vesselunc.follow.alignment import align, shared_points
from napari_vesselunc.follow.changes import KEYS
from napari_vesselunc.follow.fastpd import fast_pd
from napari_vesselunc.follow.pictures import PLACES
from napari_vesselunc.follow.pooling import sittings
from napari_vesselunc.follow.tracing import Tracing
from napari_vesselunc.measure.zones import gradable_shares
from napari_vesselunc.review.snapshot import Snapshot
from napari_vesselunc.settings import Settings
from training.change_intervals import halves, traced

NARROWING = 0.92
ALTERATIONS = {
    "narrowed": partial(altered.narrowed, factor=0.7),
    "more tortuous": partial(altered.wound, height=4),
    "vanished": altered.erased,
}
cpu = partial(timed, clock=time.process_time)


def examined(eye):
    """Give lists of figures by name for one numbered eye, and two of its documents."""
    number, cases = eye
    cv2.setNumThreads(1)
    shots, found = [traced(case.pixels()) for case in cases], defaultdict(list)
    narrow = {}
    align(shots[0].snapshot, shots[1].snapshot)  # to be warm
    for first, later in combinations(shots, 2):
        alignment, seconds = cpu(partial(align, first.snapshot, later.snapshot))
        if min(gradable_shares(shot.candidates)[0] for shot in (first, later)) >= 0.5:
            found["aligned"].append(bool(alignment.warp))
        if alignment.warp:
            found["seconds"].append(
                (seconds, cpu(partial(homography, later.snapshot, first.snapshot))[1])
            )
            visit = follow_eye([first, later])[1]
            found["change"].append(table(visit.changes))
            found["findings"].append(len(visit.findings))
            if later not in narrow:
                arteries = later.reconstruction.selected & ~later.reconstruction.vein
                narrow[later] = traced(altered.narrowed(later.snapshot, arteries, NARROWING))
            found["narrowed"].append(table(follow_eye([first, narrow[later]])[1].changes))
    is_sampled = len(shots) == 5 or number % 3 == 0  # these take seven more tracings
    if is_sampled and align(shots[0].snapshot, shots[1].snapshot).warp:
        found["single"].append([is_listed(*shots[:2], what) for what in ALTERATIONS])
        found["cameras"].append(other_cameras(*shots[:2]))
    if len(shots) == 5:
        for order in (0, 1, 2, 3), (0, 2, 1, 4), (1, 3, 2, 4):
            visits = follow_eye([shots[k] for k in order], sittings="aabb")
            found["pooled"].append([table(sittings(visits)[1].changes), table(visits[2].changes)])
        for k, ripple in enumerate((3, 6, 12)):
            seed = [k, *cases[0].key.encode()]
            errors, mrfs = under_a_warp(shots[k], seed, ripple)
            found["warps"].append(errors)
            found["solvers"] += map(raced, mrfs)
    return found, [shot.snapshot.document for shot in shots[:2]]


def table(changes):
    return np.array([(c.change, c.low, c.high) for c in changes], float)


def under_a_warp(first, seed, ripple):
    """Our mean error and SIFT's, at the points of follow.json; and the MRFs that were solved."""
    truth = altered.smooth_warp(first.candidates.shape, seed, ripple)
    later = traced(altered.rephotographed(first.snapshot.pixels, truth, seed))
    warp = align(first.snapshot, later.snapshot).warp
    points = shared_points(first.candidates, later.candidates, warp)
    matrix = homography(later.snapshot, first.snapshot)
    sift = cv2.perspectiveTransform(points[None, :, 1::-1].copy(), matrix)[0, :, ::-1]
    errors = [
        np.linalg.norm(p - truth(points[:, :2]), axis=1).mean() for p in (points[:, 2:], sift)
    ]

    fixed, moving = (Tracing.of(r.candidates, r.reconstruction.states) for r in (first, later))
    moved, tangents, _ = type(warp)(warp.quadratic).along(moving.points[::3], moving.tangents[::3])
    mrfs, seen = [], fixed.sees(moved)
    deformable.displace(moved[seen], tangents[seen], fixed, lambda m: mrfs.append(m) or fast_pd(m))
    return errors, mrfs


def raced(mrf):
    (ours, seconds), (plain, plain_seconds) = (
        cpu(partial(f, mrf)) for f in (fast_pd, alpha_expansion)
    )
    return seconds, plain_seconds, ours.energy, mrf.energy(plain), ours.lower_bound


def is_listed(first, later, what):
    """Change the later photograph's largest segment off the disc, and look for it in the list."""
    candidates = later.candidates
    disc, edges = candidates.anatomy.disc or (0, 0, 0), candidates.anatomy.edges
    is_far = np.linalg.norm(candidates.paths.tips - disc[:2], axis=2).min(axis=1) > 1.5 * disc[2]
    size = candidates.paths.lengths * edges["width"] * (is_far & ~candidates.is_link)
    size = size * later.reconstruction.selected
    chosen = altered.whole_vessel(later.snapshot, size == size.max())
    visit = follow_eye([first, traced(ALTERATIONS[what](later.snapshot, chosen))])[1]
    line = KDTree(visit.alignment.warp(candidates.paths.taking(chosen).points))
    near = [f for f in visit.findings if line.query(f.lines.points)[0].min() < 3 * candidates.scale]
    return what in [finding.what for finding in near]


def other_cameras(first, later):
    """By kind of camera: the change in each kind's calibre, and whether it was aligned."""
    pixels, field = later.snapshot.pixels, later.candidates.paths.points[:, 0]
    pictures = (
        pixels[..., 1],
        cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
        cv2.GaussianBlur(pixels, (0, 0), later.candidates.scale),
        pixels[: int(field.min() + 0.55 * np.ptp(field))],
    )
    visits = [follow_eye([first, traced(picture.copy())])[1] for picture in pictures]
    places = [PLACES["calibre_artery_whole"], PLACES["calibre_vein_whole"]]
    return [(*table(visit.changes)[places, 0], visit.same_eye) for visit in visits]


def matched_strangers(eyes, count=500):
    """Photographs of different eyes of one collection."""
    shots = [(name, Snapshot.of(document, Settings())) for name, own in eyes for document in own]
    pairs = [(a, b) for (m, a), (n, b) in combinations(shots, 2) if m != n and m[:4] == n[:4]]
    chosen = np.random.default_rng(0).permutation(len(pairs))[:count]
    found = [align(*pairs[k]) for k in chosen]
    return sum(bool(a.warp) for a in found), len(found), max(a.share for a in found)


def report_changes(label, plain, narrowed):
    for column in "crae_B", "crve_B":
        change, low, high = (known := plain[:, PLACES[column]])[np.isfinite(known[:, 0])].T
        text = f"{np.median(abs(change)):.1%}, {np.mean(low * high > 0):.0%} of {len(low)}"
        report(f"{label}: {column}, median change, and interval without 0", text, "≤ 2%, about 10%")
    change, _, high = narrowed[np.isfinite(plain[:, PLACES["crae_B"], 0]), PLACES["crae_B"]].T
    text = f"{np.mean(high < 0):.0%}, {np.nanmedian(change):.1%}"
    report(f"{label}: arteries narrowed by 8%, found, and median size", text, "≥ 80%, −6 to −10%")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tuning", action="store_true")
    args = parser.parse_args()
    eyes = halves(args.data)[not args.tuning]
    results, documents = zip(*on_all_cores(examined, enumerate(eyes.values())), strict=True)

    def every(name, source=""):
        own = (r for eye, r in zip(eyes, results, strict=True) if eye.startswith(source))
        return np.array([row for result in own for row in result[name]], float)

    report(
        "gradable repeat pairs aligned",
        f"{every('aligned').sum():.0f} of {len(every('aligned'))}",
        "≥ 99%",
    )
    strangers = matched_strangers(list(zip(eyes, documents, strict=True)))
    report(
        "different eyes matched, and their best share", "{} of {}, {:.2f}".format(*strangers), "0"
    )
    report(
        f"mean px of error under {len(every('warps'))} known warps: ours, SIFT",
        "{:.2f}, {:.2f}".format(*every("warps").mean(axis=0)),
        "≤ 1, ≤ half",
    )
    report(
        "median CPU s to align: ours, SIFT",
        "{:.3f}, {:.3f}".format(*np.median(every("seconds"), axis=0)),
        "≤ 0.3",
    )
    ours, plain, energy, plain_energy, bound = every("solvers").T
    report(
        f"FastPD's speed against alpha-expansion, on {len(ours)} MRFs",
        plain.sum() / ours.sum(),
        "≥ 3",
    )
    report(
        "its greatest difference in energy",
        f"{np.max(abs(energy - plain_energy) / plain_energy.clip(1)):.2%}",
        "≤ 1%",
    )
    report(
        "its lower bound over its energy, median",
        float(np.median(bound[energy > 0] / energy[energy > 0])),
    )
    for source in "", "RIDB", "Mexico":
        report_changes(source or "both", every("change", source), every("narrowed", source))
    _, low, high = every("change").T
    report(
        f"all {len(KEYS)} measurements: interval without 0",
        f"{np.sum(low * high > 0) / np.isfinite(low).sum():.1%}",
        "about 10%",
    )
    pooled = every("pooled")[:, :, [PLACES["crae_B"], PLACES["crve_B"]]]
    report(
        "RMS change in CRAE and CRVE: two and two pooled, one and one",
        "{:.1%}, {:.1%}".format(*np.sqrt(np.nanmean(pooled[..., 0] ** 2, axis=(0, 2)))),
    )
    report(
        "unchanged pairs with any vessel listed",
        f"{np.sum(every('findings') > 0)} of {len(every('findings'))}",
    )
    for what, listed in zip(ALTERATIONS, every("single").T, strict=True):
        report(f"one large vessel {what}: listed", f"{listed.sum():.0f} of {len(listed)}")
    for camera, found in zip(
        ("red-free", "half the size", "blurred", "upper half"),
        every("cameras").transpose(1, 0, 2),
        strict=True,
    ):
        text = f"{found[:, 2].sum():.0f} of {len(found)}, {np.nanmedian(abs(found[:, :2])):.1%}"
        report(f"{camera}: aligned, and median change in mean calibre", text)


if __name__ == "__main__":
    main()
