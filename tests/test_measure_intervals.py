"""The calibration, on made-up errors whose distribution is known."""

import numpy as np
import pytest

from napari_vesselunc.measure import intervals
from training.intervals import KEYS, Observation, calibrate, coverage


def observations(seed, count, topology, other):
    """Errors are normal; the samples know the first part's spread and nothing of the second."""
    rng, value = np.random.default_rng(seed), np.full(len(KEYS), 1000.0)
    reach = np.full((2, len(KEYS)), 1.645 * topology)
    errors = rng.normal(0, np.hypot(topology, other), (count, len(KEYS)))
    return [Observation(value, reach, value + error) for error in errors]


def test_the_calibrated_term_is_the_error_that_the_samples_do_not_show():
    shares, _ = calibrate(observations(0, 200, 40, 30), observations(1, 50, 40, 30))
    assert np.median(shares) == pytest.approx(1.645 * 30 / 1000, rel=0.06)
    assert coverage(observations(2, 100, 40, 30), shares) == pytest.approx(0.9, abs=0.02)
    assert coverage(observations(3, 100, 0, 30), shares) == pytest.approx(0.9, abs=0.03)


def test_larger_errors_on_unseen_images_widen_the_intervals():
    shares, widening = calibrate(observations(0, 100, 0, 20), observations(1, 10, 0, 30))
    assert widening == pytest.approx(1.5, rel=0.1)
    assert coverage(observations(2, 100, 0, 30), shares) > 0.88


def test_the_spread_ignores_samples_without_a_value():
    sampled = np.column_stack([np.r_[np.arange(101.0), [np.nan] * 50], np.full(151, np.nan)])
    assert intervals.spread(np.array([60.0, 7]), sampled).tolist() == [[55, 0], [35, 0]]


def test_every_measurement_is_calibrated_on_both_sides():
    assert (intervals.calibrated_shares(KEYS) > 0).all()
