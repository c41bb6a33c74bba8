"""How far CRAE, CRVE and AVR move when a photograph is altered, through the whole product."""

import sys
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import on_all_cores, report
from napari_vesselunc import measurements, reconstruct
from training.datasets import cases


def narrower(pixels, disc):
    rows, columns = np.ogrid[: len(pixels), : pixels.shape[1]]
    return pixels * (np.hypot(rows - disc[0], columns - disc[1]) < 3.6 * disc[2])[..., None]


def turned(pixels, _):
    matrix = cv2.getRotationMatrix2D((pixels.shape[1] / 2, len(pixels) / 2), 20, 1)
    return cv2.warpAffine(pixels, matrix, pixels.shape[1::-1], flags=cv2.INTER_CUBIC)


CHANGES = {
    "mirrored": (lambda pixels, _: pixels[:, ::-1], 1.5),
    "turned 90°": (lambda pixels, _: np.rot90(pixels), 1.5),
    "turned 20°": (turned, 1.5),
    "padded": (lambda pixels, _: np.pad(pixels, [(37, 90), (151, 8), (0, 0)]), 1.5),
    "gamma 0.7": (lambda pixels, _: np.uint8(255 * (pixels / 255) ** 0.7 + 0.5), 3),
    "slight blur": (lambda pixels, disc: cv2.GaussianBlur(pixels, (0, 0), disc[2] / 70), 3),
    "no blue": (lambda pixels, _: pixels * np.uint8([1, 1, 0]), 3),
    "a narrower field": (narrower, 3),
}


def changes(case):
    def calibres(pixels):
        review = reconstruct(pixels, sampler="none", gap=1e-2, workers=1)
        found = {m.key.column: m.value or np.nan for m in measurements(review)}
        return np.array([found[f"{name}_B"] for name in ("crae", "crve", "avr")]), review

    plain, review = calibres(pixels := case.pixels())
    disc = review.candidates.anatomy.disc
    return [calibres(change(pixels, disc))[0] / plain - 1 for change, _ in CHANGES.values()]


def main(data):
    chosen = [
        c for c in cases(data, "validation") if c.source == "LES-AV" or c.name[:8] == "IM000002"
    ]
    moved = np.nanmean(np.abs(on_all_cores(changes, chosen)), axis=0)
    for (name, (_, target)), shares in zip(CHANGES.items(), moved, strict=True):
        text = ", ".join(f"{share:.1%}" for share in shares)
        report(f"{name}: mean change of CRAE, CRVE, AVR in {len(chosen)}", text, f"≤ {target}%")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
