"""The most probable reconstruction: dual decomposition first, and the ILP for what is left."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from napari_vesselunc.graph.model import Model
from napari_vesselunc.graph.results import Reconstruction
from napari_vesselunc.inference.forest import energy
from napari_vesselunc.inference.map.bridges import LEAST_NODES, Part, parts
from napari_vesselunc.inference.map.dual import Decomposition, decompose, never, rounded
from napari_vesselunc.inference.map.ilp import Cuts, solve_ilp
from napari_vesselunc.inference.map.regions import solve_regions
from napari_vesselunc.settings import MAP_GAP

_STEPS = 120
_LARGEST_ILP = 5000  # nodes; an LP of 16,000 takes minutes, and more steps come within 3e-4


def has_solution(model: Model) -> bool:
    """Optional edges never help to satisfy a rule, so the required ones decide."""
    return bool(np.isfinite(energy(model, rounded(model, np.empty(0, np.int64)))))


def solve(
    model: Model,
    gap: float = MAP_GAP,
    start: Decomposition | None = None,
    cuts: Cuts | None = None,
    stop: Callable[[], bool] = never,
) -> Decomposition:
    """`start` and `cuts` carry what earlier solves on the same candidates have learnt."""
    found = decompose(model, gap, _STEPS, start, stop)
    if found.best.gap <= gap or stop():
        return found
    cuts = {} if cuts is None else cuts
    best = found.best
    if not model.counts_only:  # there, the branching holds the weights, and couples all pieces
        best = solve_regions(model, found, gap, cuts, stop)
    elif model.is_undirected and model.node_count > 2 * LEAST_NODES:
        best = solve_parts(model, list(parts(model)), best, gap, stop)
    if best.gap <= gap + 1e-9 or stop():
        return found._replace(best=best)
    found = found._replace(best=replace(best, lower_bound=found.best.lower_bound))
    return found._replace(best=_solve_whole(model, found, gap, cuts, stop))


def _solve_whole(
    model: Model, start: Decomposition, gap: float, cuts: Cuts, stop: Callable[[], bool]
) -> Reconstruction:
    if model.counts_only and model.node_count > _LARGEST_ILP:
        return decompose(model, gap, 5 * _STEPS, start, stop).best
    return solve_ilp(model, start, gap, cuts, stop)


def solve_parts(
    model: Model, split: list[Part], best: Reconstruction, gap: float, stop: Callable[[], bool]
) -> Reconstruction:
    if len(split) < 2:
        return best
    wanted, bound = np.zeros(len(model.ends), bool), 0.0
    for part in split:
        found = _solve_whole(part.model, decompose(part.model, gap, _STEPS), gap, {}, stop)
        wanted[part.edges] |= found.selected
        bound += found.lower_bound
        if stop():
            return best
    states = rounded(model, np.argsort(~wanted, kind="stable"), best.states)
    if (value := energy(model, states)) > best.energy:
        states, value = best.states, best.energy
    return Reconstruction(states, model.kinds, value, min(max(bound, best.lower_bound), value))
