"""Max-margin learning of the retina model's costs (Komodakis 2013, 2.6 and 2.7).

The best reconstruction that obeys an example's decisions should beat every other one by a margin
that grows with the decisions broken. What was not decided is latent: the solver fills it in.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.model import Model
from napari_vesselunc.graph.retina import Costs, Terms, retina_terms
from napari_vesselunc.graph.states import States
from napari_vesselunc.inference.forest import matched_patterns
from napari_vesselunc.inference.map.dual import Decomposition, decompose

_GAP, _STEPS = 5e-3, 10
_CAUTION = 1.0  # pulls the costs back to where they started
# Margins, against 1 for any other mistake. What is missed loses all that lies beyond it.
_MISSED, _MISSED_LINK = 3.0, 3.5
_LINK_SIZE, _UNIT_LENGTH = 0.5, 25.0  # the second in frame pixels


def edge_sizes(candidates: Candidates) -> NDArray[np.float64]:
    """Weigh a mistake on each edge."""
    length = candidates.paths.lengths / candidates.scale
    return np.where(candidates.is_link, _LINK_SIZE, np.clip(length / _UNIT_LENGTH, 1e-3, 3))


@dataclass(frozen=True, eq=False)
class Example:
    terms: Terms
    margins: NDArray[np.float64]  # edges × states; 0 where a state obeys the decisions

    @classmethod
    def of(cls, candidates: Candidates, allowed: NDArray[np.bool_]) -> Example:
        """`allowed` is edges × states: all that agree with a person or with the labels."""
        margins = np.where(allowed, 0.0, edge_sizes(candidates)[:, None])
        margins[:, 0] *= np.where(candidates.is_link, _MISSED_LINK, _MISSED)
        return cls(retina_terms(candidates), margins)

    def totals(self, states: States) -> NDArray[np.float64]:
        """Of each term in a reconstruction, so that the energy is `totals @ costs`."""
        rules = self.terms.rules
        rows = matched_patterns(rules, states)
        arcs = rules.patterns[rows, 0]
        arcs = arcs[arcs != rules.no_arc]
        by_arc = [values[arcs].sum() for values in self.terms.by_arc.values()]
        return np.array(by_arc + [values[rows].sum() for values in self.terms.by_pattern.values()])

    def loss_augmented(self, model: Model) -> Model:
        """The model with a reward for each broken decision."""
        reward = self.margins[:, 1:] - self.margins[:, :1]
        return model._replace(weights=model.weights - np.append(reward, 0))


def fit_costs(
    examples: list[Example],
    start: Costs,
    epochs: int,
    progress: Callable[[float], None] = lambda _: None,
) -> Costs:
    """Averaged subgradient descent with AdaGrad steps."""
    names, rng = examples[0].terms.names, np.random.default_rng(0)
    prior = np.array([start.get(name, 0.0) for name in names])
    costs, squares, history = prior.copy(), np.full(len(names), 1e-6), []
    warm: dict[tuple[int, int], Decomposition] = {}
    visits = np.concatenate([rng.permutation(len(examples)) for _ in range(epochs)])
    for step, index in enumerate(visits, 1):
        example = examples[index]
        model = example.terms.model(dict(zip(names, costs, strict=True)))
        slope = _CAUTION * (costs - prior)
        for sign, problem in (
            (1, model.restricted(example.margins == 0)),
            (-1, example.loss_augmented(model)),
        ):
            found = warm[index, sign] = decompose(problem, _GAP, _STEPS, warm.get((index, sign)))
            slope += sign * example.totals(found.best.states)
        squares += slope**2
        costs = costs - 0.15 * slope / np.sqrt(squares)
        history.append(costs)
        progress(step / len(visits))
    return dict(zip(names, np.mean(history[len(history) // 2 :], axis=0).tolist(), strict=True))
