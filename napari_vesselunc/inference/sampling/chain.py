"""One Markov chain, which takes turns at local moves and exact block moves."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.model import Model
from napari_vesselunc.graph.states import States
from napari_vesselunc.inference.block_move import Luck, move_blocks
from napari_vesselunc.inference.block_plan import Plan
from napari_vesselunc.inference.moves import Tables, move_locally
from napari_vesselunc.inference.sampling.tally import state_counts


@dataclass(frozen=True)
class Chain:
    model: Model
    odds: NDArray[np.float64]
    tables: Tables
    states: States  # changed in place
    rng: np.random.Generator
    checkpoint: Callable[[], object] = lambda: None
    sweeps: int = 3  # of local moves between block moves, to stir the edges that rest in those

    def advance(self, size: int, plans: list[Plan], keep: int) -> tuple[NDArray, States]:
        """Draw `size` samples. Gives estimated (edges, states) counts, and some `keep` samples."""
        count, every = self.model.node_count, max(1, size // keep)
        # A random scan, within runs of nodes that fit the cache.
        order = np.argsort(np.arange(count) // 2048 + self.rng.random(count))
        if not plans:
            return self._by_local_moves(size, order, every)
        counts, samples = self._by_blocks(size, order, plans[:size])
        return counts, samples[::every]

    def _by_local_moves(self, size: int, order: NDArray, every: int) -> tuple[NDArray, States]:
        """A tiny graph can afford several sweeps from one sample to the next, and all count."""
        sweeps = max(1, 200 // max(len(self.states), 1))
        counts, kept = np.zeros(self.model.allowed.shape), []
        for done in range(0, size, every):
            self.checkpoint()
            steps = sweeps * min(every, size - done)
            counts += move_locally(self.tables, self.states, order, steps, self.rng)
            kept.append(self.states.copy())
        return counts / sweeps, np.array(kept)

    def _by_blocks(self, size: int, order: NDArray, plans: list[Plan]) -> tuple[NDArray, States]:
        model, turns = self.model, [(plan, Luck.none(self.model)) for plan in plans]
        counts, samples = np.zeros(model.allowed.shape), np.empty((size, len(model.ends)), np.int8)
        for number in range(size):
            self.checkpoint()
            plan, luck = turns[number % len(turns)]
            move_locally(self.tables, self.states, order, self.sweeps, self.rng)
            move_blocks(model, self.odds, plan, self.states, self.rng, luck)
            samples[number] = self.states
        for turn, (plan, luck) in enumerate(turns):
            # An edge's chances are known where it moves, so its counts at rest hardly matter.
            own, weight = samples[turn :: len(turns)], plan.moving.any(axis=1, keepdims=True) + 0.01
            counts += weight * (state_counts(own, len(counts.T)) - luck.by_state(model, len(own)))
        return size * counts / counts.sum(axis=1, keepdims=True), samples
