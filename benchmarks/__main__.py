"""Run the benchmarks, and print each figure beside its target."""

import argparse
import subprocess
import sys

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("data", help="the data folder; see docs/model-card.md")
    parser.add_argument("cases", help="a folder of candidate graphs, with expected.json")
    args = parser.parse_args()
    runs = [
        ["solvers", args.cases],
        ["speed", args.data, args.cases],
        ["launch"],
        ["endurance", args.data],
    ]
    runs += [[name, args.data] for name in ("accuracy", "landmarks", "guided", "edits", "cohort")]
    runs += [
        [name, args.data]
        for name in ("repeats", "invariance", "drawn", "tortuosity", "measurements")
    ]
    runs += [[name, args.data] for name in ("follow", "second_visit", "learning", "window")]
    for name, *arguments in runs:
        print(f"\n== {name}", flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments], check=True)
