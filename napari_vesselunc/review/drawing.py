"""Edits that add what the candidates lack. Each function returns one `Edit`."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from skimage.measure import points_in_poly

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.candidates import Anatomy, Candidates
from napari_vesselunc.graph.edits import ASPECTS, FREE, Decision, Drawn, Edit, decide
from napari_vesselunc.graph.junctions import groups
from napari_vesselunc.graph.polylines import Polylines
from napari_vesselunc.imaging.centrelines import smoothed
from napari_vesselunc.imaging.evidence import along
from napari_vesselunc.imaging.tracing import measured_width, traced
from napari_vesselunc.review.review import Review

_SNAP, _STUB = 7.0, 3.0  # frame pixels
_SURE = 0.999


class _Sketch:
    """An edit under construction, and the candidates as they would be after it."""

    def __init__(self, review: Review, action: str) -> None:
        self.review, self.edit = review, Edit(action)
        self.candidates, self.states = review.candidates, review.reconstruction.states.copy()
        self.scale = anatomy_of(self.candidates).scale

    def add(self, *drawn: Drawn, nodes: NDArray | tuple = ()) -> None:
        points = tuple(map(tuple, np.round(nodes, 2).tolist()))
        self.edit = replace(
            self.edit, nodes=self.edit.nodes + points, drawn=self.edit.drawn + drawn
        )
        self.candidates = self.review.draft.after(self.edit, 0).candidates
        self.states = np.pad(self.states, (0, len(self.candidates) - len(self.states)))

    def decide(self, *decisions: Decision) -> None:
        self.edit = replace(self.edit, decisions=self.edit.decisions + decisions)

    def nearest(self, point: NDArray, selected: bool) -> tuple[int, float] | None:
        """The segment within reach of a point, and how far along it the point lies."""
        paths, usable = self.candidates.paths, ~self.candidates.is_link
        usable &= (self.states > 0) | (not selected)
        distance = np.where(usable[paths.owner], np.hypot(*(paths.points - point).T), np.inf)
        if distance.min(initial=np.inf) > _SNAP * self.scale:
            return None
        edge = int(paths.owner[index := distance.argmin()])
        return edge, float(np.hypot(*paths.steps[paths.first[edge] : index].T).sum())

    def split(self, edge: int, distance: float) -> int:
        """Cut a segment in two. Returns the new link between the parts."""
        old, node, new = (
            record(self.candidates, edge),
            len(self.candidates.positions),
            len(self.candidates),
        )
        path = Polylines.of([np.array(old.path)]).resampled(self.scale).points
        at = int(np.clip(round(distance / self.scale), 1, len(path) - 3))
        self.add(
            replace(old, ends=(old.ends[0], node), path=_path(path[: at + 1])),
            replace(old, edge=new, ends=(node + 1, old.ends[1]), path=_path(path[at + 1 :])),
            Drawn(new + 1, (node, node + 1), _path(path[at : at + 2]), _SURE, old.width, True),
            nodes=path[at : at + 2],
        )
        self.states[new:] = self.states[edge]
        if edge < len(values := self.review.draft.values):
            inherited = zip(ASPECTS, values[edge].tolist(), strict=True)
            self.decide(*(Decision(new, aspect, bool(v)) for aspect, v in inherited if v != FREE))
        return new + 1

    def node_at(self, edge: int, distance: float) -> int:
        """An end of the segment if that is near; else the upstream end of a new cut."""
        beyond = self.candidates.paths.lengths[edge] - distance
        if min(distance, beyond) < _STUB * self.scale:
            return int(self.candidates.ends[edge, int(beyond < distance)])
        link = self.split(edge, distance)
        if self.states[edge]:  # a branch must not break the vessel that it leaves
            self.decide(Decision(link, "present", True))
        return int(self.candidates.ends[link, int(self.states[edge] > 2)])

    def link(self, a: int, b: int) -> None:
        """Accept the link between two nodes, drawing it if there is none."""
        candidates = self.candidates
        matches = np.flatnonzero((np.sort(candidates.ends) == sorted((a, b))).all(axis=1))
        edges, edge = (
            anatomy_of(candidates).edges,
            int(matches[0] if len(matches) else len(candidates)),
        )
        if a == b or (len(matches) and not edges["is_link"][edge]):
            raise InputError("choose the ends of two different segments")
        if not len(matches):
            width = float(edges["width"][np.isin(candidates.ends, (a, b)).any(axis=1)].min())
            self.add(Drawn(edge, (a, b), _path(candidates.positions[[a, b]]), 0.5, width, True))
        self.decide(Decision(edge, "present", True))

    def is_loose(self, node: int) -> bool:
        return int((self.candidates.ends[self.states > 0] == node).sum()) <= 1


def anatomy_of(candidates: Candidates) -> Anatomy:
    if not candidates.anatomy:
        raise InputError("this tool needs the retina model")
    return candidates.anatomy


def _path(points: NDArray) -> tuple:
    return tuple(map(tuple, points.round(2).tolist()))


def record(candidates: Candidates, edge: int) -> Drawn:
    is_link, width, *evidence = anatomy_of(candidates).edges[edge].tolist()
    source, target = candidates.ends[edge].tolist()
    probability = float(candidates.probability[edge])
    return Drawn(
        edge,
        (source, target),
        _path(candidates.paths[edge]),
        probability,
        width,
        is_link,
        *evidence,
    )


def trace(review: Review, start: NDArray, stop: NDArray) -> Edit:
    """A missed vessel, along the image evidence between two clicks."""
    anatomy_of(review.candidates)
    return _new_vessel(review, "trace", traced(review.maps, start, stop))


def freehand(review: Review, points: NDArray) -> Edit:
    return _new_vessel(review, "draw", _tidied(review, points))


def _tidied(review: Review, points: NDArray) -> NDArray:
    points = np.clip(points, 0, np.subtract(review.candidates.shape, 1))
    line = Polylines.of([points]).resampled(anatomy_of(review.candidates).scale)
    return smoothed(line, 20).points


def _new_vessel(review: Review, action: str, path: NDArray) -> Edit:
    sketch, maps = _Sketch(review, action), review.maps
    touching = [sketch.nearest(path[end], selected=True) for end in (0, -1)]
    if touching[1] and not touching[0]:
        path, touching = path[::-1], touching[::-1]
    existing = sketch.candidates.paths.taking(sketch.states > 0).points
    apart = KDTree(existing, balanced_tree=False).query(path[::3])[0]
    clear = 3 * np.flatnonzero(apart > _STUB * sketch.scale)
    if len(clear) < 2:
        raise InputError("that stretch is too short, or is already drawn")
    first, last = (clear[0] if touching[0] else 0), (clear[-1] if touching[1] else len(path) - 1)
    # The route may run along a vessel before it leaves it: it branches where it leaves.
    leaving, arriving = path[max(first - 3, 0)], path[min(last + 3, len(path) - 1)]
    path = path[first : last + 1]
    line = Polylines.of([maps.frame.from_photograph(path)])
    kind, width = along(maps, line)[1].mean(), measured_width(maps, line) * sketch.scale
    edge, node = len(sketch.candidates), len(sketch.candidates.positions)
    drawn = Drawn(edge, (node, node + 1), _path(path), _SURE, width, artery=float(kind) / 2)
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
            np.hypot(*(sketch.candidates.positions[ends] - arriving).T) < _SNAP * sketch.scale
        ][:1]:
            if sketch.is_loose(end):
                sketch.link(node + 1, int(end))
    return sketch.edit


def _covered(sketch: _Sketch, path: NDArray) -> list[int]:
    """Unselected segments that the new line draws again."""
    paths, reach = sketch.candidates.paths, _STUB * sketch.scale
    near = (
        (paths.points > path.min(axis=0) - reach) & (paths.points < path.max(axis=0) + reach)
    ).all(axis=1)
    near[near] = np.linalg.norm(paths.points[near, None] - path, axis=2).min(axis=1) < reach
    segment = ~sketch.candidates.is_link
    return np.flatnonzero((paths.mean(near) > 0.7) & segment & (sketch.states == 0)).tolist()


def _segment_at(sketch: _Sketch, point: NDArray) -> tuple[int, float]:
    place = sketch.nearest(point, selected=True) or sketch.nearest(point, selected=False)
    if not place:
        raise InputError("there is no vessel here")
    return place


def cut(review: Review, point: NDArray) -> Edit:
    sketch = _Sketch(review, "cut")
    edge, distance = _segment_at(sketch, point)
    if sketch.candidates.paths.lengths[edge] < _STUB * sketch.scale:
        raise InputError("this segment is too short to cut; reject it instead")
    sketch.decide(Decision(sketch.split(edge, distance), "present", False))
    return sketch.edit


def join(review: Review, one: NDArray, other: NDArray) -> Edit:
    sketch = _Sketch(review, "join")
    nodes = []
    for point in (one, other):
        edge, distance = _segment_at(sketch, point)
        ends = sketch.candidates.ends[edge]
        gaps = np.hypot(*(sketch.candidates.positions[ends] - point).T)
        near_end = gaps.min() < _SNAP * sketch.scale
        nodes.append(int(ends[gaps.argmin()]) if near_end else sketch.node_at(edge, distance))
    sketch.link(*nodes)
    return sketch.edit


def redraw(review: Review, points: NDArray) -> Edit:
    """A stroke replaces the part of the segment that lies between its two ends."""
    sketch, stroke = _Sketch(review, "redraw"), _tidied(review, points)
    old = record(sketch.candidates, _segment_at(sketch, stroke[0])[0])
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
    sketch.add(replace(old, path=_path(_tidied(review, spliced))))
    sketch.decide(Decision(old.edge, "present", True))
    return sketch.edit


def set_width(review: Review, one_wall: NDArray, other_wall: NDArray) -> Edit:
    """From a stroke across the vessel. The width holds up to the next forks."""
    sketch = _Sketch(review, "set width")
    width = round(float(np.hypot(*(one_wall - other_wall))), 2)
    if not 0.5 <= width / sketch.scale <= 40:
        raise InputError("drag across the vessel, from one wall to the other")
    stretch = connected(
        review, _segment_at(sketch, (one_wall + other_wall) / 2)[0], past_forks=False
    )
    sketch.add(*(replace(record(sketch.candidates, edge), width=width) for edge in stretch))
    return sketch.edit


def connected(review: Review, edge: int, past_forks: bool) -> list[int]:
    """An edge with its whole tree, or with its stretch between two forks."""
    ends, on = review.candidates.ends, review.reconstruction.selected
    degree = np.bincount(ends[on].ravel(), minlength=len(review.candidates.positions))
    passable = (degree == 2) | (past_forks & (degree > 2))
    order = np.argsort(ends[on].ravel(), kind="stable")
    nodes, touching = ends[on].ravel()[order], np.flatnonzero(on).repeat(2)[order]
    meet = (nodes[1:] == nodes[:-1]) & passable[nodes[1:]]
    group = groups(len(ends), touching[1:][meet], touching[:-1][meet])
    return np.flatnonzero(group == group[edge]).tolist()


def place_disc(review: Review, centre: NDArray, edge_point: NDArray) -> Edit:
    """A click moves the disc, and a drag from its centre also sets its radius."""
    anatomy, radius = anatomy_of(review.candidates), float(np.hypot(*(edge_point - centre)))
    if radius < 10 * anatomy.scale:
        radius = anatomy.disc[2] if anatomy.disc else 55 * anatomy.scale
    return Edit("move the disc", disc=(float(centre[0]), float(centre[1]), radius))


def place_fovea(review: Review, point: NDArray) -> Edit:
    anatomy_of(review.candidates)
    return Edit("move the fovea", fovea=(float(point[0]), float(point[1])))


def reject_in_lasso(review: Review, outline: NDArray) -> Edit:
    paths = review.candidates.paths
    edges = np.flatnonzero(paths.mean(points_in_poly(paths.points, outline)) > 0.5)
    if not len(edges):
        raise InputError("the lasso holds no vessel")
    return decide("reject in a lasso", edges, present=False)
