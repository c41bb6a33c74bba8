"""Scores against expert labels, calibration, the disc, and CPU time, with no edits."""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from skimage.measure import CircleModel, find_contours, ransac

from benchmarks.common import PICTURES, ROOT, figure, on_all_cores, report, report_agreement, timed
from napari_vesselunc import reconstruct
from napari_vesselunc.learn.expert import expert_choice
from napari_vesselunc.learn.labels import Labels
from napari_vesselunc.learn.scores import Scorer, calibration_error, reliability
from napari_vesselunc.settings import WEIGHTS
from training.datasets import cases


def disc_error(case, data, disc):
    """In radii. Zone B is the ring from two to three radii, which the image may cut."""
    ring = (
        np.asarray(
            Image.open(data / "DRIVE-zoneB/ZoneB_manual" / f"{case.name}_B.png").convert("L")
        )
        > 127
    )
    circle = ransac(
        np.vstack(find_contours(ring, 0.5)), CircleModel, 3, 1.0, max_trials=200, rng=0
    )[0]
    outer = np.linalg.norm(np.argwhere(ring) - circle.center, axis=1).max()
    return np.linalg.norm(np.subtract(disc[:2], circle.center)) / (outer / 3) if disc else np.inf


def evaluate(case, args):
    options = {"weights": args.weights, "workers": 1}
    reconstruct(ROOT / "sample_data/phantom.png", samples=8, **options)  # warm
    quick = timed(
        lambda: reconstruct(case.photograph, sampler="none", **options), time.process_time
    )[1]
    review, whole = timed(
        lambda: reconstruct(case.photograph, samples=args.samples, **options), time.process_time
    )
    candidates, marginals = review.candidates, review.marginals
    scorer = Scorer(
        labels := Labels.read(case.vessels, case.av, case.junctions), candidates.anatomy.disc
    )
    found = {"scores": scorer(candidates, review.reconstruction.states, marginals.present)}
    found |= {"cpu": (quick, whole), "converged": marginals.converged}
    paper = reconstruct(case.photograph, model="paper", sampler="none", **options)
    found["paper"] = scorer(paper.candidates, paper.reconstruction.states)["f1"]
    length = candidates.paths.lengths / candidates.scale
    is_vessel = labels.share_off_vessel(candidates.paths.resampled(scorer.unit)) <= 0.5
    length = length * (scorer.labels.radii(candidates.paths.tips).max(axis=1) > 1)  # off the disc
    found["segment"] = np.stack([marginals.present, is_vessel, length])[:, ~candidates.is_link]
    if case.av:
        expert = expert_choice(candidates, labels)
        found["ceiling"] = scorer(candidates, expert.states)
        artery = candidates.artery_chance(marginals)
        found["kind"] = np.stack([artery, expert.artery, length])[:, np.isfinite(expert.artery)]
    if case.split == "test":
        found["disc"] = disc_error(case, args.data, candidates.anatomy.disc)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", nargs="+", default=["test"])
    parser.add_argument("--source", default="DRIVE")
    parser.add_argument("--weights", type=Path, default=WEIGHTS)
    parser.add_argument("--samples", type=int, help="default: until converged")
    args = parser.parse_args()
    chosen = [case for case in cases(args.data, *args.split) if case.source == args.source]
    results = on_all_cores(partial(evaluate, args=args), chosen)
    for name in results[0]["scores"]:
        ours, best = (
            np.mean([r.get(key, {}).get(name, np.nan) for r in results])
            for key in ("scores", "ceiling")
        )
        report(
            f"{name} (in brackets: the candidates chosen by the labels)",
            f"{ours:.3f} ({best:.3f})",
        )
    report("f1 of --model paper", np.mean([r["paper"] for r in results]))
    picture, axes = figure(1, (4.4, 4.2))
    axes.plot([0, 1], [0, 1], color="#bbbbbb")
    for name in [name for name in ("segment", "kind") if name in results[0]]:
        table = np.hstack([r[name] for r in results])
        report(f"calibration error of {name} marginals", calibration_error(*table))
        axes.plot(
            *reliability(*table)[:2],
            "o-",
            label={"segment": "is a vessel", "kind": "is an artery"}[name],
        )
    quick, whole = np.mean([r["cpu"] for r in results], axis=0)
    report("CPU seconds to the reconstruction", quick, "≤ 0.8")
    report(
        "CPU seconds with marginals",
        f"{whole:.2f} ({sum(r['converged'] for r in results)} converged)",
        "≤ 1.5",
    )
    by_image = [r["cpu"][1] for r in results]
    report("  by image (median, most)", f"{np.median(by_image):.1f}, {max(by_image):.1f}")
    if args.split == ["test"]:
        report("disc centres within half a radius", sum(r["disc"] <= 0.5 for r in results), "20")
        axes.set(xlabel="marginal", ylabel="share that is true, by length")
        axes.legend(frameon=False)
        picture.savefig(PICTURES / "reliability.png")
        runs = [[reconstruct(case.photograph, seed=seed) for seed in (0, 1)] for case in chosen[:5]]
        report_agreement("first five images", [[run.marginals for run in pair] for pair in runs])
        seconds = [run.snapshot.seconds["sampling"] for pair in runs for run in pair]
        report(
            "seconds of sampling (median, most)",
            f"{np.median(seconds):.1f}, {max(seconds):.1f}",
            "≤ 3",
        )


if __name__ == "__main__":
    main()
