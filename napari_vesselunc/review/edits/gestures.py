"""Decisions on the vessels that a person points at. Each function returns one `Edit`."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray
from skimage.measure import points_in_poly

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.edits import ASPECTS, FREE, PRESENT, VEIN, Decision, Edit, adopt, decide
from napari_vesselunc.graph.states import with_kind
from napari_vesselunc.review.edits.sketch import anatomy_of
from napari_vesselunc.review.snapshot import Snapshot


def lit(snapshot: Snapshot, edge: int) -> NDArray[np.int64]:
    """List the edges that an edit of this one may change, which the pointer lights up."""
    trees = snapshot.trees
    if trees.on[edge]:
        return trees.with_sisters(trees.vessel(edge))
    return np.unique(np.concatenate([[edge], *trees.vessels_at(snapshot.candidates.ends[edge])]))


def reaching(edit: Edit, edges: ArrayLike = ()) -> Edit:
    """Keep every large vessel as it is, but for `edges` and what hangs on those overruled."""
    return replace(edit, reach=tuple(np.asarray(edges, int).tolist()))


def accept(snapshot: Snapshot, edge: int) -> Edit:
    """Of two vessels that a link joins, the lesser gives way."""
    trees = snapshot.trees
    joined = [] if trees.on[edge] else trees.vessels_at(snapshot.candidates.ends[edge])
    reach = min(joined, key=lambda edges: trees.area[edges].sum(), default=np.empty(0))
    return reaching(decide("accept", [edge], present=True), reach)


def reject(snapshot: Snapshot, edge: int) -> Edit:
    return rejection(snapshot, "reject", np.array([edge]))


def reject_branch(snapshot: Snapshot, edge: int) -> Edit:
    """Remove a false line with all that hangs on it; one that is not from the disc goes whole."""
    trees = snapshot.trees
    first = trees.last_fork(_selected(snapshot, edge))
    edges = trees.hanging(first) if trees.rooted[edge] else trees.vessel(edge)
    return rejection(snapshot, "reject a branch", edges)


def free(snapshot: Snapshot, edge: int) -> Edit:
    edit = decide("free", [edge], present=None, backward=None, vein=None)
    return reaching(edit, lit(snapshot, edge))


def toggle(snapshot: Snapshot, edge: int) -> Edit:
    """Remove what is drawn and add what is not. A second click hands it back to the model."""
    author, log = snapshot.draft.authors[edge, PRESENT], snapshot.document.log
    if snapshot.draft.values[edge, PRESENT] != FREE and log[author].action in ("accept", "reject"):
        return free(snapshot, edge)
    return (reject if snapshot.reconstruction.states[edge] else accept)(snapshot, edge)


def swap_kind(snapshot: Snapshot, edge: int) -> Edit:
    """Change the kind of a whole vessel, from end to end."""
    trees = snapshot.trees
    vessel = trees.vessel(_selected(snapshot, edge))
    spine = np.intersect1d(trees.course(edge) + trees.onwards(edge), vessel)
    return of_kind(snapshot, vessel, spine, not snapshot.reconstruction.vein[edge])


def swap_kind_onwards(snapshot: Snapshot, edge: int) -> Edit:
    """Change the kind from the last junction on, where one vessel was taken for another."""
    trees = snapshot.trees
    branch = trees.hanging(trees.last_fork(_selected(snapshot, edge)))
    return of_kind(snapshot, branch, trees.onwards(edge), not snapshot.reconstruction.vein[edge])


def of_kind(snapshot: Snapshot, edges: NDArray, seen: ArrayLike, vein: bool) -> Edit:
    """Give (n,) `edges` one kind, and part them from a trunk of the other.

    It is decided for those `seen`. The other branches follow, and can still be asked about.
    """
    anatomy_of(snapshot.candidates)
    trees, best, is_link = snapshot.trees, snapshot.reconstruction, snapshot.candidates.is_link
    inside = np.isin(np.arange(len(is_link)), edges)
    other_kind = trees.on & ~inside & (best.vein != vein)
    ends = snapshot.candidates.ends
    parted = inside & is_link & np.isin(ends, ends[other_kind]).any(axis=1)
    segments = np.intersect1d(seen, np.flatnonzero(~is_link))
    edit = decide("vein" if vein else "artery", segments, present=True, vein=vein)
    values, kept = snapshot.draft.values, np.flatnonzero(inside & ~parted)
    earlier = [Decision(e, "vein", vein) for e in kept.tolist() if values[e, VEIN] != FREE]
    earlier += [Decision(e, "present", False) for e in np.flatnonzero(parted).tolist()]
    holds = zip(kept.tolist(), with_kind(best.states[kept], vein).tolist(), strict=True)
    edit = replace(edit, decisions=(*earlier, *edit.decisions), holds=tuple(holds))
    return reaching(edit, edges)


def reverse(snapshot: Snapshot, edge: int) -> Edit:
    """Turn a vessel round. It may leave its trunk, even if that fork was confirmed."""
    vessel, trees = lit(snapshot, _selected(snapshot, edge)), snapshot.trees
    is_link = snapshot.candidates.is_link
    # A link could turn only with its trunk, so the segment that it leads to is the one meant.
    edge = next((step for step in trees.onwards(edge) if not is_link[step]), edge)
    backward = not snapshot.reconstruction.backward[edge]
    forks = vessel[(trees.parent[vessel] >= 0) & ~np.isin(trees.parent[vessel], vessel)]
    forks = forks[is_link[forks] & (snapshot.draft.values[forks, PRESENT] == 1)]
    freed = decide("reverse", forks, present=None, backward=None, vein=None).decisions
    turned = decide("reverse", [edge], present=True, backward=backward).decisions
    return reaching(Edit("reverse", freed + turned), vessel)


def lock_tree(snapshot: Snapshot, edge: int) -> Edit:
    return lock(snapshot, snapshot.trees.tree(_selected(snapshot, edge)), "confirm a tree")


def lock(snapshot: Snapshot, edges: NDArray, action: str) -> Edit:
    """Confirm edges as they stand. Earlier decisions keep their own record."""
    edit = adopt(action, edges, snapshot.reconstruction.states, snapshot.candidates.kinds)
    values = snapshot.draft.values
    undecided = (d for d in edit.decisions if values[d.edge, ASPECTS.index(d.aspect)] == FREE)
    return reaching(replace(edit, decisions=tuple(undecided)))


def reject_in_lasso(snapshot: Snapshot, outline: NDArray) -> Edit:
    paths = snapshot.candidates.paths
    edges = np.flatnonzero(paths.mean(points_in_poly(paths.points, outline)) > 0.5)
    if not len(edges):
        raise InputError("the lasso holds no vessel")
    return rejection(snapshot, "reject in a lasso", edges)


def rejection(snapshot: Snapshot, action: str, edges: NDArray) -> Edit:
    """Reject (n,) `edges`. The links at a segment's ends go with it, even if confirmed."""
    candidates, ends = snapshot.candidates, snapshot.candidates.ends
    needing = np.isin(ends, ends[edges[~candidates.is_link[edges]]]).any(axis=1)
    links = np.flatnonzero(needing & candidates.is_link & (snapshot.draft.values[:, PRESENT] == 1))
    freed = decide(action, links, present=None).decisions
    return reaching(Edit(action, freed + decide(action, edges, present=False).decisions))


def _selected(snapshot: Snapshot, edge: int) -> int:
    if not snapshot.reconstruction.states[edge]:
        raise InputError("point at a vessel of the reconstruction")
    return edge
