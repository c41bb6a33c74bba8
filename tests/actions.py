"""Random gestures, and what they changed unseen."""

import numpy as np

from napari_vesselunc.graph.edits import Edit
from napari_vesselunc.review.edits import gestures, grafts, new_vessels, reshaping, sweep
from napari_vesselunc.review.edits.sketch import Sketch
from napari_vesselunc.review.trees import LARGE


def random_action(snapshot, rng):
    candidates = snapshot.candidates
    edge, point = int(rng.integers(len(candidates))), rng.choice(candidates.paths.points)
    stroke = point + np.cumsum(rng.normal(0, 12 * candidates.scale, (4, 2)), axis=0)
    stroke[0] = point
    on_edges = [gestures.accept, gestures.reject, gestures.free, gestures.toggle]
    on_edges += [gestures.swap_kind, gestures.reverse, gestures.lock_tree]
    on_edges += [gestures.swap_kind_onwards, gestures.reject_branch]
    on_points = [new_vessels.trace, grafts.join, reshaping.set_width, reshaping.place_disc]
    on_strokes = [new_vessels.freehand, reshaping.redraw, gestures.reject_in_lasso]
    choices = [(make, edge) for make in on_edges] + [(make, *stroke[:2]) for make in on_points]
    choices += [(make, stroke) for make in on_strokes] + [(reshaping.cut, point)]
    choices += [(sweep.confirm, (stops := sweep.stops(snapshot))[rng.integers(len(stops))])]
    choices += [(lambda _, action: Edit(action), action) for action in ("undo", "undo", "redo")]
    remarks = [
        {"note": "hazy"},
        {"status": "second opinion"},
        {"micrometres": 15 / candidates.scale},
    ]
    choices += [(lambda _, k: Edit("remark", **remarks[k]), int(rng.integers(3)))]
    make, *arguments = choices[rng.integers(len(choices))]
    return make(snapshot, *arguments)


def pointed_action(snapshot, rng):
    """Give a gesture on a random vessel, and the edges that the window would have lit up."""
    candidates, trees = snapshot.candidates, snapshot.trees
    paths, weights = candidates.paths, (trees.length + 1) * np.where(trees.on, 1, 0.1)
    edge = int(rng.choice(len(weights), p=weights / weights.sum()))
    point, shown = rng.choice(paths[edge]), gestures.lit(snapshot, edge)
    near = trees.on[paths.owner] & (
        np.abs(paths.points - point).max(axis=1) < 60 * candidates.scale
    )
    other = rng.choice(paths.points[near]) if near.any() else point
    keys = [gestures.toggle, gestures.swap_kind, gestures.swap_kind_onwards, gestures.reject]
    keys += [gestures.reject_branch, gestures.reverse, gestures.lock_tree, gestures.free]
    if (choice := rng.integers(len(keys) + 4)) < len(keys):
        return keys[choice](snapshot, edge), shown
    if choice == len(keys):
        meant = Sketch(snapshot, "").segment_at(point)[0]
        return reshaping.cut(snapshot, point), gestures.lit(snapshot, meant)
    if choice == len(keys) + 1:
        away = point + rng.normal(0, 30 * candidates.scale, 2)
        edit = new_vessels.freehand(snapshot, np.array([point, away]))
        return edit, np.array(edit.reach, int)
    return grafts.join(snapshot, point, other), grafts.moved_by(snapshot, point, other)


def unshown_change(before, after, shown):
    """List large vessels off the disc that went, came, turned, changed kind or were cut off."""
    old, new, count = before.trees, after.trees, len(before.candidates)
    segment = ~before.candidates.is_link & (old.from_disc[:, 1] > 1)
    changed = before.reconstruction.states != after.reconstruction.states[:count]
    for edge in np.flatnonzero(old.on & ~changed & (old.carried >= LARGE) & (old.parent >= 0)):
        changed[edge] = old.parent[edge] not in new.course(edge) and old.parent[edge] not in shown
    size = np.where(old.on, old.carried, old.area)
    return np.setdiff1d(np.flatnonzero(changed & segment & (size >= LARGE)), shown).tolist()
