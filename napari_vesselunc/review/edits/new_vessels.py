"""Edits that add a vessel which the candidates lack."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.edits import Decision, Drawn, Edit
from napari_vesselunc.graph.polylines import Polylines
from napari_vesselunc.imaging.evidence import along
from napari_vesselunc.imaging.tracing import traced
from napari_vesselunc.review.edits.sketch import (
    SNAP,
    STUB,
    SURE,
    Sketch,
    anatomy_of,
    as_path,
    tidied,
)
from napari_vesselunc.review.snapshot import Snapshot


def trace(snapshot: Snapshot, start: NDArray, stop: NDArray) -> Edit:
    """A missed vessel, along the image evidence between two clicks."""
    anatomy_of(snapshot.candidates)
    return _new_vessel(snapshot, "trace", traced(snapshot.maps(), start, stop))


def freehand(snapshot: Snapshot, points: NDArray) -> Edit:
    return _new_vessel(snapshot, "draw", tidied(snapshot, points))


def _new_vessel(snapshot: Snapshot, action: str, path: NDArray) -> Edit:
    sketch, maps = Sketch(snapshot, action), snapshot.maps()
    touching = [sketch.nearest(path[end], selected=True) for end in (0, -1)]
    if touching[1] and not touching[0]:
        path, touching = path[::-1], touching[::-1]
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
    line = Polylines.of([maps.frame.from_photograph(path)])
    edge, node = len(sketch.candidates), len(sketch.candidates.positions)
    kind = float(along(maps, line)[1].mean())
    drawn = sketch.measured(Drawn(edge, (node, node + 1), as_path(path), SURE, 0, artery=kind / 2))
    drawn = replace(drawn, width=float(np.median([pair[0] for pair in drawn.widths if pair])))
    covered = _covered(sketch, path)
    sketch.add(drawn, nodes=path[[0, -1]])
    sketch.decide(
        Decision(edge, "present", True), *(Decision(e, "present", False) for e in covered)
    )
    if touching[0] and (place := sketch.nearest(leaving, selected=True)):
        sketch.link(sketch.node_at(*place), node)
    # The far end joins only a loose end: touching the side of a vessel is as likely a crossing.
    if touching[1] and (place := sketch.nearest(arriving, selected=True)):
        ends = sketch.candidates.ends[place[0]]
        for end in ends[
            np.hypot(*(sketch.candidates.positions[ends] - arriving).T) < SNAP * sketch.scale
        ][:1]:
            if sketch.is_loose(end):
                sketch.link(node + 1, int(end))
    return sketch.edit


def _covered(sketch: Sketch, path: NDArray) -> list[int]:
    """Unselected segments that the new line draws again."""
    paths, reach = sketch.candidates.paths, STUB * sketch.scale
    near = paths.reaching(path.min(axis=0) - reach, path.max(axis=0) + reach)[paths.owner]
    near[near] = np.linalg.norm(paths.points[near, None] - path, axis=2).min(axis=1) < reach
    segment = ~sketch.candidates.is_link
    return np.flatnonzero((paths.mean(near) > 0.7) & segment & (sketch.states == 0)).tolist()
