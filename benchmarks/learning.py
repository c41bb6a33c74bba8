"""Learn from ten simulated reviews of HRF, which the shipped network has seen."""

import argparse
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import SCRATCH, on_all_cores, report, timed
from benchmarks.reviewer import SimulatedReviewer, actions_to_reach
from napari_vesselunc import save_review
from napari_vesselunc.io.costs_file import read_costs
from napari_vesselunc.learn.reviews import learn_from_reviews
from napari_vesselunc.settings import WEIGHTS, Settings
from training.datasets import cases

COUNTS = (0, 5, 10, 15, 20)


def review_one(case, weights, folder):
    reviewer = SimulatedReviewer(case, weights=weights)
    review = reviewer.fresh()
    list(reviewer.follow(review, 20))
    save_review(review, folder / f"{case.name}.vesselunc")


def curves(case, weights, learnt):
    reviewer, found = SimulatedReviewer(case, weights=weights), []
    for costs in (None, learnt):
        review = reviewer.fresh(costs)
        history = [reviewer.scores(review)["error"]]
        history += [reviewer.scores(review)["error"] for _ in reviewer.follow(review, COUNTS[-1])]
        found.append([history[min(count, len(history) - 1)] for count in COUNTS])
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--weights", type=Path, default=WEIGHTS)
    parser.add_argument("--keep", type=Path, default=SCRATCH, help="a folder for the reviews")
    args = parser.parse_args()
    images = [case for case in cases(args.data, "training", "held-out") if case.source == "HRF"]
    on_all_cores(partial(review_one, weights=args.weights, folder=args.keep), images[:10])
    model = SCRATCH / "model.json"
    outcome, seconds = timed(
        lambda: learn_from_reviews([args.keep], model, Settings(weights=args.weights))
    )
    print(outcome)
    report("seconds to learn", seconds, "≤ 120")
    if outcome.accepted:
        results = on_all_cores(
            partial(curves, weights=args.weights, learnt=read_costs(model)), images[-10:]
        )
        before, after = np.mean(results, axis=0)
        print(f"error at {COUNTS} answers: {before.round(4)} before, {after.round(4)} after")
        saved = 1 - actions_to_reach(COUNTS, after, before[-1]) / COUNTS[-1]
        report(
            "fewer actions to reach the error of 20 answers, on 10 unseen images", saved, "≥ 0.25"
        )


if __name__ == "__main__":
    main()
