"""Keep large vessels as they are shown, outside what an edit was seen to reach.

A hold binds the reconstruction alone. It is no decision: the samplers ignore it, so a vessel that
an edit has put in doubt becomes a question instead of changing behind a person's back.
"""

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.edits import FREE, Draft, Edit
from napari_vesselunc.graph.model import Model
from napari_vesselunc.graph.states import States
from napari_vesselunc.inference.map.solve import has_solution
from napari_vesselunc.review.trees import LARGE, Trees


def holding(model: Model, held: NDArray) -> Model:
    """Restrict a model to the (edges,) states that are `held`."""
    if (held == FREE).all():
        return model
    states = np.arange(model.allowed.shape[1])
    return model.restricted((held[:, None] == states) | (held[:, None] == FREE))


def holds_after(
    edit: Edit, draft: Draft, model: Model, trees: Trees, shown: States
) -> tuple[NDArray[np.int8], Model]:
    """Give what to hold after an edit, and the model that does so.

    `draft` and `model` include the edit. `trees` and `shown` are from before it.
    """
    held, known = draft.held.copy(), len(shown)
    # A link that is left out stays free, so that what was changed can find a new parent.
    is_segment = ~trees.candidates.is_link
    is_large = (trees.carried >= LARGE) & (trees.on | is_segment)
    # A branch that forks at the very start of a twig needs that twig.
    is_large |= trees.on & is_segment & np.isin(trees.tail, trees.tail[is_large & trees.on])
    held[:known][is_large] = shown[is_large]
    overruled = np.flatnonzero(~model.allowed[np.arange(known), shown])
    held[[*(edit.reach or ()), *trees.hanging(*overruled)]] = FREE
    for edge, state in edit.holds:
        held[edge] = state
    held[~model.allowed[np.arange(len(held)), held]] = FREE
    # If that cannot be, the vessels that the edit touches give way, and at last their trees.
    nodes = draft.candidates.ends[[decision.edge for decision in edit.decisions]]
    for widening in range(3):
        for edges in trees.vessels_at(nodes) if widening else ():
            held[trees.tree(edges[0]) if widening > 1 else edges] = held[known:] = FREE
        _free_loose_links(held, draft, model)
        if has_solution(steady := holding(model, held)):
            return held, steady
    return np.full_like(held, FREE), model


def _free_loose_links(held: NDArray, draft: Draft, model: Model) -> None:
    """A link is held only between two segments that must stay."""
    ends, is_link = draft.candidates.ends, draft.candidates.is_link
    staying = ~is_link & ((held > 0) | ~model.allowed[:, 0])
    held[is_link & ~np.isin(ends, ends[staying]).all(axis=1)] = FREE
