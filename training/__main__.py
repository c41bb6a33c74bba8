"""Retrain everything that ships: the networks, the classifiers and costs, and the intervals.

After an interruption, the same command goes on from the checkpoints.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from napari_vesselunc.settings import WEIGHTS

SECOND = "--all", "--steps", 2400, "--crop", 416, "--batch", 2, "--rate", 0.6


def run(step: str, *arguments: object) -> None:
    subprocess.run([sys.executable, "-m", f"training.{step}", *map(str, arguments)], check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m training", description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="for checkpoints")
    args = parser.parse_args()
    data, runs = args.data, args.runs
    first, second = runs / "first.onnx", runs / "second.onnx"
    run("landmark_network", data, runs)
    run("vessel_network", data, first, "--steps", 6000)
    run("vessel_network", data, second, "--start", first.with_suffix(".pt"), *SECOND)
    run("widths", data, WEIGHTS)
    shutil.copy(runs / "landmarks.onnx", WEIGHTS)
    shutil.copy(second, WEIGHTS / "vessels.onnx")
    run("costs", data, WEIGHTS, first)
    run("intervals", data)
