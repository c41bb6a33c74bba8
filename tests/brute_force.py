"""Small random problems, solved by trying every assignment. No solver code is used."""

from itertools import combinations, product

import networkx as nx
import numpy as np

from napari_vesselunc.graph.model import free_model, paper_model


def is_valid_forest(ends, states, kinds):
    graph = nx.MultiDiGraph()
    for (a, b), state in zip(ends.tolist(), states, strict=True):
        if state:
            graph.add_edge(*((a, b) if state <= kinds else (b, a)), kind=(state - 1) % kinds)
    for node in graph:
        touching = [*graph.in_edges(node, data="kind"), *graph.out_edges(node, data="kind")]
        if (
            graph.in_degree(node) > 1
            or graph.out_degree(node) > 2
            or len({e[2] for e in touching}) > 1
        ):
            return False
    return nx.is_directed_acyclic_graph(graph)


class Problem:
    """One kind is the paper's model; two kinds get random weights and pattern costs."""

    def __init__(self, seed, kinds, fixed, ends=None):
        rng = np.random.default_rng(seed)
        nodes = int(rng.integers(3, 7))
        pairs = rng.permutation(list(combinations(range(nodes), 2)))[: 7 if kinds == 1 else 5]
        if ends is not None:
            pairs, nodes = ends, ends.max() + 1
        self.ends, self.kinds = rng.permuted(pairs, axis=1), kinds
        if kinds == 1:
            self.probability = rng.uniform(0.1, 0.99, len(pairs))
            model = paper_model(self.ends, nodes, self.probability)
        else:
            model = free_model(self.ends, nodes, kinds)
            weights = np.append(rng.normal(-1, 1.5, model.no_arc), 0)
            model = model._replace(weights=weights, costs=rng.normal(0, 1, len(model.costs)))
        self._weights = model.weights
        rows = zip(model.pattern_nodes, model.patterns.tolist(), model.costs, strict=True)
        self._costs = {(node, frozenset(arcs) - {model.no_arc}): cost for node, arcs, cost in rows}
        self.allowed = np.ones_like(model.allowed)
        for edge in range(len(pairs) if fixed else 0):
            forbidden = [[], [], [0], range(1, 1 + 2 * kinds), range(1 + kinds), [0, 1]][
                rng.integers(6)
            ]
            self.allowed[edge, forbidden] = False
        self.model, self.nodes = model.restricted(self.allowed), nodes
        options = product(*(np.flatnonzero(row).tolist() for row in self.allowed))
        self.states = [s for s in options if is_valid_forest(self.ends, s, kinds)]
        self.energies = np.array([self.energy(states) for states in self.states])

    def energy(self, states):
        total, on = 0.0, [edge for edge, state in enumerate(states) if state]
        if self.kinds == 1:
            tails = [self.ends[edge][states[edge] - 1] for edge in on]
            heads = [self.ends[edge][2 - states[edge]] for edge in on]
            total = sum(np.log((1 - self.probability[e]) / self.probability[e]) for e in on)
            total += 0.5 * len(set(tails) - set(heads)) + 0.1 * len(set(heads) - set(tails))
            return total + 0.1 * (len(tails) - len(set(tails)))
        for node in range(self.nodes):
            total += self._costs[
                node, frozenset(4 * e + states[e] - 1 for e in on if node in self.ends[e])
            ]
        return total + sum(self._weights[4 * edge + states[edge] - 1] for edge in on)

    def marginals(self):
        odds, mass = np.exp(self.energies.min() - self.energies), np.zeros(self.allowed.shape)
        for states, weight in zip(self.states, odds / odds.sum(), strict=True):
            mass[np.arange(len(states)), states] += weight
        return mass
