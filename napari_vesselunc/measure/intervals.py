"""90% intervals: the spread of the samples, and a calibrated term for what no sample varies."""

import json
from functools import cache

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.imaging.network import WEIGHTS
from napari_vesselunc.measure.keys import QUANTITIES, Key

CALIBRATION = WEIGHTS / "intervals.json"
TAIL = 0.05
_MOST_SAMPLES = 200


def thinned(samples: NDArray) -> NDArray:
    count = min(len(samples), _MOST_SAMPLES)
    return samples[np.arange(count) * len(samples) // max(count, 1)]


def spread(value: NDArray, sampled: NDArray) -> NDArray[np.float64]:
    """2 × keys: how far the samples reach below and above the value. Ignores those without one."""
    ordered, last = np.sort(sampled, axis=0), np.isfinite(sampled).sum(axis=0) - 1
    rank = np.floor(TAIL * last).astype(int).clip(0)
    low, high = np.take_along_axis(ordered, np.array([rank, last - rank]), axis=0)
    return np.fmax([value - low, high - value], 0)


def magnitude(keys: list[Key], value: NDArray) -> NDArray[np.float64]:
    """What the calibrated term is a share of. A count of zero is not certain either."""
    return value - [QUANTITIES[key.name].least - (key.unit == "count") for key in keys]


def bounds(keys: list[Key], value: NDArray, reach: NDArray, shares: NDArray) -> NDArray:
    """2 × keys. `reach` is the spread and `shares` the calibrated term, on either side."""
    below, above = np.hypot(reach, shares * magnitude(keys, value))
    low = np.maximum(value - below, [QUANTITIES[key.name].least for key in keys])
    ends = np.array([low, value + above])
    return np.where([key.unit == "count" for key in keys], ends.round(), ends)


def calibrated_shares(keys: list[Key]) -> NDArray[np.float64]:
    return np.array([_calibration()[key.name][key.zone] for key in keys]).T


@cache
def _calibration() -> dict[str, dict[str, list[float]]]:
    return json.loads(CALIBRATION.read_text(encoding="utf-8"))
