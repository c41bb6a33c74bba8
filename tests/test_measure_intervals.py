"""The calibration, on made-up errors whose distribution is known."""

from dataclasses import replace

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


def test_the_calibrated_share_is_the_error_that_nothing_else_shows():
    factor, share = calibration = calibrate(eyes(0, 60, 30, 40))
    assert np.median(factor) == 1
    assert np.median(share) == pytest.approx(1.645 * 2**0.5 * 40 / 1000, rel=0.1)
    assert agreement(eyes(1, 60, 30, 40), calibration).mean() == pytest.approx(0.9, abs=0.025)


def test_known_errors_that_overstate_are_scaled_down_until_nine_in_ten_agree():
    def overstated(seed):
        return [[replace(s, reach=1.6 * s.reach) for s in eye] for eye in eyes(seed, 60, 30, 0)]

    factor, share = calibration = calibrate(overstated(0))
    assert np.median(factor) == pytest.approx(0.75**0.5 / 1.6, rel=0.12)
    assert np.median(share) > 0.03
    assert agreement(overstated(1), calibration).mean() == pytest.approx(0.9, abs=0.025)


def test_a_poor_photograph_widens_all_of_an_interval():
    good = eyes(0, 1, 30, 40)[0][0]
    reaches = [
        shot.bounds(intervals.calibration_of(KEYS))[1] - shot.value
        for shot in (good, replace(good, poorness=2))
    ]
    assert reaches[1] == pytest.approx(2 * reaches[0], abs=1.5)  # counts are rounded


def test_the_spread_ignores_samples_without_a_value():
    sampled = np.column_stack([np.r_[np.arange(101.0), [np.nan] * 50], np.full(151, np.nan)])
    assert intervals.spread(np.array([60.0, 7]), sampled).tolist() == [[55, 0], [35, 0]]


def test_every_measurement_is_calibrated():
    assert (intervals.calibration_of(KEYS) > 0).all()
