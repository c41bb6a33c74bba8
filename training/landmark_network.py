"""Train the network that finds the disc, the fovea and the eye's scale."""

import argparse
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from joblib import Memory
from torch.nn import functional

from napari_vesselunc.imaging.contrast import overview
from napari_vesselunc.imaging.field import field_outline, framed
from napari_vesselunc.imaging.landmarks import CLOSE_RADIUS
from napari_vesselunc.imaging.masks import in_frame
from training import augment
from training.datasets import DISC_RADII, Case, cases
from training.fitting import export, fit
from training.networks import LandmarkNetwork

SIDE, BATCH = 224, 8
UNKNOWN = np.full(2, np.nan)


@dataclass
class Example:
    group: str
    pixels: np.ndarray  # rows, columns, and RGB with the field, as bytes
    disc_mask: np.ndarray | None
    points: np.ndarray  # the disc's centre and the fovea as (x, y), NaN where unlabelled


def example(case: Case) -> Example:
    photograph = case.pixels()
    frame = framed(photograph, field_outline(photograph), DISC_RADII[case.source] / CLOSE_RADIUS)
    points = np.array([case.disc or UNKNOWN, case.fovea or UNKNOWN])
    mask = None
    if case.disc_mask:
        votes = cv2.imread(str(case.disc_mask)).max(axis=2)
        disc = votes > 0.6 * votes.max()
        points[0], mask = np.argwhere(disc).mean(axis=0), in_frame(disc, frame)
    pixels = (np.dstack([frame.pixels, frame.inside]) * 255).round().astype(np.uint8)
    group = case.source + " disc" * (mask is not None)
    return Example(group, pixels, mask, frame.from_photograph(points)[:, ::-1])


SHARE = {"IDRiD": 0.36, "IDRiD disc": 0.13, "Drishti-GS disc": 0.14, "DRIVE disc": 0.08}
SHARE |= {"HRF": 0.07, "CHASE_DB1": 0.07, "Mexico": 0.07, "ARIA": 0.03, "ORVS": 0.03, "FIVES": 0.02}


def augmented(example: Example, rng: np.random.Generator) -> list[np.ndarray]:
    """Input; targets for the disc and the two points; scale and retina; which are labelled."""
    size = np.array(example.pixels.shape[1::-1])
    zoom, centre = (
        SIDE / size.max() * np.exp(rng.normal(0.05, 0.14)),
        size * rng.normal(0.5, 0.04, 2),
    )
    if example.disc_mask is not None and rng.random() < 0.55:
        zoom, centre = np.exp(rng.normal(0, 0.12)), example.points[0] + rng.normal(0, 8, 2)
    elif rng.random() < 0.3:  # a narrower field, or a crop
        zoom, centre = zoom * np.exp(rng.uniform(0.2, 0.8)), size * rng.uniform(0.3, 0.7, 2)
    turn = rng.uniform(0, 2 * np.pi) if rng.random() < 0.25 else rng.normal(0, 0.15)
    matrix = augment.placement(centre, zoom, turn, SIDE, rng)
    smooth = cv2.GaussianBlur(example.pixels, (0, 0), 0.35 / zoom) if zoom < 0.8 else example.pixels
    warped = cv2.warpAffine(smooth, matrix, (SIDE, SIDE)).astype(np.float32) / 255
    pixels, inside = warped[..., :3].copy(), warped[..., 3] > 0.98
    disc = np.zeros((SIDE, SIDE), np.float32)
    if example.disc_mask is not None:
        disc = cv2.warpAffine(example.disc_mask, matrix, (SIDE, SIDE))
    points, radius = example.points @ matrix[:, :2].T + matrix[:, 2], zoom * CLOSE_RADIUS
    known = np.r_[example.disc_mask is not None, np.isfinite(points[:, 0]), 1]
    is_retina = rng.random() > 0.06
    if not is_retina:
        pixels, disc, known = augment.not_a_retina(SIDE, rng), 0 * disc, np.r_[1, 1, 1, 0]
        points, inside = np.full((2, 2), -1e3), inside | (rng.random() < 0.7)
    if rng.random() < 0.3:
        pixels = augment.lesions(pixels, 1 - disc, rng)
    grid = np.moveaxis(np.indices((SIDE, SIDE))[::-1], 0, 2)
    if known[1] and rng.random() < 0.08:  # a scanning laser shows the disc dark, in grey
        shade = np.clip(3 - 2.5 * np.linalg.norm(grid - points[0], axis=2) / radius, 0, 1)
        pixels = augment.tinted(pixels[..., [1, 1, 1]], shade.astype(np.float32), [-0.7] * 3)
    if rng.random() < 0.15:
        pixels, inside = augment.aperture(pixels, inside, SIDE * rng.uniform(0.4, 0.55), rng)
    if inside[::4, ::4].mean() < 0.2:
        return augmented(example, rng)
    if rng.random() < 0.8:
        pixels = augment.camera(pixels, inside, radius / 12, rng)
    squares = ((grid[::4, ::4, None] + 1.5 - np.nan_to_num(points)) ** 2).sum(axis=3)
    bumps = np.exp(-0.5 * squares / max(radius / 6, 2.5) ** 2) * inside[::4, ::4, None]
    places = [cv2.resize(disc, bumps.shape[:2], interpolation=cv2.INTER_AREA)]
    places += list(np.moveaxis(bumps / np.maximum(bumps.sum(axis=(0, 1)), 1), 2, 0))
    parts = [overview(pixels, inside), places, [np.log(radius / 16), is_retina], known]
    return [np.asarray(part, np.float32) for part in parts]


def batches(examples: list[Example], rng: np.random.Generator) -> Iterator[list[torch.Tensor]]:
    counts = Counter(example.group for example in examples)
    chance = np.array([SHARE[example.group] / counts[example.group] for example in examples])
    while True:
        chosen = rng.choice(len(examples), BATCH, p=chance / chance.sum())
        parts = zip(*(augmented(examples[k], rng) for k in chosen), strict=True)
        yield [torch.from_numpy(np.stack(part)) for part in parts]


def loss(network, image, places, whole, known) -> torch.Tensor:
    with torch.autocast("cpu", torch.bfloat16):
        outputs = network(image.contiguous(memory_format=torch.channels_last))
    said, said_whole = (output.float() for output in outputs)
    disc = functional.binary_cross_entropy_with_logits(said[:, 0], places[:, 0], reduction="none")
    # Each point is in one cell, or in the extra one that stands for "not in view".
    chance = functional.pad(said[:, 1:].flatten(2), (0, 1)).log_softmax(2)
    truth = places[:, 1:].flatten(2)
    truth = torch.cat([truth, (1 - truth.sum(2, keepdim=True)).clamp(0)], 2)
    points = (torch.xlogy(truth, truth) - truth * chance).sum(2) * known[:, 1:3]
    field = functional.avg_pool2d(image[:, -1:], 32)
    scale, retina = ((said_whole * field).sum((2, 3)) / field.sum((2, 3))).T
    terms = [
        25 * disc.mean((1, 2)) * known[:, 0],
        *(0.3 * points.T),
        2 * functional.smooth_l1_loss(scale, whole[:, 0], reduction="none", beta=0.1) * known[:, 3],
        0.5 * functional.binary_cross_entropy_with_logits(retina, whole[:, 1], reduction="none"),
    ]
    return torch.stack(terms).mean(1)


def without_repeats(examples: list[Example], tests: list[Example]) -> list[Example]:
    """Leave out photographs that are also in the test split under another name."""

    def thumbnails(some: list[Example]) -> np.ndarray:
        small = [cv2.resize(e.pixels, (24, 24), interpolation=cv2.INTER_AREA) for e in some]
        return np.float32(small).reshape(len(some), -1)

    known = thumbnails(tests)
    gaps = [np.abs(known - one).mean(axis=1).min() for one in thumbnails(examples)]
    return [example for example, gap in zip(examples, gaps, strict=True) if gap > 1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("runs", type=Path, help="for the checkpoint and landmarks.onnx")
    parser.add_argument("--steps", type=int, default=4000)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    torch.manual_seed(0)
    prepared = Memory(args.runs / "examples", verbose=0).cache(example)
    examples = without_repeats(
        [prepared(case) for case in cases(args.data, "training", "held-out")],
        [prepared(case) for case in cases(args.data, "test") if case.source == "IDRiD"],
    )
    checkpoint = args.runs / "landmarks.pt"
    network = fit(
        LandmarkNetwork(), loss, lambda rng: batches(examples, rng), args.steps, checkpoint
    )
    export(network, {"overview": torch.zeros(1, 5, 256, 256)}, args.runs / "landmarks.onnx")


if __name__ == "__main__":
    main()
