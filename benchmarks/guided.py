"""What answers gain, with a simulated reviewer who answers from the expert labels."""

import argparse
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import PICTURES, figure, on_all_cores, report
from benchmarks.reviewer import SimulatedReviewer, actions_to_reach
from napari_vesselunc.review.questions.agenda import GOALS
from training.datasets import cases

COUNTS = (0, 2, 5, 10, 15, 20, 30, 45, 70, 120)  # no photograph has more questions
SCORES = ("av_by_area", "main_right", "main_rooted", "error")


def curve(case, fallible):
    """Give (COUNTS, SCORES), the answers until the end, and the vessels shown by the first ten."""
    reviewer = SimulatedReviewer(case, fallible)
    review, found, given = reviewer.fresh(), [], 0
    for count in COUNTS:
        given += len(list(reviewer.follow(review, count - given)))
        scores = reviewer.scores(review)
        found.append([scores[name] for name in SCORES])
    return found, given, sum(reviewer.vessels_shown[:10])


def lengths_of_goals(case):
    reviewer = SimulatedReviewer(case)
    return [len(list(reviewer.follow(reviewer.fresh(), COUNTS[-1], goal))) for goal in GOALS[:2]]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sources", nargs="+", default=["LES-AV", "DRIVE"])
    args = parser.parse_args()
    picture, axes = figure(2, (9, 3.6))
    for colour, source in enumerate(args.sources):
        split = "test" if source == "DRIVE" else "validation"
        chosen = [case for case in cases(args.data, split) if case.source == source]
        lengths = np.mean(on_all_cores(lengths_of_goals, chosen), axis=0).round(1)
        report(f"{source}: answers to reach {' and '.join(GOALS[:2])}", lengths)
        for fallible in (False, True):
            name = f"{source}, {'fallible' if fallible else 'exact'}"
            results = on_all_cores(partial(curve, fallible=fallible), chosen)
            scores, given, shown = (np.mean(part, axis=0) for part in zip(*results, strict=True))
            before, after = scores[0], scores[COUNTS.index(10)]
            report(f"{name}: {', '.join(SCORES)} at first", before.round(3))
            report(f"{name}: after 10 answers, on {shown:.0f} vessels", after.round(3))
            report(f"{name}: after all {given:.0f}", scores[-1].round(3))
            report(f"{name}: error by area that 10 remove", 1 - (1 - after[0]) / (1 - before[0]))
            half = (before[3] + scores[:, 3].min()) / 2
            report(
                f"{name}: answers to half the gain", actions_to_reach(COUNTS, scores[:, 3], half)
            )
            for plot, errors in zip(axes, (1 - scores[:, 0], scores[:, 3]), strict=True):
                plot.plot(COUNTS, errors, ":" if fallible else "-", color=f"C{colour}", label=name)
    for plot, label in zip(
        axes, ("area of the wrong kind", "error of the whole tree"), strict=True
    ):
        plot.set(xlabel="answers by a simulated reviewer", ylabel=label, xlim=(0, 45), ylim=0)
    axes[0].legend(frameon=False)
    picture.savefig(PICTURES / "guided.png")


if __name__ == "__main__":
    main()
