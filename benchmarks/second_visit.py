"""Answers that a simulated reviewer needs on a second visit, with the first one's review carried.

The second visit is the same photograph, warped, softened and made noisier, with its labels warped
alike. Real visits differ more. Each review goes on until the window's goal, the main trees, is
reached.
"""

import argparse
from dataclasses import replace
from itertools import chain
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.altered import rephotographed, resampled, smooth_warp
from benchmarks.common import SCRATCH, on_all_cores, report
from benchmarks.reviewer import SimulatedReviewer, actions_to_reach
from napari_vesselunc import carry
from napari_vesselunc.review.questions.agenda import MAIN_TREES
from training.datasets import cases

MOST_ANSWERS = 60
SCORES = ("error", "av_by_area", "main_right")


def second_visit(case):
    pixels, seed = case.pixels(), list(case.key.encode())
    warp = smooth_warp(pixels.shape[:2], seed)
    soft = cv2.GaussianBlur(pixels, (0, 0), max(pixels.shape) / 1000)
    pictures = {"photograph": rephotographed(soft, warp, seed, noise=2.5)}
    for name in "vessels", "av":
        labels = np.asarray(Image.open(getattr(case, name)).convert("RGB"))
        pictures[name] = resampled(labels, warp, cv2.INTER_LINEAR)
    paths = {name: SCRATCH / f"{case.key}-{name}.png" for name in pictures}
    for name, picture in pictures.items():
        Image.fromarray(picture).save(paths[name])
    return replace(case, **paths)


def curve(reviewer, review):
    """The answers until no question is left, and SCORES before any answer and after each."""
    steps = chain([None], reviewer.follow(review, MOST_ANSWERS, MAIN_TREES))
    scores = [
        [found[name] for name in SCORES] for _ in steps for found in [reviewer.scores(review)]
    ]
    return len(scores) - 1, np.pad(scores, ((0, MOST_ANSWERS + 1 - len(scores)), (0, 0)), "edge")


def curves(case):
    first, second = SimulatedReviewer(case), SimulatedReviewer(second_visit(case))
    corrected, carried = first.fresh(), second.fresh()
    list(first.follow(corrected, MOST_ANSWERS, MAIN_TREES))
    carry(corrected, carried)
    return curve(second, second.fresh()), curve(second, carried)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tuning", action="store_true", help="on held-out training photographs")
    args = parser.parse_args()
    split = "held-out" if args.tuning else "test"
    chosen = [case for case in cases(args.data, split) if case.source == "DRIVE"]
    (asked, scratch), (still_asked, carried) = (
        [np.mean(part, axis=0) for part in zip(*way, strict=True)]
        for way in zip(*on_all_cores(curves, chosen), strict=True)
    )
    text = f"{still_asked:.1f}, {asked:.1f}"
    report(f"answers until the goal, carried and from scratch ({len(chosen)} eyes)", text, "≤ 1:4")
    for name, scores in ("from scratch", scratch), ("carried", carried):
        report(f"{name}: {', '.join(SCORES)} at first", scores[0].round(3))
        report(f"{name}: at the goal", scores[-1].round(3))
    needed = actions_to_reach(range(MOST_ANSWERS + 1), carried[:, 0], scratch[-1, 0])
    report("answers, carried, to the error that is left from scratch", needed, f"≤ {asked / 4:.1f}")


if __name__ == "__main__":
    main()
