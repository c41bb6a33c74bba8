"""A random gesture of any kind."""

import numpy as np

from napari_vesselunc.graph.edits import Edit
from napari_vesselunc.review.edits import gestures, grafts, new_vessels, reshaping, sweep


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
