"""Vessels of known diameter, drawn into photographs and measured through the whole product.

The drawing shares no code with the width estimator's training.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial import KDTree

from benchmarks.common import on_all_cores, report
from napari_vesselunc import reconstruct
from training.datasets import cases

LOOKS = {"sharp": (0.5, 1.0), "soft and pale": (1.6, 0.55)}  # blur in frame pixels, and contrast


def errors(case):
    """By look: the log of measured over true diameter for each vessel, NaN if it was not found."""
    pixels, rng = case.pixels(), np.random.default_rng(list(case.key.encode()))
    plain = reconstruct(pixels, sampler="none", gap=1, workers=1)
    scale, paths = plain.candidates.scale, plain.candidates.paths
    taken, lines = paths.taking(plain.reconstruction.selected).points, []
    lit = cv2.erode((pixels[..., 0] > 30).astype(np.uint8), np.ones((int(40 * scale),) * 2))
    for _ in range(4000):  # gentle arcs, clear of the real vessels
        angles = rng.uniform(0, 7) + np.linspace(0, rng.normal(0, 0.4), 900)
        line = (
            rng.uniform(0, pixels.shape[:2])
            + 0.1 * scale * np.cumsum([np.sin(angles), np.cos(angles)], 1).T
        )
        inside = (
            (line > 0).all()
            and (line < pixels.shape[:2]).all()
            and lit[tuple(line.astype(int).T)].all()
        )
        if (
            inside
            and len(lines) < 6
            and np.mean(KDTree(taken).query(line[::30])[0] < 12 * scale) < 0.1
        ):
            lines.append((line, rng.uniform(4.5, 12) * scale))
            taken = np.vstack([taken, line[::10]])
    depth = np.zeros(pixels.shape[:2], np.float32)
    for line, width in lines:
        low, high = (
            np.maximum(line.min(axis=0) - width, 0).astype(int),
            np.minimum(line.max(axis=0) + width, depth.shape).astype(int),
        )
        grid = (
            np.moveaxis(np.mgrid[low[0] : high[0] : 1 / 3, low[1] : high[1] : 1 / 3], 0, 2) - 1 / 3
        )
        chord = np.sqrt(
            np.maximum(
                width**2 - 4 * KDTree(line).query(grid, distance_upper_bound=width)[0] ** 2, 0
            )
        )
        depth[low[0] : high[0], low[1] : high[1]] += cv2.resize(
            chord, (high - low)[::-1].tolist(), interpolation=cv2.INTER_AREA
        )
    found = []
    for blur, contrast in LOOKS.values():
        light = np.exp(-depth[..., None] / scale * contrast * np.float32([0.015, 0.045, 0.03]))
        drawn = (pixels * cv2.GaussianBlur(light, (0, 0), blur * scale)).round().astype(np.uint8)
        candidates = reconstruct(drawn, sampler="none", gap=1, workers=1).candidates
        found.append([])
        for line, width in lines:
            on_it = KDTree(line[150:-150]).query(candidates.paths.points)[0] < 1.5 * scale
            widths = candidates.anatomy.widths[on_it, 0]
            found[-1].append(
                np.log(np.nanmedian(widths) / width) if np.isfinite(widths).sum() > 10 else np.nan
            )
    return found


def main(data):
    chosen = [c for c in cases(data, "validation") if c.source in ("LES-AV", "RIDB")][:21:2]
    for look, found in zip(LOOKS, np.hstack(on_all_cores(errors, chosen)), strict=True):
        text = f"{np.nanmean(found):+.1%}, {np.nanstd(found):.1%}"
        report(
            f"{look}: bias, scatter of {np.isfinite(found).sum()} in {len(found)}",
            text,
            "≤ 4%, ≤ 5%",
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
