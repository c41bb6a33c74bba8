"""Train the network that finds vessels, their kinds, junctions and direction."""

import argparse
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import joblib
import numpy as np
import torch
from torch.nn import functional

from napari_vesselunc.imaging.contrast import disc_bearings, local_contrast
from training import augment, targets
from training.datasets import cases
from training.fitting import export, fit
from training.networks import STYLES, VesselNetwork
from training.targets import CENTRELINE, FLOW_COL, FLOW_ROW, VESSEL, Example

SHARE = {"DRIVE": 0.33, "HRF": 0.36, "CHASE_DB1": 0.07, "ORVS": 0.15, "ARIA": 0.05, "FIVES": 0.05}
# An undrawn line counts this much less against the network, as it grows sure of it.
FORGIVEN = {"ARIA": 0.8, "CHASE_DB1": 0.5, "FIVES": 0.3, "ORVS": 0.3}


def augmented(example: Example, side: int, rng: np.random.Generator) -> list[np.ndarray]:
    """The network's three inputs, then its targets and how much an undrawn line is forgiven."""
    size = np.array(example.pixels.shape[1::-1])
    margin = np.minimum(0.35 * side, size / 2)
    centre = rng.uniform(margin, size - margin)
    if example.disc is not None and rng.random() < 0.3:  # the main vessels matter most
        centre = (centre + example.disc[1::-1]) / 2
    zoom = np.exp(rng.normal(0.03, 0.14))
    matrix = augment.placement(centre, zoom, rng.uniform(0, 2 * np.pi), side, rng)

    def warp(image: np.ndarray, method: int = cv2.INTER_LINEAR) -> np.ndarray:
        return cv2.warpAffine(image, matrix, (side, side), flags=method) * np.float32(1 / 255)

    warped = warp(example.pixels, cv2.INTER_CUBIC)
    pixels, inside = warped[..., :3].copy(), warped[..., 3] > 0.98
    maps = np.dstack([warp(example.maps[..., k : k + 4].copy()) for k in (0, 4, 8)])
    flow = 2 * maps[..., [FLOW_COL, FLOW_ROW]] - 1
    maps[..., [FLOW_COL, FLOW_ROW]] = flow @ np.float32(matrix[:, :2].T / zoom)
    disc = None
    if example.disc is not None:
        middle = matrix @ np.r_[example.disc[1::-1], 1] + rng.normal(0, 5, 2)
        disc = np.r_[middle[::-1], example.disc[2] * zoom * np.exp(rng.normal(0, 0.1))]
    pixels = _other_eye(pixels, maps, rng)
    if rng.random() < 0.12:
        pixels, inside = augment.aperture(pixels, inside, rng.uniform(250, 450), rng)
    if inside[::4, ::4].mean() < 0.5:
        return augmented(example, side, rng)
    hidden = np.zeros((side, side), np.float32)
    if rng.random() < 0.09:
        pixels, hidden = augment.obscured(pixels, rng)
    if rng.random() < 0.8:
        pixels = augment.camera(pixels, inside, 1.7, rng)
    maps[..., targets.LINES_KNOWN :] *= (inside * np.clip(6 * (0.85 - hidden), 0.1, 1))[..., None]
    maps[..., :2] *= np.clip(8 * (1 - hidden), 0, 1)[..., None]
    half = cv2.resize(maps[..., 2:], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_LINEAR)
    gradable = np.clip(4 * (0.9 - hidden[8::16, 8::16]), 0, 1)
    return [
        local_contrast(pixels, inside),
        disc_bearings((side, side), disc if rng.random() < 0.9 else None),
        np.array(STYLES.index(example.source) if example.source in STYLES else 0),
        np.moveaxis(maps[..., [VESSEL, CENTRELINE, targets.LINES_KNOWN]], 2, 0),
        np.moveaxis(half, 2, 0),
        np.float32([gradable, inside[8::16, 8::16]]),
        np.float32(FORGIVEN.get(example.source, 0.15)),
    ]


def _other_eye(pixels: np.ndarray, maps: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if rng.random() < 0.2:  # in the young, wide veins have a central reflex too
        wide = np.clip(5 * (cv2.GaussianBlur(maps[..., VESSEL], (0, 0), 3) - 0.6), 0, 1)
        gleam = wide * maps[..., CENTRELINE] ** 3 * np.abs(1 + augment.cloud(len(maps), 8, rng) / 2)
        pixels = augment.tinted(pixels, gleam * rng.uniform(0.04, 0.2), [0.6, 1, 1])
    if rng.random() < 0.15:
        pixels = augment.choroid(pixels, rng)
    return augment.lesions(pixels, 1.0, rng) if rng.random() < 0.3 else pixels


def batches(
    examples: list[Example], side: int, size: int, rng: np.random.Generator
) -> Iterator[list[torch.Tensor]]:
    counts = Counter(example.source for example in examples)
    chance = np.array([SHARE[example.source] / counts[example.source] for example in examples])
    while True:
        chosen = rng.choice(len(examples), size, p=chance / chance.sum())
        parts = zip(*(augmented(examples[k], side, rng) for k in chosen), strict=True)
        yield [torch.from_numpy(np.ascontiguousarray(np.stack(part))) for part in parts]


def loss(network, contrast, bearings, style, full, half, coarse, forgiven) -> torch.Tensor:
    with torch.autocast("cpu", torch.bfloat16):
        outputs = network(contrast.contiguous(memory_format=torch.channels_last), bearings, style)
    lines, traits, gradable = (output.float() for output in outputs)
    surprise = partial(functional.binary_cross_entropy_with_logits, reduction="none")
    undrawn = 1 - functional.max_pool2d(full[:, 1:2], 5, 1, 2)
    weight = full[:, 2:] * (1 - forgiven[:, None, None, None] * undrawn * lines.detach().sigmoid())
    vessel, centreline = (surprise(lines, full[:, :2]) * weight).unbind(1)
    # A vessel is as whole as its faintest point: one gap costs a branch.
    gaps = functional.max_pool2d(centreline * (full[:, 1] > 0.9), 16)
    kind_known, junctions_known, flow_known = half[:, 7:8], half[:, 8:9], half[:, 9:]
    return torch.stack(
        [
            1.5 * vessel.mean(),
            3.0 * (centreline * (1 + 0.7 * full[:, 1])).mean(),
            0.06 * gaps.mean(),
            6.0 * (surprise(traits[:, :2], half[:, :2]) * kind_known).mean(),
            6.0 * (surprise(traits[:, 2:4], half[:, 2:4]) * junctions_known).mean(),
            1.0 * ((traits[:, 4:] - half[:, 4:6]) ** 2 * flow_known).mean(),
            0.15 * (surprise(gradable[:, 0], coarse[:, 0]) * coarse[:, 1]).mean(),
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path, help="the .onnx file; its checkpoint goes beside it")
    parser.add_argument("--steps", type=int, default=6000)
    parser.add_argument("--crop", type=int, default=288, help="a multiple of 32")
    parser.add_argument("--batch", type=int, default=4)
    parser.add_argument("--rate", type=float, default=1.0, help="scales the learning rates")
    parser.add_argument("--start", type=Path, help="an earlier stage's checkpoint")
    parser.add_argument("--all", action="store_true", help="train on the held-out images too")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    torch.manual_seed(0)
    prepared = joblib.Memory(args.out.parent / "examples", verbose=0).cache(targets.example)
    chosen = cases(args.data, "training", *["held-out"] * args.all)
    examples = [prepared(case) for case in chosen if case.vessels]
    network = VesselNetwork()
    if args.start:
        network.load_state_dict(torch.load(args.start, weights_only=True)[1])
    stream = partial(batches, examples, args.crop, args.batch)
    network = fit(network, loss, stream, args.steps, args.out.with_suffix(".pt"), args.rate)
    inputs = {"contrast": torch.zeros(1, 5, 256, 256), "bearings": torch.zeros(1, 4, 32, 32)}
    export(network, inputs, args.out)


if __name__ == "__main__":
    main()
