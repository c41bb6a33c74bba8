"""Calibrate the measurements' intervals on repeat photographs of one eye."""

import argparse
import json
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import combinations
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from napari_vesselunc.api import Review, settle
from napari_vesselunc.measure import intervals
from napari_vesselunc.measure.keys import all_keys
from napari_vesselunc.measure.quality import poorness
from napari_vesselunc.opening import open_input
from napari_vesselunc.review.measuring import measurer_of
from napari_vesselunc.review.snapshot import Snapshot
from napari_vesselunc.settings import Settings
from training.datasets import Case, repeats

KEYS = all_keys("px")
COLUMNS = [key.column for key in KEYS]
# A tighter proof or more samples would take most of the time, and hardly move a measurement.
QUICK = Settings(gap=1e-2, samples=256, workers=1)
_SHARES, _FACTORS = np.geomspace(0.005, 3, 160), np.linspace(0.4, 1, 31)
_UNSEEN = 0.5  # of a typical reach, the least that is put down to errors which no image shows


@dataclass(frozen=True)
class Observation:
    """Of one photograph, by key."""

    value: np.ndarray
    reach: np.ndarray  # of the known errors, below and above
    poorness: float = 1.0

    def bounds(self, calibration: np.ndarray) -> np.ndarray:
        return intervals.bounds(KEYS, self.value, self.reach, calibration, self.poorness)


Eye = list[Observation]


def automatic(case: Case) -> Snapshot:
    """Unlike `reconstruct`, this never opens a saved review of the photograph."""
    return settle(Review(open_input(case.photograph, QUICK, afresh=True).snapshot)).snapshot


def observe(snapshot: Snapshot, settled: bool = False) -> Observation:
    """If `settled`, as though a review had left no doubt about the tracing."""
    states = snapshot.reconstruction.states
    samples = states[None] if settled else snapshot.marginals.samples
    estimate = measurer_of(snapshot).estimate(states, samples)
    return Observation(*estimate, poorness(snapshot.candidates))


def agreement(eyes: list[Eye], calibration: np.ndarray) -> np.ndarray:
    """By key: the share of pairs that differ by no more than their intervals reach, as an RMS."""
    agree, known = np.zeros((2, len(KEYS)))
    for eye in eyes:
        shots = [(shot.value, np.abs(shot.bounds(calibration) - shot.value)) for shot in eye]
        for (a, (a_below, a_above)), (b, (b_below, b_above)) in combinations(shots, 2):
            reach = np.where(a < b, np.hypot(a_above, b_below), np.hypot(a_below, b_above)) / 2**0.5
            weight = 2 / len(eye)  # an eye shot five times is not worth ten eyes
            agree += weight * (np.abs(a - b) <= reach + 1e-9)
            known += weight * np.isfinite(a + b)
    return agree / np.where(known > 0, known, np.nan)


def calibrate(eyes: list[Eye]) -> np.ndarray:
    """Find the (2, keys) factors and shares with which 90% of pairs agree.

    The known errors count in full, unless they would then leave too little to the share.
    """
    ones = np.ones(len(KEYS))
    least = _UNSEEN * _least(eyes, [(0 * ones, share * ones) for share in _SHARES])[1]
    fading = [(factor * ones, least) for factor in _FACTORS]
    return _least(eyes, fading + [(ones, np.maximum(least, share)) for share in _SHARES])


def _least(eyes: list[Eye], widening: list) -> np.ndarray:
    """By key, the first calibration that suffices. Kinds are pooled, for want of pairs."""
    trials = np.array(widening)
    agreeing = np.array([agreement(eyes, trial) for trial in trials])
    found = np.empty((2, len(KEYS)))
    for i, key in enumerate(KEYS):
        alike = [(k.name, k.zone) == (key.name, key.zone) for k in KEYS]
        enough = np.nanmean(agreeing[:, alike], axis=1) >= 1 - 2 * intervals.TAIL
        found[:, i] = trials[enough.argmax() if enough.any() else -1, :, i]
    return found


def _observed(eye: list[Case]) -> Eye:
    return [observe(automatic(case)) for case in eye]


def write_calibration(calibration: np.ndarray) -> None:
    table: dict[str, dict] = {key.name: {} for key in KEYS}
    for key, pair in zip(KEYS, calibration.T.round(4).tolist(), strict=True):
        table[key.name][key.zone] = pair
    rows = ",\n".join(f'  "{name}": {json.dumps(zones)}' for name, zones in table.items())
    intervals.CALIBRATION.write_text(f"{{\n{rows}\n}}\n", encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        write_calibration(
            calibrate(list(pool.map(_observed, repeats(parser.parse_args().data).values())))
        )
