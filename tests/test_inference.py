from concurrent.futures import ThreadPoolExecutor
from itertools import product

import networkx as nx
import numpy as np
import pytest
from brute_force import Problem, is_valid_forest
from hypothesis import assume, given
from hypothesis import strategies as st

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.model import paper_model
from napari_vesselunc.inference import moves
from napari_vesselunc.inference.block_move import Luck, move_blocks
from napari_vesselunc.inference.block_plan import plan_blocks
from napari_vesselunc.inference.map.branching import minimum_branching
from napari_vesselunc.inference.map.bridges import bridges, parts
from napari_vesselunc.inference.map.dual import decompose, never
from napari_vesselunc.inference.map.ilp import solve_ilp
from napari_vesselunc.inference.map.solve import has_solution, solve, solve_parts
from napari_vesselunc.inference.sampling import gibbs
from napari_vesselunc.inference.sampling.exact import exact_marginals
from napari_vesselunc.inference.sampling.perturb import (
    perturbation_marginals,
    perturbation_sample,
    perturbed,
)
from napari_vesselunc.inference.sampling.tally import marginals_of

problems = st.builds(Problem, st.integers(0, 10**6), st.sampled_from([1, 2]), st.booleans())
CHOSEN = list(product(range(4), [1, 2], [False, True]))


def solvable(seed, kinds, fixed, ends=None):
    tries = (Problem(100 * seed + k, kinds, fixed, ends) for k in range(50))
    return next(problem for problem in tries if len(problem.states) > 3)


def last(stream):
    return list(stream)[-1]


def lattice(side, seed=0):
    graph = nx.convert_node_labels_to_integers(nx.triangular_lattice_graph(side, side))
    ends = np.array(graph.edges)
    return paper_model(ends, len(graph), np.random.default_rng(seed).uniform(0.05, 0.99, len(ends)))


@given(problems)
def test_solvability_agrees_with_enumeration(problem):
    assert has_solution(problem.model) == bool(problem.states)


@given(problems)
def test_decomposition_brackets_the_optimum_and_the_ilp_reaches_it(problem):
    assume(problem.states)
    optimum, start = problem.energies.min(), decompose(problem.model, 0, 1)
    assert start.best.lower_bound <= optimum + 1e-6 <= start.best.energy + 2e-6
    for best in solve_ilp(problem.model, start, 0, {}, never), solve(problem.model, 0).best:
        assert tuple(best.states) in problem.states
        assert [best.energy, best.lower_bound, problem.energy(best.states)] == pytest.approx(
            [optimum] * 3, abs=1e-5
        )


@given(problems)
def test_exact_marginals(problem):
    assume(problem.states)
    found = exact_marginals(problem.model, solve(problem.model).best.states)
    assert found.probabilities == pytest.approx(problem.marginals(), abs=1e-9)


@given(st.integers(0, 10**6))
def test_minimum_branching_agrees_with_networkx(seed):
    graph, rng = nx.gnm_random_graph(14, 26, seed=seed), np.random.default_rng(seed)
    ends = np.array(graph.edges, np.int32)
    weights = rng.normal(-1, 1, len(ends)).repeat(2) + rng.normal(0, 0.3, 2 * len(ends))
    arcs = nx.DiGraph()
    arcs.add_weighted_edges_from(zip(ends.ravel(), ends[:, ::-1].ravel(), -weights, strict=True))
    chosen = [arc for arc in minimum_branching(ends, 14, weights) if arc >= 0]
    assert nx.is_forest(nx.MultiGraph(ends[np.array(chosen) // 2].tolist()))
    assert -weights[chosen].sum() == pytest.approx(nx.maximum_branching(arcs).size("weight"))


@pytest.mark.parametrize(("seed", "kinds", "fixed"), CHOSEN)
def test_gibbs_marginals(seed, kinds, fixed):
    problem = solvable(seed, kinds, fixed)
    with ThreadPoolExecutor(1) as pool:
        found = last(gibbs.gibbs_marginals(problem.model, 10_001, 0, pool))
    assert found.count == 10_001
    assert found.probabilities == pytest.approx(problem.marginals(), abs=0.025)
    assert set(map(tuple, found.samples)) <= set(problem.states)


@pytest.mark.parametrize(("seed", "kinds", "fixed"), CHOSEN)
def test_rough_samples_have_the_right_distribution(seed, kinds, fixed):
    problem = solvable(seed, kinds, fixed)
    samples = gibbs.rough_samples(problem.model, solve(problem.model).best.states, 40_000)
    found = marginals_of(samples, problem.model).probabilities
    assert found == pytest.approx(problem.marginals(), abs=0.04)


@given(st.integers(0, 10**6))
def test_local_moves_close_no_cycle_in_deep_trees(seed):
    model = lattice(12, seed)
    for states in gibbs.rough_samples(model, np.zeros(len(model.ends), np.int8), 30)[::10]:
        assert is_valid_forest(model.ends, states, 1)


@pytest.mark.parametrize(("seed", "kinds", "fixed"), CHOSEN)
@pytest.mark.parametrize("move", ["local", "blocks"])
def test_each_move_keeps_the_distribution(move, seed, kinds, fixed):
    """Exact samples stay exact samples, also when the plan leaves edges and states out."""
    problem, rng = solvable(seed, kinds, fixed), np.random.default_rng(seed)
    model, chances = problem.model, np.exp(-problem.energies)
    samples = np.array(problem.states, np.int8)[
        rng.choice(len(chances), 5000, p=chances / chances.sum())
    ]
    odds, luck = moves.pattern_odds(model), Luck.none(model)
    tables = moves.dense_tables(model, odds)
    likely = model.allowed & (rng.random(model.allowed.shape) < 0.85)
    plan = plan_blocks(model, likely, 60 * rng.random(len(likely)))
    for states in samples:
        if move == "blocks":
            move_blocks(model, odds, plan, states, rng, luck)
        else:
            moves.move_locally(tables, states, np.arange(model.node_count), 1, rng)
    shares = np.stack([(samples == state).mean(axis=0) for state in range(1 + 2 * kinds)], axis=1)
    for estimate in shares, shares - luck.by_state(model, len(samples)) / len(samples):
        assert estimate == pytest.approx(problem.marginals(), abs=0.028)


@pytest.mark.parametrize(("seed", "kinds", "fixed"), CHOSEN)
def test_one_block_move_gives_the_exact_marginals_of_a_tree(seed, kinds, fixed):
    problem = solvable(seed, kinds, fixed, np.array([(0, 1), (1, 2), (3, 1), (3, 4)]))
    model, states = problem.model, np.array(problem.states[0], np.int8)
    plan, luck = plan_blocks(model, model.allowed, np.full(len(states), 1e6)), Luck.none(model)
    move_blocks(model, moves.pattern_odds(model), plan, states, np.random.default_rng(0), luck)
    estimate = np.eye(model.allowed.shape[1])[states] - luck.by_state(model, 1)
    assert estimate == pytest.approx(problem.marginals(), abs=1e-9)


@given(st.integers(0, 10**6))
def test_what_is_settled_before_the_ilp_keeps_the_optimum(seed):
    rng = np.random.default_rng(seed)
    ends = np.array(nx.gnm_random_graph(8, 10, seed=seed).edges)
    model = paper_model(ends, 8, 1 / (1 + np.exp(rng.normal(-0.8, 1, len(ends)))))
    states = np.array([[1, 1, 1], [0, 1, 1], [1, 0, 0]], bool)
    model = model.restricted(states[rng.choice(3, len(ends), p=[0.8, 0.1, 0.1])])
    assume(has_solution(model))
    energies = []
    for on in map(np.array, product(*(np.flatnonzero(row[:2]) for row in model.allowed))):
        degree = np.bincount(ends[on > 0].ravel(), minlength=8)
        trees = nx.number_connected_components(nx.Graph(ends[on > 0].tolist()))
        if degree.max() <= 3 and trees == (degree > 0).sum() - on.sum():
            energies.append(model.weights[:-1:2] @ on + 0.6 * trees + 0.2 * (degree == 3).sum())
    best = solve_ilp(model, decompose(model, 0, 1), 0, {}, never)
    assert [best.energy, best.lower_bound] == pytest.approx([min(energies)] * 2, abs=1e-5)


@pytest.mark.parametrize(("seed", "kinds", "fixed"), CHOSEN)
def test_a_perturbation_sample_is_the_optimum_of_its_noise(seed, kinds, fixed):
    problem = solvable(seed, kinds, fixed)
    noise = (
        perturbed(problem.model, np.random.default_rng([seed, 7])).weights - problem.model.weights
    )
    extra = [
        sum(noise[2 * kinds * e + s - 1] for e, s in enumerate(states) if s)
        for states in problem.states
    ]
    sample = perturbation_sample(problem.model, 0, seed, 7)
    assert tuple(sample.states) == problem.states[np.argmin(problem.energies + extra)]


def test_perturbation_is_exact_for_one_arc():
    model = paper_model(np.array([[0, 1]]), 2, np.array([0.8])).restricted(
        np.array([[1, 1, 0]], bool)
    )
    with ThreadPoolExecutor(1) as pool:
        found = last(perturbation_marginals(model, 2000, 0, 0, pool))
    odds = 4 * np.exp(-0.6)
    assert found.present[0] == pytest.approx(odds / (1 + odds), abs=0.03)


def test_results_depend_on_the_seed_and_not_on_the_workers():
    model = lattice(8)

    def run(seed, workers):
        with ThreadPoolExecutor(workers) as pool:
            streams = (
                gibbs.gibbs_marginals(model, 3000, seed, pool),
                perturbation_marginals(model, 40, 5e-3, seed, pool),
            )
            return [last(stream).probabilities for stream in streams]

    for one, three, other in zip(run(0, 1), run(0, 3), run(1, 3), strict=True):
        assert np.array_equal(one, three)
        assert not np.array_equal(one, other)


def test_default_runs_converge_and_agree_on_a_large_graph():
    model = lattice(20)
    with ThreadPoolExecutor(2) as pool:
        one, other = (last(gibbs.gibbs_marginals(model, None, seed, pool)) for seed in (0, 1))
    difference = np.abs(one.probabilities - other.probabilities)
    assert one.converged and other.converged
    assert difference.mean() < 0.005 and difference.max() < 0.06


def test_both_formulations_agree_on_a_graph_too_large_to_enumerate():
    model, cuts = lattice(6), {}
    by_counts = solve_ilp(model, decompose(model, 0, 1), 0, cuts, never)
    general = model._replace(counts_only=False)
    by_patterns = solve_ilp(general, decompose(general, 0, 5), 0, cuts, never)
    assert cuts
    assert is_valid_forest(model.ends, by_counts.states, 1)
    assert by_counts.gap < 1e-6
    assert by_patterns.lower_bound - 1e-5 <= by_counts.energy <= by_patterns.energy + 1e-5


@given(st.integers(0, 10**6))
def test_parts_cut_at_bridges_bound_the_whole(seed):
    rng, piece = np.random.default_rng(seed), lattice(2)
    count = piece.node_count
    bridges = rng.integers(count, size=(2, 2)) + count * np.array([[0, 1], [1, 2]])
    ends = np.vstack([*(piece.ends + k * count for k in range(4)), bridges])
    chances = np.r_[rng.uniform(0.05, 0.99, len(ends) - 2), rng.choice([0.01, 0.999], 2)]
    model = paper_model(ends, 4 * count, chances)
    split, optimum = list(parts(model, count)), solve(model, 0).best.energy
    found = solve_parts(model, split, decompose(model, 0, 1).best, 0, never)
    assert len(split) == 4
    assert found.lower_bound - 1e-6 <= optimum <= found.energy + 1e-6
    if np.bincount(ends.ravel())[bridges].max() <= 3:  # nothing competes with the bridges
        assert found.gap < 1e-6


def test_a_graph_too_large_for_the_ilp_gets_a_valid_result_with_a_true_bound(monkeypatch):
    model = lattice(12)
    optimum = solve(model, 0).best.energy
    monkeypatch.setattr("napari_vesselunc.inference.map.solve._LARGEST_ILP", 10)
    best = solve(model, 0).best
    assert is_valid_forest(model.ends, best.states, 1)
    assert best.lower_bound - 1e-6 <= optimum <= best.energy + 1e-6
    assert best.gap < 0.01


def test_a_resolve_keeps_equally_good_directions():
    model = lattice(10)
    first = solve(model, 0)
    again = solve(model, 0, first).best
    assert np.array_equal(first.best.states, again.states)


def test_enumeration_refuses_a_large_graph():
    model = lattice(6)
    with pytest.raises(InputError, match="at most 20 edges"):
        exact_marginals(model, solve(model).best.states)


@given(st.integers(0, 10**6))
def test_bridges_are_the_edges_whose_removal_parts_their_ends(seed):
    rng = np.random.default_rng(seed)
    ends = np.array([rng.choice(12, 2, replace=False) for _ in range(rng.integers(1, 18))])
    for edge, is_bridge in enumerate(bridges(ends)):
        rest = nx.empty_graph(12)
        rest.add_edges_from(np.delete(ends, edge, axis=0).tolist())
        assert is_bridge != nx.has_path(rest, *ends[edge])
