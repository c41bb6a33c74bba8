"""Decisions on the vessels that a person points at. Each function returns one `Edit`."""

import numpy as np
from numpy.typing import NDArray
from skimage.measure import points_in_poly

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.edits import FREE, PRESENT, Edit, decide
from napari_vesselunc.graph.junctions import connected
from napari_vesselunc.review.edits.sketch import anatomy_of
from napari_vesselunc.review.edits.sweep import lock
from napari_vesselunc.review.snapshot import Snapshot


def accept(snapshot: Snapshot, edge: int) -> Edit:
    return decide("accept", [edge], present=True)


def reject(snapshot: Snapshot, edge: int) -> Edit:
    return decide("reject", [edge], present=False)


def free(snapshot: Snapshot, edge: int) -> Edit:
    return decide("free", [edge], present=None, backward=None, vein=None)


def toggle(snapshot: Snapshot, edge: int) -> Edit:
    """Overrule the model, or hand an overruled edge back to it."""
    if snapshot.draft.values[edge, PRESENT] != FREE:
        return free(snapshot, edge)
    return (reject if snapshot.reconstruction.states[edge] else accept)(snapshot, edge)


def swap_kind(snapshot: Snapshot, edge: int) -> Edit:
    anatomy_of(snapshot.candidates)
    _require_selected(snapshot, edge)
    vein = not snapshot.reconstruction.vein[edge]
    return decide("vein" if vein else "artery", [edge], present=True, vein=vein)


def reverse(snapshot: Snapshot, edge: int) -> Edit:
    _require_selected(snapshot, edge)
    backward = not snapshot.reconstruction.backward[edge]
    return decide("reverse", [edge], present=True, backward=backward)


def lock_tree(snapshot: Snapshot, edge: int) -> Edit:
    _require_selected(snapshot, edge)
    tree = connected(snapshot.candidates, snapshot.reconstruction.states, edge, past_forks=True)
    return lock(snapshot, np.array(tree), "confirm a tree")


def reject_in_lasso(snapshot: Snapshot, outline: NDArray) -> Edit:
    paths = snapshot.candidates.paths
    edges = np.flatnonzero(paths.mean(points_in_poly(paths.points, outline)) > 0.5)
    if not len(edges):
        raise InputError("the lasso holds no vessel")
    return decide("reject in a lasso", edges, present=False)


def _require_selected(snapshot: Snapshot, edge: int) -> None:
    if not snapshot.reconstruction.states[edge]:
        raise InputError("point at a vessel of the reconstruction")
