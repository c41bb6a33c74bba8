"""The retina model on small eyes, against every reconstruction that docs/model.md allows."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import product

import numpy as np
import pytest
from brute_force import is_valid_forest

from napari_vesselunc.graph.candidates import SEGMENT_END, SEGMENT_OR_LINK, Anatomy, Candidates
from napari_vesselunc.graph.polylines import Polylines
from napari_vesselunc.graph.retina import retina_terms
from napari_vesselunc.inference.map.solve import solve
from napari_vesselunc.inference.sampling.exact import exact_marginals
from napari_vesselunc.inference.sampling.gibbs import gibbs_marginals
from napari_vesselunc.inference.sampling.perturb import perturbation_sample, perturbed
from napari_vesselunc.io.costs_file import starting_costs
from napari_vesselunc.settings import Settings

SEGMENTS, DISC = 3, (50.0, 50.0, 20.0)
pytestmark = pytest.mark.parametrize("seed", range(6))


@cache
def eye(seed):
    """Three segments and five links, on the disc and off it. Links may close a ring."""
    rng = np.random.default_rng(seed)
    positions = rng.uniform(30, 110, (2 * SEGMENTS, 2))
    pairs = [(a, b) for a in range(6) for b in range(a) if a // 2 != b // 2]
    ends = np.vstack([np.arange(6).reshape(-1, 2), rng.permutation(pairs)[:5]])
    edges, nodes = np.zeros(len(ends), SEGMENT_OR_LINK), np.zeros(6, SEGMENT_END)
    edges["is_link"][SEGMENTS:], edges["width"] = True, rng.uniform(2, 8, len(ends))
    edges["forward"], edges["artery"] = rng.normal(0, 2, (2, len(ends)))
    nodes["root"], nodes["tip"], nodes["fork"] = rng.normal(0, 2, (3, 6))
    nodes["arms"], nodes["rim"] = rng.integers(1, 6, 6), rng.uniform(0, 60, 6)
    paths, chances = Polylines.of(positions[ends]), rng.uniform(0.5, 0.999, len(ends))
    anatomy = Anatomy(edges, nodes, DISC, None, 1.0)
    return Candidates((128, 128), positions, ends, paths, chances, anatomy)


def radii(candidates):
    return np.linalg.norm(candidates.positions - DISC[:2], axis=1) / DISC[2]


def arcs(candidates, states):
    """The edge, tail and head of each selected one."""
    return [(e, *candidates.ends[e][:: 1 if s <= 2 else -1]) for e, s in enumerate(states) if s]


def obeys_the_rules(candidates, states):
    away = radii(candidates)
    for edge, tail, head in arcs(candidates, states):
        own = tail // 2
        leaves_a_start = edge >= SEGMENTS and (states[own] <= 2) == (tail % 2 == 0)
        is_crowded = candidates.anatomy.nodes["arms"][tail] > 3 or away[tail] < 1.3
        if leaves_a_start and not (is_crowded and away[head] > away[tail]):
            return False
    return is_valid_forest(candidates.ends, states, 2)


@cache
def reconstructions(seed):
    candidates, found = eye(seed), []
    for segments in product(range(5), repeat=SEGMENTS):
        options = []
        for a, b in candidates.ends[SEGMENTS:] // 2:  # a link joins two segments of its own kind
            kind = (segments[a] - 1) % 2
            joins = segments[a] and segments[b] and (segments[b] - 1) % 2 == kind
            options.append([0, 1 + kind, 3 + kind] if joins else [0])
        every = (segments + links for links in product(*options))
        found += [states for states in every if obeys_the_rules(candidates, states)]
    return found


def energies(model, every):
    """By looking each node up in its table."""
    rows = zip(model.pattern_nodes, model.patterns.tolist(), model.costs, strict=True)
    costs = {(node, frozenset(row) - {model.no_arc}): cost for node, row, cost in rows}
    found = []
    for states in every:
        on = [4 * edge + state - 1 for edge, state in enumerate(states) if state]
        at = [frozenset(arc for arc in on if node in model.ends[arc // 4]) for node in range(6)]
        found.append(model.weights[on].sum() + sum(costs[key] for key in enumerate(at)))
    return np.array(found)


def shipped_model(seed):
    return retina_terms(eye(seed)).model(starting_costs(Settings()))


def marginals(model, every):
    odds = np.exp(-energies(model, every))
    return np.einsum("i,ijk->jk", odds / odds.sum(), np.eye(5)[np.array(every)])


def test_the_tables_allow_what_the_rules_allow_and_no_more(seed):
    rules, every = retina_terms(eye(seed)).rules, reconstructions(seed)
    found = exact_marginals(rules, np.zeros(len(rules.ends), np.int8)).probabilities
    assert found == pytest.approx(np.eye(5)[np.array(every)].mean(axis=0), abs=1e-12)


def test_terms_count_what_they_name(seed):
    candidates, every = eye(seed), reconstructions(seed)[::7]
    away, edges, terms = radii(candidates), candidates.anatomy.edges, retina_terms(candidates)
    counted = []
    for states in every:
        on = arcs(candidates, states)
        tails, heads = [tail for _, tail, _ in on], {head: edge for edge, _, head in on}
        vein = np.array([(edge, (states[edge] - 1) % 2) for edge, *_ in on if edge < SEGMENTS], int)
        against = [edges["artery"][edge] * (2 * is_vein - 1) for edge, is_vein in vein]
        roots = set(tails) - set(heads)
        counted.append(
            {
                ("segment",): len(vein),
                ("link",): len(on) - len(vein),
                ("root", "root on disc"): len(roots),
                ("deep root",): sum(away[node] <= 0.8 for node in roots),
                ("tip",): len(set(heads) - set(tails)),
                ("fork",): sum(tails.count(n) == 2 and e < SEGMENTS for n, e in heads.items()),
                ("link on disc",): sum(e >= SEGMENTS and max(away[[a, b]]) < 0.9 for e, a, b in on),
                ("other kind",): np.logaddexp(0, against).sum(),
            }
        )
    for names in counted[0]:
        found = energies(terms.model(dict.fromkeys(names, 1.0)), every)
        assert found == pytest.approx([each[names] for each in counted]), names


def test_the_solver_and_a_perturbation_sample_reach_the_optimum(seed):
    model, every = shipped_model(seed), reconstructions(seed)
    noisy = perturbed(model, np.random.default_rng([0, 1]))
    for problem, best in (
        (model, solve(model, 0).best),
        (noisy, perturbation_sample(model, 0, 0, 1)),
    ):
        found = energies(problem, every)
        assert found[every.index(tuple(best.states))] == pytest.approx(found.min(), abs=1e-6)
        assert [best.energy, best.lower_bound] == pytest.approx([found.min()] * 2, abs=1e-5)


def test_the_samplers_find_the_marginals(seed):
    model, every = shipped_model(seed), reconstructions(seed)
    with ThreadPoolExecutor(1) as pool:
        *_, sampled = gibbs_marginals(model, None, 0, pool)
    expected, exact = marginals(model, every), exact_marginals(model, solve(model).best.states)
    assert exact.probabilities == pytest.approx(expected, abs=1e-9)
    assert sampled.converged and set(map(tuple, sampled.samples)) <= set(every)
    assert sampled.probabilities == pytest.approx(expected, abs=0.02)
