"""The calibration, on made-up errors whose distribution is known."""

import numpy as np
import pytest

from napari_vesselunc.measure import intervals
from training.intervals import KEYS, Observation, agreement, calibrate


def eyes(seed, count, known, other):
    """Errors are normal; the reach holds the first part, and nothing of the second."""
    rng, reach = (
        np.random.default_rng(seed),
        np.full((2, len(KEYS)), intervals.TWO_PHOTOGRAPHS * known),
    )
    values = rng.normal(1000, np.hypot(known, other), (count, 2, len(KEYS)))
    return [[Observation(value, reach) for value in eye] for eye in values]


def test_the_calibrated_term_is_the_error_that_nothing_else_shows():
    shares = calibrate(eyes(0, 60, 30, 40))
    assert np.median(shares) == pytest.approx(1.645 * 2**0.5 * 40 / 1000, rel=0.1)
    assert agreement(eyes(1, 60, 30, 40), shares).mean() == pytest.approx(0.9, abs=0.025)


def test_the_spread_ignores_samples_without_a_value():
    sampled = np.column_stack([np.r_[np.arange(101.0), [np.nan] * 50], np.full(151, np.nan)])
    assert intervals.spread(np.array([60.0, 7]), sampled).tolist() == [[55, 0], [35, 0]]


def test_every_measurement_is_calibrated():
    assert (intervals.calibrated_shares(KEYS) > 0).all()
