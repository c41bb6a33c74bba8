"""The disc and the fovea on photographs kept out of training.

This calls the landmark network as the product does, and bypasses the rest.
"""

import sys
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import on_all_cores, report
from napari_vesselunc.imaging.field import field_outline
from napari_vesselunc.imaging.landmarks import find_landmarks
from napari_vesselunc.settings import WEIGHTS
from training.datasets import DISC_RADII, cases


def errors(case):
    """Of the disc's centre and the fovea, in usual radii; and of the radius, as a share."""
    pixels = case.pixels()
    found = find_landmarks(pixels, field_outline(pixels), WEIGHTS / "landmarks.onnx")
    disc, radius = case.disc, np.nan
    if case.disc_mask:
        votes = cv2.imread(str(case.disc_mask)).max(axis=2)
        inside = np.argwhere(votes > 0.6 * votes.max())
        disc, radius = inside.mean(axis=0), np.sqrt(len(inside) / np.pi)
    gaps = [
        np.nan if true is None else np.linalg.norm(np.subtract(said[:2], true)) if said else np.inf
        for said, true in ((found.disc, disc), (found.fovea, case.fovea))
    ]
    return *np.divide(gaps, DISC_RADII[case.source]), (found.disc or [0] * 3)[2] / radius - 1


def main(data):
    for source in "IDRiD", "Drishti-GS":
        chosen = [case for case in cases(data, "test") if case.source == source]
        disc, fovea, radius = (e[~np.isnan(e)] for e in np.transpose(on_all_cores(errors, chosen)))
        for name, gaps, target in ("disc", disc, "≥ 98%"), ("fovea", fovea, "≥ 92%"):
            if len(gaps):
                share = f"{np.mean(gaps <= 0.5):.1%} of {len(gaps)}"
                report(f"{source}: {name} within half a radius", share, target)
        text = f"{np.abs(radius).mean():.1%} of {len(radius)}"
        report(f"{source}: mean error of the disc's radius", text, "≤ 2.5%")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
