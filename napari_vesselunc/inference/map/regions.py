"""Give the ILP only the regions of the graph on which the decomposition leaves a gap.

Every energy is the dual bound plus the reduced costs of its patterns. Within a region, with the
edges that leave it set loose, the ILP finds the least such sum, and the bound rises by that much.
Where its solution escapes through the loose edges, the region grows.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.model import Model
from napari_vesselunc.graph.results import Reconstruction
from napari_vesselunc.inference.forest import cheapest_first, energy, matched_patterns
from napari_vesselunc.inference.map.dual import Decomposition, rounded
from napari_vesselunc.inference.map.ilp import Cuts, solve_ilp
from napari_vesselunc.inference.map.slaves import reduced_costs

_ROUNDS, _HOPS, _NOTICEABLE = 8, 2, 1e-3


def solve_regions(
    model: Model, start: Decomposition, gap: float, cuts: Cuts, stop: Callable[[], bool]
) -> Reconstruction:
    best, base, tolerance = start.best, start.best.lower_bound, gap * max(1, abs(start.best.energy))
    excess, by_weight = reduced_costs(model, start.multipliers), cheapest_first(model)
    tables = model._replace(costs=excess, weights=0 * model.weights).keeping(
        excess <= best.energy - base + 1e-6
    )
    live = np.unique(tables.patterns // (2 * model.kinds))[:-1]
    seeds = excess[matched_patterns(model, best.states)] > _NOTICEABLE
    region = np.zeros_like(seeds)
    for _ in range(_ROUNDS):
        for _ in range(_HOPS):
            seeds[model.ends[live[seeds[model.ends[live]].any(axis=1)]]] = True
        region |= seeds
        inside = np.logical_and(*region[model.ends.T])
        piece, states = _within(tables, inside), best.states * inside
        known = Decomposition(
            Reconstruction(states, model.kinds, energy(piece, states), 0), 0 * start.multipliers
        )
        found = solve_ilp(piece, known, tolerance / 3, cuts, stop)
        wish = np.where(inside, found.states, best.states) > 0
        better = rounded(model, by_weight[np.argsort(~wish[by_weight], kind="stable")], best.states)
        if (value := energy(model, better)) > best.energy:
            better, value = best.states, best.energy
        best = Reconstruction(
            better, model.kinds, value, min(max(best.lower_bound, base + found.lower_bound), value)
        )
        if best.gap <= gap or stop():
            break
        seeds = excess[matched_patterns(model, better)] > _NOTICEABLE
        seeds[model.ends[found.states != better * inside]] = True
    return best


def _within(model: Model, edges: NDArray[np.bool_]) -> Model:
    """Each table keeps the cheapest way to have each pattern of these edges."""
    kept = np.append(edges.repeat(2 * model.kinds), False)
    patterns, nodes = (
        np.where(kept[model.patterns], model.patterns, model.no_arc).astype(np.uint32),
        model.pattern_nodes,
    )
    patterns[:, 1:].sort(axis=1)
    order = np.lexsort((model.costs, *patterns.T, nodes))
    rows = np.column_stack([nodes, patterns])[order]
    allowed = np.where(edges[:, None], model.allowed, np.arange(model.allowed.shape[1]) == 0)
    merged = model._replace(patterns=patterns[order], costs=model.costs[order], allowed=allowed)
    return merged.keeping(np.r_[True, np.diff(rows, axis=0).any(axis=1)])
