"""Prepare the vessel network's examples, in a folder for each sort of label.

`kinds` and `held-out` have experts' arteries and veins, `vessels` has masks, `none` has nothing.
"""

import argparse
from pathlib import Path

import joblib

from training.datasets import cases
from training.targets import example


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("landmarks", type=Path, help="the landmark network")
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    chosen = cases(args.data, "training", "held-out")
    plentiful = [case for case in chosen if case.source in ("IDRiD", "Mexico")]
    for case in [case for case in chosen if case not in plentiful] + plentiful[::2]:
        labels = "kinds" if case.av else "vessels" if case.vessels else "none"
        path = args.out / (labels if case.split == "training" else case.split) / case.key
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            joblib.dump(example(case, args.landmarks), path)


if __name__ == "__main__":
    main()
