"""What inference returns: one reconstruction, and what is known about all the others."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.model import States


def relative_gap(energy: float, lower_bound: float) -> float:
    return (energy - lower_bound) / max(1.0, abs(energy))


@dataclass(frozen=True, eq=False)
class Reconstruction:
    states: States
    energy: float
    lower_bound: float

    @property
    def selected(self) -> NDArray[np.bool_]:
        return self.states > 0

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
    standard_error: float = 0.0  # the largest, over all marginals
    r_hat: float = 1.0  # the largest; near 1 when the chains agree
    gap: float = 0.0  # the largest proven gap of a perturbation sample

    @property
    def present(self) -> NDArray[np.float64]:
        return np.minimum(self.probabilities[:, 1:].sum(axis=1), 1)

    @property
    def forward(self) -> NDArray[np.float64]:
        kinds = self.probabilities.shape[1] // 2
        return np.minimum(self.probabilities[:, 1 : 1 + kinds].sum(axis=1), 1)
