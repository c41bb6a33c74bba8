"""FastPD against enumeration."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.alpha_expansion import alpha_expansion
from napari_vesselunc.follow.fastpd import Mrf, fast_pd
from napari_vesselunc.follow.warp import Grid


def random_mrf(seed, shape, labels):
    rng = np.random.default_rng(seed)
    places = rng.uniform(0, rng.choice([10, 40, 100]), (labels, 2))
    distance = np.ceil(np.linalg.norm(places[:, None] - places, axis=2)).astype(np.int64)
    unary = rng.integers(0, 100, (labels, np.prod(shape)))
    return Mrf(unary, Grid(np.zeros(2), 1, shape).edges, distance)


def energies(mrf, labellings):
    pairs = mrf.distance[labellings[:, mrf.edges[:, 0]], labellings[:, mrf.edges[:, 1]]]
    return mrf.unary[labellings, np.arange(labellings.shape[1])].sum(axis=1) + pairs.sum(axis=1)


def every(labels, nodes):
    return np.array(list(product(range(labels), repeat=nodes)))


@given(st.integers(0, 10**6), st.sampled_from([((2, 3), 5), ((3, 3), 3), ((2, 4), 4)]))
def test_the_optimum_lies_between_the_bound_and_the_energy(seed, size):
    mrf = random_mrf(seed, *size)
    found, least = fast_pd(mrf), energies(mrf, every(*mrf.unary.shape)).min()
    assert found.energy == energies(mrf, found.labels[None])[0]
    assert found.lower_bound - 1e-6 <= least <= found.energy


def test_it_mostly_finds_the_optimum():
    mrfs = [random_mrf(seed, (2, 3), 5) for seed in range(50)]
    assert sum(fast_pd(mrf).energy == energies(mrf, every(5, 6)).min() for mrf in mrfs) >= 42


@given(st.integers(0, 10**6))
def test_two_labels_are_solved_and_proven(seed):
    mrf = random_mrf(seed, (3, 4), 2)
    found = fast_pd(mrf)
    assert found.energy == energies(mrf, every(2, 12)).min()
    assert found.lower_bound == pytest.approx(found.energy)


@given(st.integers(0, 10**6))
def test_no_expansion_move_improves_it(seed):
    mrf = random_mrf(seed, (3, 4), 7)
    found, moves = fast_pd(mrf), every(2, 12) > 0
    for label in range(7):
        assert energies(mrf, np.where(moves, label, found.labels)).min() == found.energy


@pytest.mark.parametrize("seed", range(5))
def test_a_large_grid_ends_as_plain_alpha_expansion_does(seed):
    mrf = random_mrf(seed, (14, 15), 12)
    assert fast_pd(mrf).energy == pytest.approx(mrf.energy(alpha_expansion(mrf)), rel=0.01)
