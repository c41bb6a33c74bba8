"""Hold new costs against a review: against its decisions, and against what it left standing."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar

from napari_vesselunc.graph.retina import Costs
from napari_vesselunc.graph.states import by_direction_and_kind, undirected
from napari_vesselunc.inference.beliefs import rough_marginals
from napari_vesselunc.inference.map.dual import decompose
from napari_vesselunc.learn.max_margin import Example, edge_sizes
from napari_vesselunc.review.document import Document

_MOST_CALIBRATED = 20  # reviews; one number needs no more


class Check:
    def __init__(self, document: Document) -> None:
        assert document.states is not None
        candidates, self._allowed = document.draft.candidates, document.draft.allowed()
        self.example = Example.of(candidates, self._allowed)
        self._shown, self._size = undirected(document.states, 2), edge_sizes(candidates)
        self._standing = self._size * ~candidates.is_link  # junctions have many equal drawings

    @property
    def sizes(self) -> tuple[float, float]:
        """Of all the decisions, and of the drawn vessels."""
        return self.example.margins.max(axis=1).sum(), float(self._standing @ (self._shown > 0))

    def mistakes(self, costs: Costs) -> tuple[float, float]:
        """Weigh the decisions that the unedited result breaks, and the other vessels it changes."""
        states = decompose(self.example.terms.model(costs), 1e-3, 30).best.states
        broken = self.example.margins[np.arange(len(states)), states]
        return broken.sum(), self._standing @ (
            (undirected(states, 2) != self._shown) & (broken == 0)
        )

    def truth(self, costs: Costs) -> NDArray[np.float64]:
        """(edges, 3) chances of off, artery and vein: the decisions, and else what `costs` say."""
        return _by_kind(
            rough_marginals(self.example.terms.model(costs).restricted(self._allowed), 3)
        )

    def surprise(self, costs: Costs, truth: NDArray) -> float:
        said = _by_kind(rough_marginals(self.example.terms.model(costs), 3))
        return float(-self._size @ (truth * np.log(said + 1e-3)).sum(axis=1))


def recalibrated(costs: Costs, before: Costs, checks: list[Check]) -> Costs:
    """Scale all costs alike, which keeps every reconstruction, so that probabilities fit best.

    Where nobody decided, the probabilities of the costs from `before` stand in for the truth.
    """
    known = [(check, check.truth(before)) for check in checks[:_MOST_CALIBRATED]]

    def scaled(factor: float) -> Costs:
        return {name: float(factor * cost) for name, cost in costs.items()}

    def surprise(factor: float) -> float:
        return sum(check.surprise(scaled(factor), truth) for check, truth in known)

    return scaled(minimize_scalar(surprise, bounds=(0.4, 2.5), options={"xatol": 0.03}).x)


def _by_kind(chances: NDArray) -> NDArray[np.float64]:
    return np.column_stack([chances[:, 0], by_direction_and_kind(chances, 2).sum(axis=1)])
