"""Edits that reshape a vessel or move a landmark. Each function returns one `Edit`."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.edits import FREE, Decision, Edit
from napari_vesselunc.graph.junctions import connected
from napari_vesselunc.imaging.field import DISC_RADIUS
from napari_vesselunc.review.edits.gestures import reaching
from napari_vesselunc.review.edits.sketch import (
    STUB,
    Sketch,
    anatomy_of,
    as_path,
    record,
    tidied,
    with_one_width,
)
from napari_vesselunc.review.snapshot import Snapshot
from napari_vesselunc.review.trees import AT_THE_DISC


def cut(snapshot: Snapshot, point: NDArray) -> Edit:
    sketch = Sketch(snapshot, "cut")
    edge, distance = sketch.segment_at(point)
    if sketch.candidates.paths.lengths[edge] < STUB * sketch.scale:
        raise InputError("this segment is too short to cut; reject it instead")
    sketch.decide(Decision(sketch.split(edge, distance), "present", False))
    return sketch.edit


def redraw(snapshot: Snapshot, points: NDArray) -> Edit:
    """A stroke replaces the part of the segment that lies between its two ends."""
    sketch, stroke = Sketch(snapshot, "redraw"), tidied(snapshot, points)
    old = record(sketch.candidates, sketch.segment_at(stroke[0])[0])
    path = np.array(old.path)
    a, b = (int(np.hypot(*(path - stroke[end]).T).argmin()) for end in (0, -1))
    if a == b:
        raise InputError("start and end the stroke on the same segment")
    spliced = np.vstack(
        [
            path[: max(min(a, b), 1)],
            stroke[:: np.sign(b - a)],
            path[min(max(a, b) + 1, len(path) - 1) :],
        ]
    )
    sketch.add(sketch.measured(replace(old, path=as_path(tidied(snapshot, spliced)))))
    sketch.decide(Decision(old.edge, "present", True))
    return sketch.edit


def set_width(snapshot: Snapshot, one_wall: NDArray, other_wall: NDArray) -> Edit:
    """From a stroke across the vessel. The width holds up to the next forks."""
    sketch = Sketch(snapshot, "set width")
    width = round(float(np.hypot(*(one_wall - other_wall))), 2)
    if not 0.5 <= width / sketch.scale <= 40:
        raise InputError("drag across the vessel, from one wall to the other")
    stretch = connected(
        snapshot.candidates,
        snapshot.reconstruction.states,
        sketch.segment_at((one_wall + other_wall) / 2)[0],
        past_forks=False,
    )
    sketch.add(*(with_one_width(record(sketch.candidates, edge), width) for edge in stretch))
    return sketch.edit


def place_disc(snapshot: Snapshot, centre: NDArray, edge_point: NDArray) -> Edit:
    """A click moves the disc, and a drag from its centre also sets its radius."""
    anatomy, radius = anatomy_of(snapshot.candidates), float(np.hypot(*(edge_point - centre)))
    if radius < 10 * anatomy.scale:
        radius = anatomy.disc[2] if anatomy.disc else DISC_RADIUS * anatomy.scale
    return with_disc(snapshot, (float(centre[0]), float(centre[1]), radius))


def with_disc(snapshot: Snapshot, disc: tuple[float, float, float]) -> Edit:
    """Solve again what lies on the disc; if it was far off, all trees that nobody has touched."""
    trees, old = snapshot.trees, anatomy_of(snapshot.candidates).disc
    away = np.linalg.norm(snapshot.candidates.paths.tips - disc[:2], axis=2).max(axis=1)
    reach = (away < AT_THE_DISC * disc[2]) | (trees.from_disc[:, 1] < AT_THE_DISC)
    if not old or np.linalg.norm(np.subtract(old, disc)) > disc[2]:
        decided = (snapshot.draft.values != FREE).any(axis=1) & trees.on
        reach |= ~np.isin(trees.root, trees.root[decided])
    return reaching(Edit("move the disc", disc=disc), np.flatnonzero(reach))


def place_fovea(snapshot: Snapshot, point: NDArray) -> Edit:
    anatomy_of(snapshot.candidates)
    return Edit("move the fovea", fovea=(float(point[0]), float(point[1])), reach=())
