"""The metropolised Gibbs sampler: several chains of local moves and exact block moves."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from napari_vesselunc.compiled import kernel
from napari_vesselunc.graph.model import Model
from napari_vesselunc.graph.results import Marginals
from napari_vesselunc.graph.states import States
from napari_vesselunc.inference import moves
from napari_vesselunc.inference.beliefs import propagate_beliefs
from napari_vesselunc.inference.block_move import move_blocks
from napari_vesselunc.inference.block_plan import Plan, plan_blocks
from napari_vesselunc.inference.forest import sweep_order
from napari_vesselunc.inference.map.dual import decompose
from napari_vesselunc.inference.sampling.perturb import perturbed
from napari_vesselunc.inference.sampling.tally import Tally

CHAINS = 4
MAX_SAMPLES = 32_768
_MOST_WORK = 300_000_000  # samples × edges, so that the largest graph ends within a minute
_PLANS, _REPLAN_AT = 8, (1024, 4096, 10_240)
_KEPT_PER_BATCH = 64


def gibbs_marginals(
    model: Model,
    samples: int | None,
    seed: int,
    pool: Executor,
    checkpoint: Callable[[], object] = lambda: None,
) -> Iterator[Marginals]:
    """Ever better marginals, until `samples` are drawn or, without that, until converged.

    `checkpoint` is called every few milliseconds, and may wait or raise.
    """
    planner, *rngs = np.random.default_rng(seed).spawn(1 + CHAINS)
    odds = moves.pattern_odds(model)
    tables = moves.dense_tables(model, odds)

    def start(rng: np.random.Generator) -> States:
        """Scattered, so that agreement between the chains means something."""
        checkpoint()
        return decompose(perturbed(model, rng), 1, 1).best.states

    def planned(beliefs: NDArray, slowness: NDArray) -> tuple[Plan, ...]:
        def plan(number: int, rng: np.random.Generator) -> Plan:
            checkpoint()
            return _plan(model, beliefs, slowness, number, rng)

        return tuple(pool.map(plan, range(_PLANS), planner.spawn(_PLANS)))

    chains = list(pool.map(start, rngs))
    # In the paper's model nearly every block would close a cycle, and local moves suffice.
    checkpoint()
    plans, batch = None, 512
    if not model.counts_only:
        beliefs = propagate_beliefs(model, odds, sweep_order(model), 4)[0]
        plans, batch = planned(beliefs, np.ones(len(beliefs))), 64
    sweeps = max(1, 200 // max(len(model.ends), 1))  # tiny graphs can afford independent samples

    def advance(chain: int, size: int) -> tuple[NDArray, States]:
        parts = []
        for done in range(0, size, batch // 8):
            checkpoint()
            steps, every = min(batch // 8, size - done), max(1, size // _KEPT_PER_BATCH)
            parts.append(
                _advance(
                    model, odds, tables, plans, chains[chain], steps, sweeps, every, rngs[chain]
                )
            )
        counts, kept = zip(*parts, strict=True)
        return np.sum(counts, axis=0), np.concatenate(kept)

    list(pool.map(advance, range(CHAINS), [batch // 2] * CHAINS))  # burn-in
    tally, limit = (
        Tally(model, CHAINS),
        samples or min(MAX_SAMPLES, _MOST_WORK // max(len(model.ends), 1)),
    )
    while True:
        # Later rounds are longer, which bounds the number of batches.
        size = min(limit - tally.count, CHAINS * batch * (1 + tally.count // (32 * batch)))
        sizes = [share for chain in range(CHAINS) if (share := (size + chain) // CHAINS)]
        for chain, drawn in enumerate(pool.map(advance, range(len(sizes)), sizes)):
            tally.add(chain, sizes[chain], *drawn)
        marginals = tally.marginals(limit, until_converged=samples is None)
        yield marginals
        if marginals.progress == 1:
            return
        if plans and tally.count in _REPLAN_AT:
            # Beliefs can be sure of one of two modes. The samples show both, and what mixes slowly.
            slowness = 1 + (tally.errors.max(axis=0) ** 2 * tally.count / 0.25)
            plans = planned((beliefs + marginals.probabilities) / 2, slowness)


def rough_samples(model: Model, start: States, count: int) -> States:
    """From one short chain with cheap plans, for when there is no time for more."""
    rng, odds, plans = np.random.default_rng(0), moves.pattern_odds(model), None
    if not model.counts_only:
        beliefs = propagate_beliefs(model, odds, sweep_order(model), 2)[0]
        # Repeated, as numba compiles for each length of a tuple.
        plans = (plan_blocks(model, beliefs > 0.02, entr(beliefs).sum(axis=1), 40.0),) * _PLANS
    tables = moves.dense_tables(model, odds)
    return _advance(model, odds, tables, plans, start.copy(), count + 4, 1, 1, rng)[1][4:]


def _plan(
    model: Model, beliefs: NDArray, slowness: NDArray, number: int, rng: np.random.Generator
) -> Plan:
    """Each is different, so that no uncertain edge always rests."""
    noise = slowness * rng.lognormal(0, 0.5, len(beliefs))
    if number % 2:  # the likely states, with larger tables: for tangles
        likely = beliefs > 10 ** rng.uniform(-3, -1.5)
        return plan_blocks(model, likely, entr(beliefs).sum(axis=1) * noise, 250.0)
    # Every state of the likely edges: for turning or recolouring whole subtrees.
    present = 1 - beliefs[:, 0]
    likely = (present[:, None] > rng.uniform(0.003, 0.05)) & (beliefs > 1e-9)
    return plan_blocks(model, likely, present * noise, 120.0)


@kernel
def _advance(
    model: Model,
    odds: NDArray,
    tables: moves.Tables,
    plans: tuple[Plan, ...] | None,
    states: States,
    size: int,
    sweeps: int,
    every: int,
    rng: np.random.Generator,
) -> tuple[NDArray, States]:
    """Move a chain's `states` on by `size` samples. Returns their counts, and some of them."""
    rows = np.empty((len(tables.layout), 4), np.int8)
    counts = np.zeros(model.allowed.shape, np.int32)
    kept, order = (
        np.empty(((size + every - 1) // every, len(states)), np.int8),
        np.arange(len(rows)),
    )
    for i in range(len(order)):  # a random scan, within runs of nodes that fit the cache
        j = i - int(rng.random() * (i % 2048 + 1))
        order[i], order[j] = order[j], order[i]
    moves.write_rows(tables, states, rows)
    for sample in range(size):
        if plans is not None:
            move_blocks(model, odds, plans[sample % len(plans)], states, rng, np.False_)
            moves.write_rows(tables, states, rows)
        for _ in range(sweeps):
            moves.change_parents(tables, rows, order, rng)
            moves.change_trees(tables, rows, rng)
        moves.write_states(tables, rows, states)
        for edge, state in enumerate(states):
            counts[edge, state] += 1
            if sample % every == 0:
                kept[sample // every, edge] = state
    return counts, kept
