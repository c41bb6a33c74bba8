"""Rough marginals by loopy belief propagation. They steer block moves and calibration."""

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.compiled import kernel
from napari_vesselunc.graph.model import Model
from napari_vesselunc.inference.forest import sweep_order
from napari_vesselunc.inference.moves import pattern_odds


def rough_marginals(model: Model, passes: int) -> NDArray[np.float64]:
    """Estimate the probabilities of (edges, states), far faster than by sampling."""
    return propagate_beliefs(model, pattern_odds(model), sweep_order(model), passes)[0]


@kernel
def propagate_beliefs(
    model: Model, odds: NDArray, nodes: NDArray, passes: int
) -> tuple[NDArray, NDArray]:
    """Edges × states, and the messages. Cycles are not forbidden here."""
    patterns, first, ends, arcs = model.patterns, model.first_pattern, model.ends, 2 * model.kinds
    count = len(first) - 1
    # Each arc's odds against "off", as told to its head (0) and to its tail (1).
    told, mass = np.ones((2, len(model.weights))), np.zeros(len(model.weights))
    for step in range(2 * passes * count):
        node = nodes[step % count if step // count % 2 else count - 1 - step % count]
        total = 0.0
        for p in range(first[node], first[node + 1]):
            a, b, c = patterns[p, 0], patterns[p, 1], patterns[p, 2]
            weight = odds[p] * told[0, a] * told[1, b] * told[1, c]
            total += weight
            mass[a] += weight
            mass[b] += weight
            mass[c] += weight
        for slot in range(model.first_incident[node], model.first_incident[node + 1]):
            edge, off = model.incident[slot], 0.0
            low, high = edge * arcs, edge * arcs + arcs
            for arc in range(low, high):
                off += mass[arc]
            off = total - off
            if off < 1e-9 * total:  # lost in rounding: add it up directly
                off = 1e-40 * total
                for p in range(first[node], first[node + 1]):
                    a, b, c = patterns[p, 0], patterns[p, 1], patterns[p, 2]
                    if not (low <= a < high or low <= b < high or low <= c < high):
                        off += odds[p] * told[0, a] * told[1, b] * told[1, c]
            for arc in range(low, high):
                here = int((arc - low < model.kinds) == (ends[edge, 0] == node))
                told[1 - here, arc] = min(max(mass[arc] / told[here, arc] / off, 1e-60), 1e60)
                mass[arc] = 0
    beliefs = np.ones((len(ends), arcs + 1))
    for edge in range(len(ends)):
        total = 0.0
        for state in range(arcs + 1):
            if state:
                arc = edge * arcs + state - 1
                beliefs[edge, state] = told[0, arc] * told[1, arc]
            beliefs[edge, state] *= model.allowed[edge, state]
            total += beliefs[edge, state]
        for state in range(arcs + 1):
            beliefs[edge, state] /= total
    return beliefs, told
