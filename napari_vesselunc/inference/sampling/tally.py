"""Count samples batch by batch, and judge whether their marginals can be trusted yet."""

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.model import Model
from napari_vesselunc.graph.results import Marginals
from napari_vesselunc.graph.states import States, by_direction_and_kind

# Two runs then differ by about 1.13 × MEAN_ERROR on average, and rarely by 3 × MAX_ERROR.
MEAN_ERROR, MAX_ERROR, MAX_R_HAT = 0.004, 0.017, 1.01
KEPT_SAMPLES = 1024
_FEWEST_BATCHES = 16
_RARE = 0.01  # one visit to a rarer state would swamp its R-hat, and matters to nobody


class Tally:
    def __init__(self, model: Model, chains: int) -> None:
        self._kinds, self._allowed = model.kinds, model.allowed
        self._counts = np.zeros((chains, *model.allowed.shape))
        self._sizes = np.zeros(chains)
        self._batches: list[tuple[int, NDArray]] = []
        self._kept: list[States] = []
        self._stride = 1
        self.errors = np.empty(0)  # of the watched shares, as of the last `marginals`

    @property
    def count(self) -> int:
        return int(self._sizes.sum())

    @property
    def noise(self) -> NDArray[np.float64]:
        """By edge, as of the last `marginals`: the variance of an estimate, times the samples."""
        return self.errors.max(axis=0) ** 2 * self.count

    def add(self, chain: int, size: int, counts: NDArray, samples: States) -> None:
        """One batch: how often each edge was in each state, and some of its joint samples."""
        self._counts[chain] += counts
        self._sizes[chain] += size
        self._batches.append((size, self._watched(counts).astype(np.float32)))
        self._kept.append(samples[:: self._stride])
        if sum(map(len, self._kept)) > KEPT_SAMPLES and len(self._kept[-1]) > 1:
            self._stride *= 2
            self._kept = [batch[::2].copy() for batch in self._kept]

    def _watched(self, counts: NDArray) -> NDArray:
        """By edge: absent, forward, backward and, if there are kinds, of the first kind."""
        arcs = by_direction_and_kind(counts, self._kinds)
        first_kind = [arcs[..., 0].sum(axis=-1)] * (self._kinds > 1)
        return np.stack([counts[..., 0], *np.moveaxis(arcs.sum(axis=-1), -1, 0), *first_kind])

    def marginals(self, limit: int, until_converged: bool, gap: float = 0.0) -> Marginals:
        """Standard errors come from the spread of batch means, R-hat from that of the chains."""
        total = self._counts.sum(axis=0)
        mean = self._watched(total) / self.count
        spread = sum((watched - size * mean) ** 2 / size for size, watched in self._batches)
        error = self.errors = np.sqrt(spread / max(len(self._batches) - 1, 1) / self.count)
        active = self._sizes > 0
        by_chain = self._watched(self._counts[active]) / self._sizes[active, None]
        within = (by_chain * (1 - by_chain)).mean(axis=1).clip(0)
        r_hat = float(np.sqrt(1 + by_chain.var(axis=1) / (within + _RARE)).max(initial=1))
        worst = float(error.max(initial=0))
        typical = error.sum(axis=1).max() / max(len(total), 1)
        shortfall = max(
            (worst / MAX_ERROR) ** 2,
            (typical / MEAN_ERROR) ** 2,
            _FEWEST_BATCHES / len(self._batches),
        )
        converged = bool(shortfall <= 1 and r_hat <= MAX_R_HAT)
        progress = self.count / limit
        if until_converged:
            progress = 1.0 if converged else max(progress, min(1 / shortfall, 0.99))
        samples = np.concatenate(self._kept)
        # Neither can be known from one batch, or one chain.
        checks = worst if len(self._batches) > 1 else None, r_hat if active.sum() > 1 else None
        total = total.clip(0) * self._allowed  # counts freed of luck can stray below zero
        shares = total / total.sum(axis=1, keepdims=True)
        return Marginals(shares, self.count, converged, progress, samples, *checks, gap)


def state_counts(samples: States, states: int) -> NDArray[np.int64]:
    return np.column_stack([(samples == state).sum(axis=0) for state in range(states)])


def given(samples: States, allowed: NDArray[np.bool_]) -> States:
    """Those that stay within `allowed`."""
    edges = np.flatnonzero(~allowed.all(axis=1))
    return samples[allowed[edges, samples[:, edges]].all(axis=1)]


def marginals_of(samples: States, model: Model) -> Marginals:
    shares = state_counts(samples, model.allowed.shape[1]) / len(samples)
    return Marginals(shares, len(samples), False, 0.0, samples)
