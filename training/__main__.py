"""Retrain everything that ships: the network, the classifiers and costs, and the intervals."""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from napari_vesselunc.settings import WEIGHTS


def run(step: str, *arguments: object) -> None:
    subprocess.run([sys.executable, "-m", f"training.{step}", *map(str, arguments)], check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m training", description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="for checkpoints")
    args = parser.parse_args()
    # The first stage never sees HRF, and so also serves to estimate how other cameras fare.
    first, second = args.runs / "without-hrf/network.onnx", args.runs / "network.onnx"
    run("network", args.data, first, "--without", "HRF", "--steps", 4500)
    run("costs", args.data, first.parent, "--without", "HRF")
    run(
        "network",
        args.data,
        second,
        "--start",
        first.with_suffix(".pt"),
        "--steps",
        15000,
        "--seed",
        1,
    )
    shutil.copy(second, WEIGHTS)
    run("costs", args.data, WEIGHTS)
    run("intervals", args.data)
