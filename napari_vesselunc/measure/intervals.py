"""90% intervals: where the value from another good photograph of this eye would lie."""

import json
from functools import cache

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.measure.keys import QUANTITIES, Key
from napari_vesselunc.settings import WEIGHTS

CALIBRATION = WEIGHTS / "intervals.json"
TAIL = 0.05
TWO_PHOTOGRAPHS = 1.645 * 2**0.5
"""From one photograph's standard error to a 90% reach for the difference from another's value."""

_MOST_SAMPLES = 200


def thinned(samples: NDArray) -> NDArray:
    count = min(len(samples), _MOST_SAMPLES)
    return samples[np.arange(count) * len(samples) // max(count, 1)]


def spread(value: NDArray, sampled: NDArray) -> NDArray[np.float64]:
    """Give how far (samples, keys) reach below and above the value, as (2, keys). Ignores NaN."""
    ordered, last = np.sort(sampled, axis=0), np.isfinite(sampled).sum(axis=0) - 1
    rank = np.floor(TAIL * last).astype(int).clip(0)
    low, high = np.take_along_axis(ordered, np.array([rank, last - rank]), axis=0)
    return np.fmax([value - low, high - value], 0)


def magnitude(keys: list[Key], value: NDArray) -> NDArray[np.float64]:
    """Give what the calibrated term is a share of. A count of zero is not certain either."""
    return value - [QUANTITIES[key.name].least - (key.unit == "count") for key in keys]


def bounds(
    keys: list[Key], value: NDArray, reach: NDArray, calibration: NDArray, poorness: float = 1.0
) -> NDArray[np.float64]:
    """Give the (2, keys) ends of the intervals.

    Args:
        keys: What was measured.
        value: By key.
        reach: (2, keys): how far the known errors reach below and above it.
        calibration: (2, keys): a factor on that reach, and the share of the value that is added.
        poorness: How many times larger all errors are than in a good photograph.
    """
    factor, share = calibration
    below, above = poorness * np.hypot(factor * reach, share * magnitude(keys, value))
    low = np.maximum(value - below, [QUANTITIES[key.name].least for key in keys])
    ends = np.array([low, value + above])
    return np.where([key.unit == "count" for key in keys], ends.round(), ends)


def calibration_of(keys: list[Key]) -> NDArray[np.float64]:
    """Give the shipped (2, keys) factors and shares."""
    return np.array([_calibration()[key.name][key.zone] for key in keys]).T


@cache
def _calibration() -> dict[str, dict[str, list[float]]]:
    return json.loads(CALIBRATION.read_text(encoding="utf-8"))
