"""Rough marginals by loopy belief propagation. They steer block moves and calibration."""

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.compiled import kernel
from napari_vesselunc.graph.model import Model
from napari_vesselunc.inference.forest import sweep_order
from napari_vesselunc.inference.moves import pattern_odds


def rough_marginals(model: Model, passes: int) -> NDArray[np.float64]:
    """Estimate the probabilities of (edges, states), far faster than by sampling.

    Cycles are not forbidden here.
    """
    nodes, told = sweep_order(model), np.ones((2, len(model.weights)))
    mass = np.zeros(len(model.weights))
    _propagate(model, pattern_odds(model), np.tile(np.r_[nodes[::-1], nodes], passes), told, mass)
    on = (told[0] * told[1])[:-1].reshape(-1, 2 * model.kinds)
    beliefs = np.column_stack([np.ones(len(on)), on]) * model.allowed
    return beliefs / beliefs.sum(axis=1, keepdims=True)


@kernel
def _propagate(model: Model, odds: NDArray, nodes: NDArray, told: NDArray, mass: NDArray) -> None:
    """`told` holds each arc's odds against "off", as told to its head (0) and to its tail (1)."""
    patterns, first, ends, arcs = model.patterns, model.first_pattern, model.ends, 2 * model.kinds
    for node in nodes:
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
