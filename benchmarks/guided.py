"""Error against the number of answers, for three orders of questions, with a simulated reviewer."""

import argparse
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.common import PICTURES, figure, on_all_cores, report
from benchmarks.reviewer import SimulatedReviewer, actions_to_reach, queue_of
from training.datasets import cases

COUNTS = (0, 5, 10, 20, 30, 40, 60, 100, 160, 240, 1000)  # the last is "everything"


def overruled(states, edit):
    """Only the edges asked about change."""
    states = states.copy()
    for edge, aspect, value in edit.decisions:
        if aspect == "present":
            states[edge] = (states[edge] or 1) * value
        elif states[edge]:
            states[edge] = 1 + value
    return states


def curves(case):
    reviewer = SimulatedReviewer(case)
    queue, candidates = queue_of(reviewer.fresh(), 1024), reviewer.candidates
    questions = [queue[rank] for rank in range(len(queue))]
    replies = [reviewer.answer(question) for question in questions]
    local = np.abs(candidates.probability - 0.5)
    local = np.where(
        candidates.is_link, local, np.minimum(local, np.abs(candidates.artery_chance(None) - 0.5))
    )

    def in_turn(order):
        def answers(review):
            for start, stop in pairwise(COUNTS):
                if edits := [replies[k] for k in order[start:stop]]:
                    reviewer.give(review, edits)
                    yield from edits

        return answers

    orders = {
        "ours": lambda review: reviewer.follow_queue(review, 100),
        "local probability": in_turn(np.argsort([local[q.edges].min() for q in questions])),
        "random": in_turn(np.random.default_rng(0).permutation(len(questions))),
    }
    found = {}
    for name, answers in orders.items():
        review = reviewer.fresh()
        history = [(review.reconstruction.states,) * 2]
        for edit in answers(review):
            history.append((review.reconstruction.states, overruled(history[-1][1], edit)))
        counts = [count for count in COUNTS if name != "ours" or count <= 100]
        for solved in (True, False):
            found[name, solved] = [
                reviewer.error(history[min(n, len(history) - 1)][not solved]) for n in counts
            ]
    return found, len(questions)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", default="test")
    args = parser.parse_args()
    chosen = [case for case in cases(args.data, args.split) if case.source == "DRIVE"]
    results, totals = zip(*on_all_cores(curves, chosen), strict=True)
    mean = {key: np.mean([result[key] for result in results], axis=0) for key in results[0]}
    counts, ours = [*COUNTS[:-1], max(totals)], mean["ours", True]
    start, end = ours[0], min(errors.min() for errors in mean.values())
    report(
        f"error before, and after all ({np.mean(totals):.0f}) answers", f"{start:.4f}, {end:.4f}"
    )
    report(
        "share of that gain made by 20 answers",
        (start - ours[COUNTS.index(20)]) / (start - end),
        "≥ 0.5",
    )
    needed = {
        key: actions_to_reach(counts, errors, (start + end) / 2) for key, errors in mean.items()
    }
    picture, axes = figure(1, (7, 4.4))
    for k, ((name, solved), errors) in enumerate(mean.items()):
        label = name + ("" if solved else ", without re-solving")
        report(f"actions to half of the gain: {label}", needed[name, solved])
        axes.plot(
            counts[: len(errors)], errors, "-" if solved else ":", color=f"C{k // 2}", label=label
        )
    for rival, target in (("local probability", False), "≤ 0.5"), (("random", True), "≤ 0.2"):
        report(f"ours against {rival[0]}", needed["ours", True] / needed[rival], target)
    axes.set(xlabel="answers by a simulated reviewer", ylabel="error", xlim=(0, 240))
    picture.legend(frameon=False, fontsize=8, ncols=3, loc="outside lower center")
    if args.split == "test":
        picture.savefig(PICTURES / "guided.png")


if __name__ == "__main__":
    main()
