"""Max-margin learning of the retina model's costs (Komodakis 2013, 2.6 and 2.7).

The best reconstruction that obeys an example's decisions should beat every other one by a margin
that grows with the decisions broken. What was not decided is latent: the solver fills it in.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.model import Model, States
from napari_vesselunc.graph.retina import Costs, Terms
from napari_vesselunc.inference.dual import Decomposition, decompose
from napari_vesselunc.inference.forest import matched_patterns

_GAP, _STEPS = 5e-3, 10


@dataclass(frozen=True, eq=False)
class Example:
    terms: Terms
    margins: NDArray[np.float64]  # edges × states; 0 where a state obeys the decisions

    def totals(self, states: States) -> NDArray[np.float64]:
        """Of each term in a reconstruction, so that the energy is `totals @ costs`."""
        rules = self.terms.rules
        rows = matched_patterns(rules, states)
        arcs = rules.patterns[rows, 0]
        arcs = arcs[arcs != rules.no_arc]
        by_arc = [values[arcs].sum() for values in self.terms.by_arc.values()]
        return np.array(by_arc + [values[rows].sum() for values in self.terms.by_pattern.values()])

    def tempted(self, model: Model) -> Model:
        """The model with a reward for each broken decision."""
        reward = self.margins[:, 1:] - self.margins[:, :1]
        return model._replace(weights=model.weights - np.append(reward, 0))


def fit_costs(
    examples: list[Example],
    start: Costs,
    epochs: int,
    caution: float,
    progress: Callable[[float], None] = lambda _: None,
) -> Costs:
    """Averaged subgradient descent with AdaGrad steps. `caution` pulls the costs to `start`."""
    names, rng = examples[0].terms.names, np.random.default_rng(0)
    prior = np.array([start[name] for name in names])
    costs, squares, history = prior.copy(), np.full(len(names), 1e-6), []
    warm: dict[tuple[int, int], Decomposition] = {}
    visits = np.concatenate([rng.permutation(len(examples)) for _ in range(epochs)])
    for step, index in enumerate(visits, 1):
        example = examples[index]
        model = example.terms.model(dict(zip(names, costs, strict=True)))
        slope = caution * (costs - prior)
        for sign, problem in (
            (1, model.restricted(example.margins == 0)),
            (-1, example.tempted(model)),
        ):
            found = warm[index, sign] = decompose(problem, _GAP, _STEPS, warm.get((index, sign)))
            slope += sign * example.totals(found.best.states)
        squares += slope**2
        costs = costs - 0.15 * slope / np.sqrt(squares)
        history.append(costs)
        progress(step / len(visits))
    return dict(zip(names, np.mean(history[len(history) // 2 :], axis=0).tolist(), strict=True))
