"""Decisions on the vessels that a person points at. Each function returns one `Edit`."""

import numpy as np
from numpy.typing import NDArray
from skimage.measure import points_in_poly

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.edits import FREE, Edit, decide
from napari_vesselunc.graph.junctions import connected
from napari_vesselunc.review.review import Review
from napari_vesselunc.review.sketch import anatomy_of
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
    tree = connected(review.candidates, review.reconstruction.states, edge, past_forks=True)
    return lock(review, np.array(tree), "confirm a tree")


def reject_in_lasso(review: Review, outline: NDArray) -> Edit:
    paths = review.candidates.paths
    edges = np.flatnonzero(paths.mean(points_in_poly(paths.points, outline)) > 0.5)
    if not len(edges):
        raise InputError("the lasso holds no vessel")
    return decide("reject in a lasso", edges, present=False)


def _state(review: Review, edge: int) -> int:
    if not review.reconstruction.states[edge]:
        raise InputError("point at a vessel of the reconstruction")
    return int(review.reconstruction.states[edge])
