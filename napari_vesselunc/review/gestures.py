"""Edits of the vessel under the pointer. Each function returns one `Edit`."""

import numpy as np

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.edits import FREE, Edit, decide
from napari_vesselunc.review.drawing import anatomy_of, connected
from napari_vesselunc.review.review import Review
from napari_vesselunc.review.sweep import lock


def accept(review: Review, edge: int) -> Edit:
    return decide("accept", [edge], present=True)


def reject(review: Review, edge: int) -> Edit:
    return decide("reject", [edge], present=False)


def free(review: Review, edge: int) -> Edit:
    return decide("free", [edge], present=None, backward=None, vein=None)


def toggle(review: Review, edge: int) -> Edit:
    """Overrule the model, or hand an overruled edge back to it."""
    if review.draft.values[edge, 0] != FREE:
        return free(review, edge)
    return (reject if review.reconstruction.states[edge] else accept)(review, edge)


def swap_kind(review: Review, edge: int) -> Edit:
    anatomy_of(review.candidates)
    vein = _state(review, edge) % 2 == 1
    return decide("vein" if vein else "artery", [edge], present=True, vein=vein)


def reverse(review: Review, edge: int) -> Edit:
    backward = _state(review, edge) <= review.candidates.kinds
    return decide("reverse", [edge], present=True, backward=backward)


def lock_tree(review: Review, edge: int) -> Edit:
    _state(review, edge)
    return lock(review, np.array(connected(review, edge, past_forks=True)), "confirm a tree")


def _state(review: Review, edge: int) -> int:
    if not review.reconstruction.states[edge]:
        raise InputError("point at a vessel of the reconstruction")
    return int(review.reconstruction.states[edge])
