"""Seeded random gestures on real photographs: does anything large change that was not lit up?"""

import argparse
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import on_all_cores, report
from napari_vesselunc import InputError, reconstruct
from napari_vesselunc.review.conflicts import ConflictError
from tests.actions import pointed_action, unshown_change
from training.datasets import cases

_PROVEN_EVERY = 10


def edit_at_random(case, count):
    """Count the gestures by outcome. The proof that follows some must change nothing either."""
    review, outcomes = reconstruct(case.photograph, sampler="none", workers=1), Counter()
    rng = np.random.default_rng(len(review.candidates))
    for step in range(count):
        before = review.snapshot
        try:
            edit, shown = pointed_action(before, rng)
            review.apply(edit)
        except InputError as error:
            outcomes[
                "contradicted an earlier one" if isinstance(error, ConflictError) else "refused"
            ] += 1
            continue
        if step % _PROVEN_EVERY == 0:
            review.snapshot = review.snapshot.with_solution(review.snapshot.proof(review.cuts))
        is_unshown = unshown_change(before, review.snapshot, shown)
        outcomes[f"changed something unshown: {edit.action}" if is_unshown else "as shown"] += 1
    return outcomes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--count", type=int, default=150, help="for each photograph")
    args = parser.parse_args()
    chosen = [c for c in cases(args.data, "validation", "test") if c.source in ("LES-AV", "DRIVE")]
    outcomes = sum(on_all_cores(partial(edit_at_random, count=args.count), chosen), Counter())
    for outcome, count in outcomes.most_common():
        report(f"gestures on {len(chosen)} photographs: {outcome}", count)


if __name__ == "__main__":
    main()
