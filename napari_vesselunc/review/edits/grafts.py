"""Say that a branch comes from a trunk. The trunk is never cut, turned or given another kind."""

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.edits import FREE, VEIN, Decision, Edit
from napari_vesselunc.graph.states import with_kind
from napari_vesselunc.imaging.tracing import traced
from napari_vesselunc.review.edits.gestures import reaching
from napari_vesselunc.review.edits.sketch import SNAP, Sketch, anatomy_of
from napari_vesselunc.review.snapshot import Snapshot
from napari_vesselunc.review.trees import Trees

_STRAIGHT = 25.0  # frame pixels: a longer gap is bridged along the image
_DETOUR = 0.1  # what a pixel along the branch counts, against one of the gap


def join(
    snapshot: Snapshot, on_branch: NDArray, on_trunk: NDArray, vein: bool | None = None
) -> Edit:
    """Hang the branch at one point on the vessel at another, or lead it to the disc.

    It takes that vessel's kind. On the disc it keeps its own, unless `vein` says otherwise.
    """
    sketch, trees = Sketch(snapshot, "join"), snapshot.trees
    branch, trunk, on_trunk = _meant(sketch, on_branch, on_trunk)
    node, edges = _start_of_branch(trees, branch, trunk, on_trunk)
    start, path = sketch.candidates.positions[node], None
    if trunk is None:  # trees start on the disc, each on its own
        route = traced(snapshot.maps(), on_trunk, start)
        parent = sketch.add_vessel(route[: max(len(route) - 2, 2)])[1]
    else:
        others = np.flatnonzero(trees.root != trees.root[trunk])
        parent = sketch.fork_near(on_trunk, avoiding=np.r_[edges, others])
        fork = sketch.candidates.positions[parent]
        if np.linalg.norm(fork - start) > _STRAIGHT * sketch.scale:
            path = np.vstack([fork, traced(snapshot.maps(), fork, start)[1:-1], start])
    if trunk is not None and trees.on[trunk]:
        vein = snapshot.reconstruction.vein[trunk]
    vein = snapshot.reconstruction.vein[branch] if vein is None else vein
    hang(sketch, parent, node, edges, bool(vein), path)
    return sketch.edit


def moved_by(snapshot: Snapshot, on_branch: NDArray, on_trunk: NDArray) -> NDArray[np.int64]:
    """List the edges that `join` would hang on the trunk, to be shown during the drag."""
    meant = _meant(Sketch(snapshot, ""), on_branch, on_trunk)
    return snapshot.trees.with_sisters(_start_of_branch(snapshot.trees, *meant)[1])


def hang(
    sketch: Sketch, parent: int, node: int, edges: NDArray, vein: bool, path: NDArray | None = None
) -> None:
    """Link `parent` to `node`, where the branch of (n,) `edges` now starts."""
    trees, values = sketch.snapshot.trees, sketch.snapshot.draft.values
    at_node = trees.on & ((trees.tail == node) | (trees.head == node))
    old = np.setdiff1d(np.flatnonzero(at_node), edges).tolist()
    sketch.decide(*(Decision(edge, "present", False) for edge in old))
    sketch.decide(*(Decision(e, "vein", vein) for e in edges.tolist() if values[e, VEIN] != FREE))
    sketch.link(parent, node, path)
    # The branch is held whole. Between its new start and its old root, it now runs the other way.
    arriving = edges[trees.on[edges] & (trees.head[edges] == node)]
    turned = np.isin(edges, trees.course(arriving[0]) if len(arriving) else [])
    sketch.decide(*(Decision(edge, "backward", None) for edge in edges[turned].tolist()))
    states = with_kind(sketch.states[edges], vein)
    sketch.hold(edges[~turned & (states > 0)], states[~turned & (states > 0)])
    # A link may not leave a segment's start, so a turned stretch can need other links at its forks.
    turned_segments = edges[turned & ~trees.candidates.is_link[edges]].tolist()
    sketch.decide(*(Decision(edge, "present", True) for edge in turned_segments))
    ends = trees.candidates.ends
    forks = np.isin(ends[edges], ends[edges[turned]]).any(axis=1) & trees.candidates.is_link[edges]
    sketch.hold(edges[forks], np.full(forks.sum(), FREE))
    sketch.decide(*(Decision(edge, "present", None) for edge in edges[forks].tolist()))
    reach = [*(sketch.edit.reach or ()), *edges.tolist(), *old]
    sketch.edit = reaching(sketch.edit, reach)


def _meant(sketch: Sketch, start: NDArray, stop: NDArray) -> tuple[int, int | None, NDArray]:
    """Give a drag's branch, its trunk or None for the disc, and the point on that."""
    branch, disc = sketch.segment_at(start)[0], anatomy_of(sketch.candidates).disc
    if disc and np.linalg.norm(stop - disc[:2]) < disc[2]:
        return branch, None, stop
    # At a crossing, the vessel that it does not hang on yet is the one meant.
    trees = sketch.snapshot.trees
    elsewhere = trees.on & (trees.root != trees.root[branch])
    trunk = (sketch.nearest(stop, elsewhere) or sketch.segment_at(stop))[0]
    if _is_backwards(trees, branch, trunk):
        return trunk, branch, start
    return branch, trunk, stop


def _is_backwards(trees: Trees, branch: int, trunk: int) -> bool:
    """Whether the drag plainly began on the trunk."""
    if not (trees.on[branch] and trees.on[trunk]):
        return bool(trees.on[branch])
    if trunk in trees.hanging(branch):
        return True
    areas = [trees.area[edges].sum() for edges in (trees.vessel(branch), trees.tree(trunk))]
    is_main = trees.parent[trees.origin(branch)] < 0
    return bool(
        trees.rooted[branch] and not trees.rooted[trunk] and is_main and areas[0] > areas[1]
    )


def _start_of_branch(
    trees: Trees, branch: int, trunk: int | None, point: NDArray
) -> tuple[int, NDArray]:
    """Choose the segment end nearest the trunk, and give it with the branch that lies beyond."""
    candidates, scale = trees.candidates, trees.candidates.scale
    course = np.array(trees.course(branch))
    shared = np.isin(course, [] if trunk is None else trees.course(trunk))
    course = course[~shared]
    along = np.cumsum(trees.length[course]) - trees.length[branch]
    options = [
        (_DETOUR * distance, trees.tail[edge], trees.hanging(edge))
        for edge, distance in zip(course, along, strict=True)
        if not candidates.is_link[edge]
    ]
    if not options:
        raise InputError("drag from a branch to another vessel, which it comes from")
    if not trees.rooted[branch] and not shared.any():
        whole = trees.tree(branch)  # it may have been traced from its tip
        ends = [node for node in np.unique(candidates.ends[whole]) if trees.degree[node] <= 1]
        options += [(SNAP / 2, node, whole) for node in ends]
    _, node, edges = min(
        options,
        key=lambda option: (
            option[0] + np.linalg.norm(candidates.positions[option[1]] - point) / scale
        ),
    )
    return int(node), edges
