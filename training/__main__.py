"""Retrain everything that ships: the networks, the classifiers and costs, and the intervals.

After an interruption, the same command goes on from the checkpoints.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from napari_vesselunc.settings import WEIGHTS

TEACHERS = {"close": ("--crop", 384, "--batch", 10), "wide": ("--batch", 10)}
TEACHER_STEPS, STUDENT_STEPS = (2000, 2500), (5000, 12000)  # in the first and the second round


def run(step: str, *arguments: object) -> None:
    subprocess.run([sys.executable, "-m", f"training.{step}", *map(str, arguments)], check=True)


def train(runs: Path, encoder: str, turn: int, steps: int, *arguments: object) -> Path:
    """Train one network. Its second round goes on from its first."""
    start = ("--start", runs / f"{encoder}-1.pt", "--rate", 0.8) * (turn == 2)
    out = runs / f"{encoder}-{turn}.pt"
    run("vessel_network", out, *arguments, "--encoder", encoder, "--steps", steps, *start)
    return out


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m training", description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="for checkpoints")
    args = parser.parse_args()
    data, runs, examples = args.data, args.runs, args.runs / "framed"
    run("landmark_network", data, runs)
    shutil.copy(runs / "landmarks.onnx", WEIGHTS)
    run("examples", data, runs / "landmarks.onnx", examples)
    seen, held_out, labels = [examples / "kinds", examples / "vessels"], [examples / "held-out"], []
    for turn, steps, student_steps in zip((1, 2), TEACHER_STEPS, STUDENT_STEPS, strict=True):
        teachers = [
            train(runs, name, turn, steps, *seen, *held_out, *labels, *sizes)
            for name, sizes in TEACHERS.items()
        ]
        labels = [runs / f"model-labelled-{turn}"]
        run("self_labels", examples, WEIGHTS, *labels, *teachers)
        train(runs, "shipped", turn, student_steps, *seen, *held_out * (turn == 2), *labels)
    shutil.copy(runs / "shipped-2.onnx", WEIGHTS / "vessels.onnx")
    run("widths", data, WEIGHTS)
    run("costs", data, WEIGHTS, runs / "shipped-1.onnx")
    run("intervals", data)
