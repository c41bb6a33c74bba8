"""Build one edit from several changes to the candidates."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.calibres import LEAST_ERROR
from napari_vesselunc.graph.candidates import SEGMENT_OR_LINK, Anatomy, Candidates
from napari_vesselunc.graph.edits import ASPECTS, FREE, Decision, Drawn, Edit
from napari_vesselunc.graph.polylines import Polylines
from napari_vesselunc.graph.states import is_backward
from napari_vesselunc.imaging.centrelines import smoothed
from napari_vesselunc.imaging.evidence import along
from napari_vesselunc.imaging.widths import measure_widths
from napari_vesselunc.review.snapshot import Snapshot

SNAP, STUB, _FORKABLE = 7.0, 3.0, 5.0  # frame pixels
SURE = 0.999


class Sketch:
    """An edit under construction, and the candidates as they would be after it."""

    def __init__(self, snapshot: Snapshot, action: str) -> None:
        self.snapshot, self.edit = snapshot, Edit(action, reach=())
        self.candidates, self.states = snapshot.candidates, snapshot.reconstruction.states.copy()
        self.scale = anatomy_of(self.candidates).scale

    def add(self, *drawn: Drawn, nodes: NDArray | tuple = ()) -> None:
        points = tuple(map(tuple, np.round(nodes, 2).tolist()))
        self.edit = replace(
            self.edit, nodes=self.edit.nodes + points, drawn=self.edit.drawn + drawn
        )
        self.candidates = self.snapshot.draft.after(self.edit, 0).candidates
        self.states = np.pad(self.states, (0, len(self.candidates) - len(self.states)))

    def measured(self, drawn: Drawn) -> Drawn:
        return measured(
            drawn, self.candidates, self.snapshot.pixels, self.snapshot.settings.weights
        )

    def add_vessel(self, path: NDArray) -> tuple[int, int]:
        """Draw a segment along (points, 2), of the kind and width seen. Gives its two nodes."""
        edge, node, maps = (
            len(self.candidates),
            len(self.candidates.positions),
            self.snapshot.maps(),
        )
        artery = float(along(maps, Polylines.of([maps.frame.from_photograph(path)]))[1].mean()) / 2
        drawn = self.measured(Drawn(edge, (node, node + 1), as_path(path), SURE, 0, artery=artery))
        width = float(np.median([pair[0] for pair in drawn.widths if pair] or [2 * self.scale]))
        self.add(replace(drawn, width=width), nodes=path[[0, -1]])
        self.decide(Decision(edge, "present", True))
        return drawn.ends

    def decide(self, *decisions: Decision) -> None:
        self.edit = replace(self.edit, decisions=self.edit.decisions + decisions)

    def hold(self, edges: ArrayLike, states: ArrayLike) -> None:
        holds = zip(np.asarray(edges).tolist(), np.asarray(states).tolist(), strict=True)
        self.edit = replace(self.edit, holds=(*self.edit.holds, *holds))

    def segment_at(self, point: NDArray) -> tuple[int, float]:
        """Give the segment that is meant, and how far along it the point lies."""
        place = self.nearest(point, self.states > 0) or self.nearest(point, True)
        if not place:
            raise InputError("there is no vessel here")
        return place

    def nearest(
        self, point: NDArray, among: NDArray | bool, reach: float = SNAP
    ) -> tuple[int, float] | None:
        """The segment within reach of a point, and how far along it the point lies."""
        paths, usable = self.candidates.paths, ~self.candidates.is_link & among
        distance = np.where(usable[paths.owner], np.hypot(*(paths.points - point).T), np.inf)
        if distance.min(initial=np.inf) > reach * self.scale:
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
            replace(_part(old, path[: at + 1]), ends=(old.ends[0], node)),
            replace(_part(old, path[at + 1 :]), edge=new, ends=(node + 1, old.ends[1])),
            Drawn(new + 1, (node, node + 1), as_path(path[at : at + 2]), SURE, old.width, True),
            nodes=path[at : at + 2],
        )
        self.states[new:] = self.states[edge]
        if self.states[edge]:
            self.hold([edge, new, new + 1], [self.states[edge]] * 3)
        if edge < len(values := self.snapshot.draft.values):
            inherited = zip(ASPECTS, values[edge].tolist(), strict=True)
            self.decide(*(Decision(new, aspect, bool(v)) for aspect, v in inherited if v != FREE))
        return new + 1

    def fork_near(self, point: NDArray, avoiding: ArrayLike = ()) -> int:
        """Give a node that a branch can leave from: a loose tip there, or else a new fork."""
        candidates, others = self.candidates, ~np.isin(np.arange(len(self.states)), avoiding)
        on, lengths = (self.states > 0) & others, candidates.paths.lengths / self.scale
        if not (place := self.nearest(point, on) or self.nearest(point, others)):
            raise InputError("drag from a branch to another vessel, which it comes from")
        edge, is_turned = place[0], is_backward(self.states, 2)[place[0]]
        heads = candidates.ends[edge, [int(not is_turned)] if on[edge] else [0, 1]]
        for head in heads.tolist():
            gap = np.linalg.norm(candidates.positions[head] - point) / self.scale
            if (gap < SNAP or lengths[edge] < _FORKABLE) and self.is_loose(head, avoiding):
                return head
        # A segment's end may be full, or be its start; the middle of a segment never is.
        edge, distance = self.nearest(point, on & (lengths >= _FORKABLE), 4 * SNAP) or place
        if candidates.paths.lengths[edge] < STUB * self.scale:
            raise InputError("this piece is too short to carry a branch; point further along it")
        link = self.split(edge, distance)
        self.decide(Decision(link, "present", True))
        return int(self.candidates.ends[link, int(is_backward(self.states, 2)[edge])])

    def link(self, parent: int, node: int, path: NDArray | None = None) -> None:
        """Accept the link from one node to another, drawing it if there is none."""
        candidates = self.candidates
        matches = np.flatnonzero((np.sort(candidates.ends) == sorted((parent, node))).all(axis=1))
        edge = int(matches[0] if len(matches) else len(candidates))
        if parent == node or (len(matches) and not candidates.is_link[edge]):
            raise InputError("choose the ends of two different segments")
        if not len(matches):
            touching = np.isin(candidates.ends, (parent, node)).any(axis=1)
            width = float(anatomy_of(candidates).edges["width"][touching].min())
            line = as_path(candidates.positions[[parent, node]] if path is None else path)
            self.add(Drawn(edge, (parent, node), line, 0.5, width, True))
        backward = bool(self.candidates.ends[edge, 0] != parent)
        self.decide(Decision(edge, "present", True), Decision(edge, "backward", backward))

    def is_loose(self, node: int, ignoring: ArrayLike = ()) -> bool:
        on = (self.states > 0) & ~np.isin(np.arange(len(self.states)), ignoring)
        return int((self.candidates.ends[on] == node).sum()) <= 1


def anatomy_of(candidates: Candidates) -> Anatomy:
    if not candidates.anatomy:
        raise InputError("this tool needs the retina model")
    return candidates.anatomy


def as_path(points: NDArray) -> tuple:
    return tuple(map(tuple, points.round(2).tolist()))


def record(candidates: Candidates, edge: int) -> Drawn:
    evidence = anatomy_of(candidates).edges[edge]
    source, target = candidates.ends[edge].tolist()
    probability, profile = float(candidates.probability[edge]), anatomy_of(candidates).widths
    return Drawn(
        edge,
        (source, target),
        as_path(candidates.paths[edge]),
        probability,
        **{name: evidence[name].item() for name in SEGMENT_OR_LINK.names or ()},
        widths=()
        if profile is None
        else _as_widths(Polylines(profile, candidates.paths.first)[edge]),
    )


def measured(drawn: Drawn, candidates: Candidates, pixels: NDArray | None, weights: Path) -> Drawn:
    """Give a drawn segment its widths, as a found one has them."""
    if pixels is None:
        return replace(drawn, widths=())
    line, blur = Polylines.of([np.array(drawn.path)]), anatomy_of(candidates).blur
    return replace(
        drawn, widths=_as_widths(measure_widths(pixels, line, candidates.scale, weights, blur)[0])
    )


def with_one_width(drawn: Drawn, width: float) -> Drawn:
    """As a person set it."""
    return replace(
        drawn, width=width, widths=((width, round(LEAST_ERROR * width, 2)),) * len(drawn.path)
    )


def _as_widths(profile: NDArray) -> tuple:
    return tuple(None if np.isnan(width) else (width, error) for width, error in profile.tolist())


def _part(drawn: Drawn, path: NDArray) -> Drawn:
    """With the widths of the nearest of its old points."""
    nearest = np.linalg.norm(path[:, None] - drawn.path, axis=2).argmin(axis=1)
    widths = tuple(drawn.widths[k] for k in nearest) if drawn.widths else ()
    return replace(drawn, path=as_path(path), widths=widths)


def tidied(snapshot: Snapshot, points: NDArray) -> NDArray:
    points = np.clip(points, 0, np.subtract(snapshot.candidates.shape, 1))
    line = Polylines.of([points]).resampled(anatomy_of(snapshot.candidates).scale)
    return smoothed(line, 20).points
