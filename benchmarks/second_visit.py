"""Answers that a simulated reviewer needs on a second visit, with the first one's review carried.

The second visit is the same photograph, warped, softened and made noisier, with its labels warped
alike. Real visits differ more.
"""

import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.altered import rephotographed, resampled, smooth_warp
from benchmarks.common import SCRATCH, on_all_cores, report
from benchmarks.reviewer import SimulatedReviewer, actions_to_reach
from napari_vesselunc import carry
from training.datasets import cases

ANSWERS = 30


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
    """The error before any answer, and after each."""
    errors = [reviewer.error(review.reconstruction.states)]
    errors += [
        reviewer.error(review.reconstruction.states) for _ in reviewer.follow_queue(review, ANSWERS)
    ]
    return np.pad(errors, (0, ANSWERS + 1), "edge")[: ANSWERS + 1]


def curves(case):
    first, second = SimulatedReviewer(case), SimulatedReviewer(second_visit(case))
    corrected, carried = first.fresh(), second.fresh()
    list(first.follow_queue(corrected, ANSWERS))
    carry(corrected, carried)
    return curve(second, second.fresh()), curve(second, carried)


def main(data):
    chosen = [case for case in cases(data, "test") if case.source == "DRIVE"][::2]
    scratch, carried = np.mean(on_all_cores(curves, chosen), axis=0)
    for name, errors in ("from scratch", scratch), ("carried", carried):
        report(
            f"error {name}, before and after {ANSWERS} answers",
            f"{errors[0]:.4f}, {errors[-1]:.4f}",
        )
    needed = [
        actions_to_reach(range(ANSWERS + 1), errors, scratch[-1]) for errors in (carried, scratch)
    ]
    report(
        f"answers to that error, carried and from scratch ({len(chosen)} eyes)",
        "{:.1f}, {:.1f}".format(*needed),
        "≤ a quarter",
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
