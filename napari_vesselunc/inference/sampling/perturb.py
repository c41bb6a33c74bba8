"""The perturbation sampler: add noise to each arc's weight, and solve again."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor

import numpy as np

from napari_vesselunc.graph.model import Model
from napari_vesselunc.graph.results import Marginals, Reconstruction
from napari_vesselunc.inference.map.solve import solve
from napari_vesselunc.inference.sampling.tally import Tally, state_counts

MAX_SAMPLES = 20_000
_BATCHES = 4


def perturbed(model: Model, rng: np.random.Generator) -> Model:
    """The difference of two Gumbel variables, one for "on" and one for "off", is logistic."""
    return model._replace(weights=model.weights + np.append(rng.logistic(size=model.no_arc), 0))


def perturbation_sample(model: Model, gap: float, seed: int, number: int) -> Reconstruction:
    return solve(perturbed(model, np.random.default_rng([seed, number])), gap).best


def perturbation_marginals(
    model: Model,
    samples: int | None,
    gap: float,
    seed: int,
    pool: Executor,
    checkpoint: Callable[[], object] = lambda: None,
) -> Iterator[Marginals]:
    tally, limit, worst_gap = Tally(model, 1), samples or MAX_SAMPLES, 0.0

    def draw(numbers: np.ndarray) -> list[Reconstruction]:
        batch = []
        for number in numbers:
            checkpoint()
            batch.append(perturbation_sample(model, gap, seed, number))
        return batch

    while True:
        size = min(limit - tally.count, _BATCHES * min(4 + tally.count // 32, 32))
        numbers = np.array_split(tally.count + np.arange(size), min(_BATCHES, size))
        for batch in pool.map(draw, numbers):
            states = np.stack([sample.states for sample in batch])
            tally.add(0, len(batch), state_counts(states, model.allowed.shape[1]), states)
            worst_gap = max(worst_gap, *(sample.gap for sample in batch))
        marginals = tally.marginals(limit, samples is None, worst_gap)
        yield marginals
        if marginals.progress == 1:
            return
