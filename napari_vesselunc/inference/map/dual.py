"""Dual decomposition (Komodakis 2013, 2.2 and 2.5): good solutions fast, with a lower bound."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.model import Model
from napari_vesselunc.graph.results import Reconstruction, relative_gap
from napari_vesselunc.graph.states import States
from napari_vesselunc.inference.beliefs import propagate_beliefs
from napari_vesselunc.inference.block_move import move_blocks
from napari_vesselunc.inference.block_plan import plan_blocks
from napari_vesselunc.inference.forest import (
    best_within,
    cheapest_first,
    energy,
    keep_where_no_better,
    sweep_order,
)
from napari_vesselunc.inference.map.slaves import pass_messages, solve_slaves
from napari_vesselunc.inference.moves import pattern_odds

_TIE_BREAK = 1e-7
_PASSES = 15


def never() -> bool:
    return False


class Decomposition(NamedTuple):
    best: Reconstruction
    multipliers: NDArray[np.float64]  # (2, arcs + 1), which prove the bound


def rounded(model: Model, order: NDArray, incumbent: States | None = None) -> States:
    """The best valid states on a forest of the required edges and then those of `order`."""
    order = np.concatenate([np.flatnonzero(~model.allowed[:, 0]), order])
    if incumbent is None:
        return best_within(model, model.weights, order)
    weights, on = model.weights.copy(), np.flatnonzero(incumbent)
    weights[on * 2 * model.kinds + incumbent[on] - 1] -= _TIE_BREAK
    return keep_where_no_better(model, incumbent, best_within(model, weights, order))


def decompose(
    model: Model,
    gap: float,
    steps: int,
    start: Decomposition | None = None,
    stop: Callable[[], bool] = never,
    polish: bool = True,
) -> Decomposition:
    """Work until `gap` is proven or `steps` are spent. The model must have a solution.

    Where every direction is as good as the other, cycles are the difficulty, and the branching
    starts with all the weight. Elsewhere the tables do, and pass messages. Without `polish`
    that takes half the time, and now and then leaves a slightly worse junction to the proof.
    """
    search = _Search(model, gap, start, stop)
    if model.counts_only:
        search.follow_subgradient(steps)
    else:
        search.pass_messages(steps)
        if polish and not (search.proven or stop()):
            search.solve_blocks(min(400.0, 10.0 * steps))
    bound = min(search.bound, search.energy)
    best = Reconstruction(search.states, model.kinds, search.energy, bound)
    return Decomposition(best, search.multipliers)


class _Search:
    def __init__(
        self, model: Model, gap: float, start: Decomposition | None, stop: Callable[[], bool]
    ) -> None:
        self.model, self.gap, self.stop, self.bound = model, gap, stop, -np.inf
        self.by_weight = cheapest_first(model)
        self.multipliers = np.zeros((2, len(model.weights)))
        if start:  # edits may have added candidates since, and undo may have taken them away
            known = min(model.no_arc, start.multipliers.shape[1] - 1)
            self.multipliers[:, :known] = start.multipliers[:, :known]
            previous = np.append(start.best.states, np.zeros(len(model.ends), np.int8))[
                : len(model.ends)
            ]
            self.states = rounded(model, self._by_votes(previous > 0), previous)
        else:
            self.states = rounded(model, self.by_weight)
        self.energy = energy(model, self.states)

    @property
    def proven(self) -> bool:
        return relative_gap(self.energy, self.bound) <= self.gap + 1e-12

    def _by_votes(self, votes: NDArray) -> NDArray:
        return self.by_weight[np.argsort(-votes.view(np.int8)[self.by_weight], kind="stable")]

    def _offer(self, order: NDArray) -> None:
        states = rounded(self.model, order, self.states)
        if (found := energy(self.model, states)) < self.energy:
            self.states, self.energy = states, found

    def follow_subgradient(self, steps: int) -> None:
        multipliers, heading = self.multipliers.copy(), np.zeros_like(self.multipliers)
        pace, stalled = 1.0, 0
        for step in range(steps):
            bound, slope, votes = solve_slaves(self.model, multipliers)
            if bound > self.bound:
                self.bound, self.multipliers, stalled = bound, multipliers.copy(), 0
            elif (stalled := stalled + 1) == 8:
                pace, stalled = pace * 0.7, 0
            if not self.proven and (step % 4 == 0 or not slope.any()):
                self._offer(self._by_votes(votes))
            heading = slope + 0.6 * heading
            length = np.einsum("ij,ij", heading, heading)
            if self.proven or not length or self.stop():
                return
            multipliers += pace * (self.energy - bound) / length * heading  # Polyak's step

    def pass_messages(self, steps: int) -> None:
        model = self.model
        self.multipliers += (model.weights - self.multipliers.sum(axis=0)) / 2
        nodes = sweep_order(model)
        for _ in range(0, steps, _PASSES):
            dearness = pass_messages(model, self.multipliers, nodes, min(steps, _PASSES))
            before, self.bound = self.bound, solve_slaves(model, self.multipliers)[0]
            self._offer(np.argsort(dearness))
            if self.proven or self.bound - before < 1e-3 or self.stop():
                break

    def solve_blocks(self, budget: float) -> None:
        """Where the relaxation is fractional, rounding errs; exact elimination does not."""
        model, odds = self.model, pattern_odds(self.model)
        beliefs = propagate_beliefs(model, odds, sweep_order(model), 3)[0]
        likely, states = beliefs > 0.01, self.states.copy()
        likely[np.arange(len(states)), states] = True
        plan = plan_blocks(model, likely, -beliefs.max(axis=1), budget)
        move_blocks(model, odds, plan, states, np.random.default_rng(0), True)
        self._offer(self._by_votes(states > 0))
