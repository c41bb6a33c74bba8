"""Dual decomposition (Komodakis 2013, 2.2 and 2.5): good solutions fast, with a lower bound."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.model import Model
from napari_vesselunc.graph.results import Reconstruction, relative_gap
from napari_vesselunc.graph.states import States
from napari_vesselunc.inference.beliefs import rough_marginals
from napari_vesselunc.inference.block_move import best_blocks
from napari_vesselunc.inference.block_plan import plan_blocks
from napari_vesselunc.inference.forest import (
    best_within,
    cheapest_first,
    energy,
    keep_where_no_better,
    node_energies,
    sweep_order,
)
from napari_vesselunc.inference.map.slaves import adaptive_step, pass_messages, solve_slaves
from napari_vesselunc.inference.moves import pattern_odds

_TIE_BREAK = 1e-7
_PASSES = 15
_ADAPTIVE_STEPS = 16
_ENTRY = 0.33  # what the table at an arc's head pays at first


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
        self.multipliers, self.is_warm = np.zeros((2, len(model.weights))), bool(start)
        self.states, self.energy = np.zeros(len(model.ends), np.int8), np.inf
        if start:  # edits may have added candidates since, and undo may have taken them away
            known = min(model.no_arc, start.multipliers.shape[1] - 1)
            self.multipliers[:, :known] = start.multipliers[:, :known]
            previous = np.append(start.best.states, np.zeros(len(model.ends), np.int8))[
                : len(model.ends)
            ]
            self.states = rounded(model, self._by_votes(previous > 0), previous)
            self.energy = energy(model, self.states)

    @property
    def proven(self) -> bool:
        return relative_gap(self.energy, self.bound) <= self.gap + 1e-12

    def _by_votes(self, votes: NDArray) -> NDArray:
        return self.by_weight[np.argsort(-votes.view(np.int8)[self.by_weight], kind="stable")]

    def _offer(self, order: NDArray) -> None:
        states = rounded(self.model, order, self.states if self.energy < np.inf else None)
        if (found := float(node_energies(self.model, states).sum())) < self.energy:
            self.states, self.energy = states, found

    def follow_subgradient(self, steps: int) -> None:
        """From a cold start, adaptive steps gain the most. Polyak's then go on to converge."""
        multipliers, adaptive = self.multipliers.copy(), 0 if self.is_warm else _ADAPTIVE_STEPS
        multipliers[0, :-1] += 0 if self.is_warm else _ENTRY
        heading, pace, stalled, offered = np.zeros_like(multipliers), 1.0, 0, 0
        for step in range(steps):
            bound, slope, votes = solve_slaves(self.model, multipliers)
            if (gain := bound - self.bound) > 0:
                self.bound, self.multipliers, stalled = bound, multipliers.copy(), 0
            elif (stalled := stalled + 1) == 8:
                pace, stalled = pace * 0.7, 0
            is_last = step == steps - 1 or not slope.any() or self.stop()
            # Rounding costs three steps, so it waits while steps alone may finish the proof.
            allowed = self.gap * max(1.0, abs(self.bound))
            pays = step >= adaptive or 3 * gain < self.energy - self.bound - allowed < allowed / 2
            if not self.proven and (step == 0 or is_last or (pays and step >= offered + 4)):
                self._offer(self._by_votes(votes))
                offered = step
            if self.proven or is_last:
                return
            if step < adaptive:
                adaptive_step(multipliers.ravel(), slope.ravel(), heading.ravel())
            else:
                heading = slope + 0.6 * (step > adaptive) * heading
                length = np.einsum("ij,ij", heading, heading)
                multipliers += pace * (self.energy - bound) / max(length, 1e-9) * heading

    def pass_messages(self, steps: int) -> None:
        model = self.model
        self.multipliers += (model.weights - self.multipliers.sum(axis=0)) / 2
        nodes = sweep_order(model)
        for _ in range(0, steps, _PASSES):
            before = self.bound
            self.bound, dearness = pass_messages(
                model, self.multipliers, nodes, min(steps, _PASSES)
            )
            self._offer(np.argsort(dearness))
            if self.proven or self.bound - before < 1e-3 or self.stop():
                break

    def solve_blocks(self, budget: float) -> None:
        """Where the relaxation is fractional, rounding errs; exact elimination does not."""
        model, odds = self.model, pattern_odds(self.model)
        beliefs = rough_marginals(model, 3)
        likely, states = beliefs > 0.01, self.states.copy()
        likely[np.arange(len(states)), states] = True
        plan = plan_blocks(model, likely, budget * (1.2 - beliefs.max(axis=1)))
        best_blocks(model, odds, plan, states)
        self._offer(self._by_votes(states > 0))
