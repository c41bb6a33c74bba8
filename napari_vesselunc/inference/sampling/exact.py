"""Exact marginals, by visiting every valid reconstruction of each connected piece."""

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.compiled import kernel
from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.junctions import groups
from napari_vesselunc.graph.model import Model
from napari_vesselunc.graph.results import Marginals
from napari_vesselunc.graph.states import States
from napari_vesselunc.inference.forest import node_energies

MAX_EDGES = 20


def exact_marginals(model: Model, best: States) -> Marginals:
    """`best`, a reconstruction of low energy, keeps the exponentials in range."""
    piece = groups(model.node_count, *model.ends.T)
    largest = np.bincount(piece[model.ends[:, 0]], minlength=1).max()
    if largest > MAX_EDGES:
        raise InputError(
            f"exact marginals need pieces of at most {MAX_EDGES} edges, and this graph has one "
            f"of {largest}; use the gibbs sampler"
        )
    mass, baseline = np.zeros(model.allowed.shape), node_energies(model, best)
    states, parent = np.full(len(best), -1, np.int8), np.full(model.node_count, -1)
    for nodes in np.split(np.argsort(piece, kind="stable"), np.cumsum(np.bincount(piece))[:-1]):
        _enumerate(model, nodes, baseline, states, parent, mass)
    return Marginals(mass / mass.sum(axis=1, keepdims=True), 0, True, 1.0, best[None][:0], 0.0, 1.0)


@kernel
def _enumerate(
    model: Model, nodes: NDArray, baseline: NDArray, states: States, parent: NDArray, mass: NDArray
) -> None:
    """Depth-first over the nodes' patterns. An edge is set by the first of its two nodes."""
    arcs, no_arc, first = 2 * model.kinds, len(model.weights) - 1, model.first_incident
    row, depth = model.first_pattern[nodes] - 1, 0
    excess, below = np.zeros(len(nodes) + 1), np.zeros(len(nodes) + 1)
    while 0 <= depth < len(nodes):
        node = nodes[depth]
        parent[node] = -1
        below[depth] += below[depth + 1]
        row[depth] += 1
        p, fits = row[depth], row[depth] < model.first_pattern[node + 1]
        for slot in range(first[node], first[node + 1]):
            edge, state = model.incident[slot], 0
            for k in range(3 if fits else 0):
                if 0 <= model.patterns[p, k] - edge * arcs < arcs:
                    state = model.patterns[p, k] - edge * arcs + 1
            if model.ends[edge, 0] + model.ends[edge, 1] - node > node:
                mass[edge, states[edge]] += below[depth + 1]
                states[edge] = state
            elif states[edge] != state:
                fits = False
        below[depth + 1] = 0
        if p == model.first_pattern[node + 1]:
            row[depth] = model.first_pattern[node] - 1
            depth -= 1
        elif fits:
            incoming = model.patterns[p, 0]
            above = -1
            if incoming != no_arc:
                edge = incoming // arcs
                above = parent[node] = model.ends[edge, 0] + model.ends[edge, 1] - node
            while above >= 0 and above != node:
                above = parent[above]
            if above < 0:
                cost = model.costs[p] + model.weights[incoming] - baseline[node]
                excess[depth + 1] = excess[depth] + cost
                if depth + 1 == len(nodes):
                    below[depth + 1] = np.exp(-excess[depth + 1])
                else:
                    depth += 1
