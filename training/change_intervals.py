"""Fit the part of each change's interval that all vessels share, on repeat photographs."""

import argparse
import json
from concurrent.futures import ProcessPoolExecutor
from itertools import combinations
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from napari_vesselunc.api import Review, reconstruct
from napari_vesselunc.follow.alignment import IN_PLACE, ITSELF, align
from napari_vesselunc.follow.changes import CALIBRATION, KEYS, Z90, estimates
from napari_vesselunc.follow.comparison import Comparison
from napari_vesselunc.follow.matching import Placed
from napari_vesselunc.follow.series import lend
from training.datasets import Case, repeats


def halves(data: Path) -> list[dict[str, list[Case]]]:
    """The eyes that choose settings, and those that are reported on."""
    eyes = list(repeats(data).items())
    return [dict(eyes[half::2]) for half in (0, 1)]


def traced(pixels: np.ndarray) -> Review:
    return reconstruct(pixels, sampler="none", gap=1, workers=1)


def observe(eye: list[Case]) -> list[np.ndarray]:
    """Give `estimates` for each pair of an eye's photographs."""
    found = []
    for pair in combinations([traced(case.pixels()).snapshot for case in eye], 2):
        if warp := (alignment := align(*pair)).warp:
            first, later = lend(pair, [ITSELF, alignment])
            placed = (
                Placed.of(s, w, first.candidates) for s, w in ((first, IN_PLACE), (later, warp))
            )
            found.append(estimates(Comparison.of(*placed)))
    return found


def calibrate(pairs: np.ndarray) -> dict[str, dict[str, float]]:
    """By name and zone: the least multiple with which 90% of (pairs, KEYS, 3) intervals hold 0."""
    ratio, known, unit = pairs.T
    needed = np.sqrt(np.maximum(ratio**2 - (Z90 * known) ** 2, 0)) / unit
    table: dict[str, dict[str, float]] = {key.name: {} for key in KEYS}
    for key in KEYS:  # kinds are pooled, for want of pairs
        alike = [(k.name, k.zone) == (key.name, key.zone) for k in KEYS]
        table[key.name][key.zone] = round(float(np.nanquantile(needed[alike], 0.9)), 2)
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        observed = pool.map(observe, halves(parser.parse_args().data)[0].values())
        table = calibrate(np.array([pair for eye in observed for pair in eye]))
    rows = ",\n".join(f'  "{name}": {json.dumps(zones)}' for name, zones in table.items())
    CALIBRATION.write_text(f"{{\n{rows}\n}}\n", encoding="utf-8")
