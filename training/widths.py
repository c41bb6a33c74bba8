"""Train the width estimator on rendered vessels, laid over cross-sections of real fundus."""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import nn

from napari_vesselunc.graph.polylines import Polylines
from napari_vesselunc.imaging.field import DISC_RADIUS, field_outline
from napari_vesselunc.imaging.weights import standardised
from napari_vesselunc.imaging.widths import OFFSETS, averaged, cross_sections, features
from training.datasets import DISC_RADII, Case, cases

FINE = np.arange(-128, 128) / 4  # frame pixels
COUNT, STEPS = 600_000, 14_000


def grounds(case: Case, rng: np.random.Generator) -> np.ndarray:
    """Sections at random places, with their noise and lesions, but no vessel down the middle."""
    pixels, scale = case.pixels(), DISC_RADII[case.source] / DISC_RADIUS
    outline = field_outline(pixels)
    starts = outline.mean(axis=0) + np.ptp(outline, axis=0) * rng.uniform(-0.32, 0.32, (900, 2))
    angles = rng.uniform(0, 2 * np.pi, len(starts))
    steps = scale * np.column_stack([np.sin(angles), np.cos(angles)])
    lines = Polylines.of(starts[:, None] + np.arange(15)[:, None] * steps[:, None])
    sections = averaged(cross_sections(pixels, lines, scale), lines, lines.first[:-1] + 7)
    sections -= np.median(sections, axis=1, keepdims=True)
    roughness = sections[:, np.abs(OFFSETS) < 5].std(axis=1)
    return sections[roughness < np.quantile(roughness, 0.85)]


def cylinders(centre: np.ndarray, width: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The share of light that each takes, as (n, FINE), up to 1."""
    count, position = len(width), 2 * (FINE - centre[:, None]) / width[:, None]
    step = 0.25 / width[:, None]
    # Two samples to a step, since a cylinder's edge is steep.
    chord = sum(np.sqrt(np.maximum(1 - (position + s * step) ** 2, 0)) for s in (-0.5, 0.5)) / 2
    opacity = rng.uniform(0.05, 0.9, (count, 1)) ** 2
    taken = (1 - np.exp(-opacity * chord)) / (1 - np.exp(-opacity))
    reflex = rng.uniform(0, 0.8, (count, 1)) * (rng.random((count, 1)) < 0.4)
    reflex *= np.clip(width / 8, 0, 1)[:, None]
    middle, spread = rng.normal(0, 0.08, (count, 1)), rng.uniform(0.1, 0.3, (count, 1))
    return taken * (1 - reflex * np.exp(-0.5 * ((position - middle) / spread) ** 2))


def rendered(ground: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Features, and the logs of the width and the blur."""
    count = len(ground)

    def log_uniform(low: float, high: float) -> np.ndarray:
        return np.exp(rng.uniform(np.log(low), np.log(high), count))

    width = np.where(rng.random(count) < 0.45, log_uniform(1.2, 20), rng.uniform(3, 14, count))
    paleness, blur = log_uniform(0.25, 1.5), log_uniform(0.3, 2.8)

    def light(centre: np.ndarray, width: np.ndarray) -> np.ndarray:
        depth = np.minimum(0.5 * (1 - np.exp(-width / 7)) * paleness * log_uniform(0.7, 1.3), 0.8)
        return 1 - depth[:, None] * cylinders(centre, width, rng)

    centre, other = rng.normal(0, 0.35 + 0.05 * width), log_uniform(2, 16)
    beside = centre + rng.choice([-1, 1], count) * ((width + other) / 2 + rng.uniform(0, 12, count))
    seen = light(centre, width) * light(np.where(rng.random(count) < 0.25, beside, 1e3), other)
    # A lens spreads light into a halo, and a camera may sharpen.
    frequency = 2 * np.pi * np.fft.rfftfreq(len(FINE), 0.25)
    halo = rng.uniform(-0.4, 0.35, (count, 1)) * (rng.random((count, 1)) < 0.5)
    transfer = np.exp(-0.5 * (blur[:, None] * frequency) ** 2)
    transfer *= 1 - halo + halo * np.exp(-0.5 * (log_uniform(1.2, 6)[:, None] * frequency) ** 2)
    seen = np.fft.irfft(np.fft.rfft(seen) * transfer)[:, np.searchsorted(FINE, OFFSETS)]
    noise = ground * (paleness * log_uniform(0.2, 1.6))[:, None]
    sections = np.float32((np.log(np.maximum(seen, 0.02)) + noise) * log_uniform(0.6, 1.4)[:, None])
    hint = np.where(rng.random(count) < 0.7, np.log(blur) + rng.normal(0, 0.2, count), np.nan)
    return features(sections, hint), np.float32(np.log([width, blur]).T)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("weights", type=Path, help="the folder for widths.npz")
    args, rng = parser.parse_args(), np.random.default_rng(0)
    ground = np.vstack([grounds(case, rng) for case in cases(args.data, "training")[::14]])
    parts = [rendered(rng.choice(ground, 10_000), rng) for _ in range(COUNT // 10_000)]
    inputs, truth = (np.vstack(part) for part in zip(*parts, strict=True))
    centre, spread = inputs.mean(axis=0), 2 * inputs.std(axis=0)
    inputs, truth = torch.from_numpy(standardised(inputs, centre, spread)), torch.from_numpy(truth)

    torch.manual_seed(0)
    layers = [nn.Linear(inputs.shape[1], 192), nn.Linear(192, 128), nn.Linear(128, 3)]
    network = nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])
    optimiser = torch.optim.AdamW(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=STEPS)
    for _ in range(STEPS):
        batch = torch.randint(len(inputs), (1024,))
        width, error, blur = network(inputs[batch]).T
        # A Laplace likelihood, by its standard deviation: a neighbour now and then misleads badly.
        misfit = 2**0.5 * (width - truth[batch, 0]).abs() / error.exp() + error
        optimiser.zero_grad()
        (misfit + 2 * (blur - truth[batch, 1]).abs()).mean().backward()
        optimiser.step()
        schedule.step()
    arrays = {"width.centre": centre, "width.spread": spread}
    for k, layer in enumerate(layers):
        arrays[f"width.weights{k}"] = layer.weight.detach().numpy().T[None]
        arrays[f"width.bias{k}"] = layer.bias.detach().numpy()[None, None]
    np.savez_compressed(args.weights / "widths.npz", **arrays)
    width, error, _ = network(inputs[:50_000]).detach().T
    miss, true = width - truth[:50_000, 0], truth[:50_000, 0].exp()
    for low, high in (1, 3), (3, 5), (5, 8), (8, 20):
        some = (true > low) & (true <= high)
        print(f"{low} to {high} px: bias {miss[some].mean():+.3f}, scatter {miss[some].std():.3f}")


if __name__ == "__main__":
    main()
