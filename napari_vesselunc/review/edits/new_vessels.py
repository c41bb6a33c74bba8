"""Edits that add a vessel which the candidates lack."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.edits import Decision, Edit
from napari_vesselunc.imaging.tracing import traced
from napari_vesselunc.review.edits.grafts import hang
from napari_vesselunc.review.edits.sketch import (
    SNAP,
    STUB,
    Sketch,
    anatomy_of,
    tidied,
)
from napari_vesselunc.review.snapshot import Snapshot
from napari_vesselunc.review.trees import Trees


def trace(snapshot: Snapshot, start: NDArray, stop: NDArray) -> Edit:
    """A missed vessel, along the image evidence between two clicks."""
    anatomy_of(snapshot.candidates)
    return new_vessel(snapshot, "trace", traced(snapshot.maps(), start, stop))


def freehand(snapshot: Snapshot, points: NDArray) -> Edit:
    return new_vessel(snapshot, "draw", tidied(snapshot, points))


def new_vessel(snapshot: Snapshot, action: str, path: NDArray, vein: bool | None = None) -> Edit:
    """Add a vessel along (points, 2) `path`. It hangs on the trunk that it starts or ends at.

    With no trunk, its kind is that of `vein`, of what it joins, or of its colour.
    """
    sketch, trees = Sketch(snapshot, action), snapshot.trees
    touching = [sketch.nearest(path[end], trees.on) for end in (0, -1)]
    ranks = [
        (trees.rooted[place[0]], trees.area[trees.tree(place[0])].sum()) if place else (False, 0)
        for place in touching
    ]
    disc = anatomy_of(snapshot.candidates).disc or (0, 0, 0)
    on_disc = np.linalg.norm(path[[0, -1]] - disc[:2], axis=1) < disc[2]
    if (on_disc[1], ranks[1]) > (on_disc[0], ranks[0]):
        path, touching, on_disc = path[::-1], touching[::-1], on_disc[::-1]
    if on_disc[0]:
        touching[0] = None  # trees start on the disc
    paths, reach = sketch.candidates.paths, STUB * sketch.scale
    around = paths.reaching(path.min(axis=0) - reach, path.max(axis=0) + reach)
    existing = paths.taking(around & (sketch.states > 0)).points
    apart = KDTree(existing, balanced_tree=False).query(path[::3])[0]
    clear = 3 * np.flatnonzero(apart > reach)
    if len(clear) < 2:
        raise InputError("that stretch is too short, or is already drawn")
    first, last = (clear[0] if touching[0] else 0), (clear[-1] if touching[1] else len(path) - 1)
    # The route may run along a vessel before it leaves it: it branches where it leaves.
    leaving, arriving = path[max(first - 3, 0)], path[min(last + 3, len(path) - 1)]
    path = path[first : last + 1]
    sketch.decide(*(Decision(edge, "present", False) for edge in _covered(sketch, path)))
    edge, (start, stop) = len(sketch.candidates), sketch.add_vessel(path)
    if touching[0] and (place := sketch.nearest(leaving, sketch.states > 0)):
        vein = bool(snapshot.reconstruction.vein[place[0]])
        sketch.link(sketch.fork_near(leaving, [edge]), start)
    # The far end joins only a loose end: touching the side of a vessel is as likely a crossing.
    if touching[1] and (loose := _loose_end(trees, arriving, touching[0])):
        end, segment = loose
        vein = bool(snapshot.reconstruction.vein[segment]) if vein is None else vein
        hang(sketch, stop, end, trees.tree(segment), vein)
    if vein is not None:
        sketch.decide(Decision(edge, "vein", vein))
    return sketch.edit


def _loose_end(
    trees: Trees, point: NDArray, trunk: tuple[int, float] | None
) -> tuple[int, int] | None:
    """Find a detached tree's end by a point: its node, and its segment."""
    candidates = trees.candidates
    detached = trees.on & ~trees.rooted & (trees.root != (trees.root[trunk[0]] if trunk else -1))
    gaps = np.linalg.norm(candidates.positions[candidates.ends] - point, axis=2) / candidates.scale
    gaps[~detached[:, None] | (trees.degree[candidates.ends] > 1)] = np.inf
    edge, end = np.unravel_index(gaps.argmin(), gaps.shape)
    return (int(candidates.ends[edge, end]), int(edge)) if gaps.min() < 2 * SNAP else None


def _covered(sketch: Sketch, path: NDArray) -> list[int]:
    """Unselected segments that the new line draws again."""
    paths, reach = sketch.candidates.paths, STUB * sketch.scale
    near = paths.reaching(path.min(axis=0) - reach, path.max(axis=0) + reach)[paths.owner]
    near[near] = np.linalg.norm(paths.points[near, None] - path, axis=2).min(axis=1) < reach
    segment = ~sketch.candidates.is_link
    return np.flatnonzero((paths.mean(near) > 0.7) & segment & (sketch.states == 0)).tolist()
