"""Build one edit from several changes to the candidates."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.candidates import Anatomy, Candidates
from napari_vesselunc.graph.edits import ASPECTS, FREE, Decision, Drawn, Edit
from napari_vesselunc.graph.polylines import Polylines
from napari_vesselunc.graph.states import is_backward
from napari_vesselunc.imaging.centrelines import smoothed
from napari_vesselunc.review.snapshot import Snapshot

SNAP, STUB = 7.0, 3.0  # frame pixels
SURE = 0.999


class Sketch:
    """An edit under construction, and the candidates as they would be after it."""

    def __init__(self, snapshot: Snapshot, action: str) -> None:
        self.snapshot, self.edit = snapshot, Edit(action)
        self.candidates, self.states = snapshot.candidates, snapshot.reconstruction.states.copy()
        self.scale = anatomy_of(self.candidates).scale

    def add(self, *drawn: Drawn, nodes: NDArray | tuple = ()) -> None:
        points = tuple(map(tuple, np.round(nodes, 2).tolist()))
        self.edit = replace(
            self.edit, nodes=self.edit.nodes + points, drawn=self.edit.drawn + drawn
        )
        self.candidates = self.snapshot.draft.after(self.edit, 0).candidates
        self.states = np.pad(self.states, (0, len(self.candidates) - len(self.states)))

    def decide(self, *decisions: Decision) -> None:
        self.edit = replace(self.edit, decisions=self.edit.decisions + decisions)

    def nearest(self, point: NDArray, selected: bool) -> tuple[int, float] | None:
        """The segment within reach of a point, and how far along it the point lies."""
        paths, usable = self.candidates.paths, ~self.candidates.is_link
        usable &= (self.states > 0) | (not selected)
        distance = np.where(usable[paths.owner], np.hypot(*(paths.points - point).T), np.inf)
        if distance.min(initial=np.inf) > SNAP * self.scale:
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
            replace(old, ends=(old.ends[0], node), path=as_path(path[: at + 1])),
            replace(old, edge=new, ends=(node + 1, old.ends[1]), path=as_path(path[at + 1 :])),
            Drawn(new + 1, (node, node + 1), as_path(path[at : at + 2]), SURE, old.width, True),
            nodes=path[at : at + 2],
        )
        self.states[new:] = self.states[edge]
        if edge < len(values := self.snapshot.draft.values):
            inherited = zip(ASPECTS, values[edge].tolist(), strict=True)
            self.decide(*(Decision(new, aspect, bool(v)) for aspect, v in inherited if v != FREE))
        return new + 1

    def node_at(self, edge: int, distance: float) -> int:
        """An end of the segment if that is near; else the upstream end of a new cut."""
        beyond = self.candidates.paths.lengths[edge] - distance
        if min(distance, beyond) < STUB * self.scale:
            return int(self.candidates.ends[edge, int(beyond < distance)])
        link = self.split(edge, distance)
        if self.states[edge]:  # a branch must not break the vessel that it leaves
            self.decide(Decision(link, "present", True))
        return int(self.candidates.ends[link, int(is_backward(self.states, 2)[edge])])

    def link(self, a: int, b: int) -> None:
        """Accept the link between two nodes, drawing it if there is none."""
        candidates = self.candidates
        matches = np.flatnonzero((np.sort(candidates.ends) == sorted((a, b))).all(axis=1))
        edges, edge = (
            anatomy_of(candidates).edges,
            int(matches[0] if len(matches) else len(candidates)),
        )
        if a == b or (len(matches) and not candidates.is_link[edge]):
            raise InputError("choose the ends of two different segments")
        if not len(matches):
            width = float(edges["width"][np.isin(candidates.ends, (a, b)).any(axis=1)].min())
            self.add(Drawn(edge, (a, b), as_path(candidates.positions[[a, b]]), 0.5, width, True))
        self.decide(Decision(edge, "present", True))

    def is_loose(self, node: int) -> bool:
        return int((self.candidates.ends[self.states > 0] == node).sum()) <= 1


def anatomy_of(candidates: Candidates) -> Anatomy:
    if not candidates.anatomy:
        raise InputError("this tool needs the retina model")
    return candidates.anatomy


def as_path(points: NDArray) -> tuple:
    return tuple(map(tuple, points.round(2).tolist()))


def record(candidates: Candidates, edge: int) -> Drawn:
    is_link, width, *evidence = anatomy_of(candidates).edges[edge].tolist()
    source, target = candidates.ends[edge].tolist()
    probability = float(candidates.probability[edge])
    return Drawn(
        edge,
        (source, target),
        as_path(candidates.paths[edge]),
        probability,
        width,
        is_link,
        *evidence,
    )


def tidied(snapshot: Snapshot, points: NDArray) -> NDArray:
    points = np.clip(points, 0, np.subtract(snapshot.candidates.shape, 1))
    line = Polylines.of([points]).resampled(anatomy_of(snapshot.candidates).scale)
    return smoothed(line, 20).points
