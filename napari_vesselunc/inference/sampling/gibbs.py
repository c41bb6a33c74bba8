"""The metropolised Gibbs sampler: several chains, with block moves for what mixes slowly."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from functools import partial
from itertools import count

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from napari_vesselunc.graph.model import Model
from napari_vesselunc.graph.results import Marginals
from napari_vesselunc.graph.states import States
from napari_vesselunc.inference.beliefs import rough_marginals
from napari_vesselunc.inference.block_plan import Plan, plan_blocks
from napari_vesselunc.inference.map.dual import decompose
from napari_vesselunc.inference.moves import dense_tables, pattern_odds
from napari_vesselunc.inference.sampling.chain import Chain
from napari_vesselunc.inference.sampling.perturb import perturbed
from napari_vesselunc.inference.sampling.tally import Tally

CHAINS = 4
MAX_SAMPLES = 32_768
_MOST_WORK = 300_000_000  # samples × edges, which bounds the time for the largest graph
_KEPT_PER_BATCH = 64
_REPLAN_AFTER = (2, 4, 7, 10, 14, 18, 22, 26)  # rounds
_WORTH, _NOISE_WORTH = 100, 3000  # products to spend on an edge: for each nat, and by its noise
_MEAN_EXTRA = 15  # the most that noise adds to that, on average over all edges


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
    odds = pattern_odds(model)
    tables = dense_tables(model, odds)

    def start(rng: np.random.Generator) -> Chain:
        """Scattered, so that agreement between the chains means something."""
        checkpoint()
        states = decompose(perturbed(model, rng), 1, 1).best.states
        return Chain(model, odds, tables, states, rng, checkpoint)

    def replan(seen: NDArray, noise: NDArray) -> None:
        """Beliefs can be sure of one of two modes. The chains show both, and what mixes slowly."""
        plans.clear()
        for plan in _plans(model, 0.8 * beliefs + 0.2 * seen, noise, planner):
            checkpoint()
            plans.append(plan)

    def advance(size: int, *tallies: Tally) -> None:
        sizes = [share for chain in range(CHAINS) if (share := (size + chain) // CHAINS)]
        step = partial(Chain.advance, plans=plans, keep=_KEPT_PER_BATCH)
        for chain, drawn in enumerate(pool.map(step, chains, sizes)):
            for tally in tallies:
                tally.add(chain, sizes[chain], *drawn)

    chains, plans = list(pool.map(start, rngs)), list[Plan]()
    batch = CHAINS * (256 if model.counts_only else 32)
    if model.counts_only:  # nearly every block would close a cycle, and local moves suffice
        advance(batch)  # burn-in
    else:
        beliefs = rough_marginals(model, 4)
        replan(beliefs, np.zeros(len(beliefs)))
        advance(batch // 2, pilot := Tally(model, CHAINS))
        seen, noise = pilot.marginals(pilot.count, False).probabilities, pilot.noise
        replan(seen, noise)
        advance(CHAINS * len(plans))
    limit = samples or min(MAX_SAMPLES, _MOST_WORK // max(len(model.ends), 1))
    whole, recent = Tally(model, CHAINS), list[Tally]()
    for rounds in count(1):
        # Later rounds are longer, which bounds the number of batches.
        size = min(limit - whole.count, batch * (1 + whole.count // (8 * batch)))
        advance(size, whole, *recent)
        found = [tally.marginals(limit, samples is None) for tally in (whole, *recent)]
        yield (marginals := max(found, key=lambda each: each.progress))
        if marginals.progress == 1:
            return
        if plans and rounds in _REPLAN_AFTER:
            noise = np.maximum(0.7 * noise, (whole, *recent)[-1].noise)
            replan(found[0].probabilities, noise)
            # If new plans free a chain from a trap, all before them is better taken as burn-in.
            recent = [*recent[-1:], Tally(model, CHAINS)]


def rough_samples(model: Model, start: States, count: int) -> States:
    """From one short chain with a cheap plan, for when there is no time for more."""
    odds, plans = pattern_odds(model), []
    if not model.counts_only:
        beliefs = rough_marginals(model, 2)
        plans = [plan_blocks(model, beliefs > 0.02, 40 * entr(beliefs).sum(axis=1))]
    rng = np.random.default_rng(0)
    chain = Chain(model, odds, dense_tables(model, odds), start.copy(), rng, sweeps=1)
    return chain.advance(count + 4, plans, count + 4)[1][4:]


def _plans(
    model: Model, beliefs: NDArray, noise: NDArray, rng: np.random.Generator
) -> Iterator[Plan]:
    """Yield plans that differ, so that no uncertain edge always rests.

    `noise` is by edge the variance that a sample adds. A noisy edge is worth larger tables, and
    so are its neighbours.
    """
    present, extra = 1 - beliefs[:, 0], _NOISE_WORTH * np.minimum(noise, 2)
    extra *= min(1, _MEAN_EXTRA * len(extra) / (extra.sum() + 1))
    at_node = np.zeros(model.node_count)
    for _ in range(2):
        np.maximum.at(at_node, model.ends, noise[:, None])
        noise = np.maximum(noise, 0.7 * at_node[model.ends].max(axis=1))
    care = np.clip(5 * noise, 1, 3)
    worth = _WORTH * care * (entr(beliefs).sum(axis=1) + present) + extra
    for least in 0.006, 0.002, 0.006:  # the likely states, for tangles
        likely = beliefs > least
        yield (plan := plan_blocks(model, likely, worth * rng.lognormal(0, 0.3, len(worth))))
        worth = worth * np.where((likely.sum(axis=1) > 1) & ~plan.moving.any(axis=1), 1.5, 1)
    # Every state of the likely edges: for turning or recolouring whole subtrees.
    likely = (care * present > 0.01)[:, None] & (beliefs > 1e-9)
    worth = _WORTH * care * present + extra
    yield plan_blocks(model, likely, worth * rng.lognormal(0, 0.5, len(worth)))
