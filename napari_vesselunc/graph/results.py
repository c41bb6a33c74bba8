"""What inference returns: one reconstruction, and what is known about all the others."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.states import States, by_direction_and_kind, is_backward, is_vein


def relative_gap(energy: float, lower_bound: float) -> float:
    return (energy - lower_bound) / max(1.0, abs(energy))


@dataclass(frozen=True, eq=False)
class Reconstruction:
    states: States
    kinds: int
    energy: float
    lower_bound: float

    @property
    def selected(self) -> NDArray[np.bool_]:
        return self.states > 0

    @property
    def backward(self) -> NDArray[np.bool_]:
        return is_backward(self.states, self.kinds)

    @property
    def vein(self) -> NDArray[np.bool_]:
        return is_vein(self.states, self.kinds)

    @property
    def gap(self) -> float:
        """Proven: no reconstruction is better by more than this share of the energy."""
        return relative_gap(self.energy, self.lower_bound)


@dataclass(frozen=True, eq=False)
class Marginals:
    probabilities: NDArray[np.float64]  # edges × states
    count: int  # of samples; 0 when exact
    converged: bool
    progress: float  # 0..1
    samples: States  # an evenly spread part of the joint samples × edges
    standard_error: float | None = None  # the largest; None until there are batches to compare
    r_hat: float | None = None  # the largest; near 1 when the chains agree
    gap: float = 0.0  # the largest proven gap of a perturbation sample

    @property
    def present(self) -> NDArray[np.float64]:
        return np.minimum(self.probabilities[:, 1:].sum(axis=1), 1)

    @property
    def forward(self) -> NDArray[np.float64]:
        return np.minimum(self._unfolded[:, 0].sum(axis=1), 1)

    @property
    def by_kind(self) -> NDArray[np.float64]:
        """(edges, kinds): the probability of being present and of that kind."""
        return self._unfolded.sum(axis=1)

    @property
    def _unfolded(self) -> NDArray[np.float64]:
        return by_direction_and_kind(self.probabilities, self.probabilities.shape[1] // 2)
