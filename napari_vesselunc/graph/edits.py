"""Edits as records, and the draft that results from applying them in order."""

from dataclasses import dataclass, field, replace
from functools import reduce
from operator import add
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.candidates import SEGMENT_END, SEGMENT_OR_LINK, Candidates
from napari_vesselunc.graph.polylines import Polylines

Aspect = Literal["present", "backward", "vein"]
ASPECTS: tuple[Aspect, ...] = ("present", "backward", "vein")
Point = tuple[float, float]
FREE = -1


class Decision(NamedTuple):
    edge: int
    aspect: Aspect
    value: bool | None  # None leaves it to the model again


@dataclass(frozen=True)
class Drawn:
    """A segment or link that takes the place of edge `edge`, or is added as the next one."""

    edge: int
    ends: tuple[int, int]
    path: tuple[Point, ...]
    probability: float
    width: float
    is_link: bool = False
    forward: float = 0.0
    artery: float = 0.0
    overlap: float = 0.0


@dataclass(frozen=True)
class Edit:
    """One gesture: one undo step, and one record in the log."""

    action: str
    decisions: tuple[Decision, ...] = ()
    replaces: tuple[int, ...] = ()  # earlier edits, by place in the log, whose decisions it lifts
    nodes: tuple[Point, ...] = ()  # added after the existing ones
    drawn: tuple[Drawn, ...] = ()
    disc: tuple[float, float, float] | None = None
    fovea: Point | None = None
    unsure: tuple[int, ...] = ()  # edges of a question answered "cannot tell"
    inspected: tuple[int, ...] = ()  # regions of the sweep
    status: str | None = None
    note: str | None = None
    micrometres: float | None = None
    who: str = ""
    when: str = ""


def decide(action: str, edges: NDArray | list[int], **values: bool | None) -> Edit:
    """The same decisions on several edges: `decide("accept", [3], present=True)`."""
    given = [aspect for aspect in ASPECTS if aspect in values]
    return Edit(action, tuple(Decision(int(e), a, values[a]) for e in edges for a in given))


def adopt(action: str, edges: NDArray, states: NDArray, kinds: int) -> Edit:
    """Fix edges as they are in `states`. Direction follows from the roots, and stays free."""
    decisions = [Decision(int(edge), "present", bool(states[edge])) for edge in edges]
    if kinds > 1:
        decisions += [
            Decision(int(e), "vein", bool(states[e] % 2 == 0)) for e in edges if states[e]
        ]
    return Edit(action, tuple(decisions))


@dataclass(frozen=True, eq=False)
class Draft:
    candidates: Candidates
    values: NDArray[np.int8]  # edges × ASPECTS: 0, 1 or FREE
    authors: NDArray[np.int64]  # the same shape: the deciding edit's place in the log
    unsure: frozenset[int] = field(default_factory=frozenset)
    inspected: frozenset[int] = field(default_factory=frozenset)

    @classmethod
    def of(cls, candidates: Candidates) -> "Draft":
        shape = (len(candidates), len(ASPECTS))
        return cls(candidates, np.full(shape, FREE, np.int8), np.full(shape, FREE))

    def after(self, edit: Edit, place: int) -> "Draft":
        candidates = _redrawn(self.candidates, edit)
        blank, known = Draft.of(candidates), len(self.values)
        values, authors = blank.values, blank.authors
        values[:known], authors[:known] = self.values, self.authors
        values[np.isin(authors, edit.replaces)] = FREE
        for edge, aspect, value in edit.decisions:
            cell = edge, ASPECTS.index(aspect)
            values[cell], authors[cell] = FREE if value is None else value, place
        unsure, inspected = self.unsure.union(edit.unsure), self.inspected.union(edit.inspected)
        return Draft(candidates, values, authors, unsure, inspected)

    def decides_as(self, other: "Draft") -> bool:
        return self.candidates is other.candidates and np.array_equal(self.values, other.values)

    def allowed(self, counting: NDArray | bool = True) -> NDArray[np.bool_]:
        """Edges × states, under the decisions for which `counting` is true."""
        candidates, kinds = self.candidates, self.candidates.kinds
        present, backward, vein = np.where(counting, self.values, FREE).T[..., None]
        ways, colours = np.divmod(np.arange(2 * kinds), kinds)
        on = (present != 0) & (backward != 1 - ways) & (vein != 1 - colours)
        required = present[:, 0] == 1
        if candidates.anatomy:  # a link needs the segments at both its ends
            needed = np.isin(candidates.ends[:, 0], used := candidates.ends[required])
            needed |= np.isin(candidates.ends[:, 1], used)
            required |= needed & ~candidates.is_link
        return np.column_stack([~required, on])


def _redrawn(candidates: Candidates, edit: Edit) -> Candidates:
    anatomy = candidates.anatomy
    if anatomy is None or not (edit.drawn or edit.disc or edit.fovea):
        return candidates
    count = max([len(candidates), *(drawn.edge + 1 for drawn in edit.drawn)])
    ends, probability = (
        np.resize(candidates.ends, (count, 2)),
        np.resize(candidates.probability, count),
    )
    edges = np.concatenate([anatomy.edges, np.zeros(count - len(candidates), SEGMENT_OR_LINK)])
    paths, done = [], 0  # runs of unchanged lines, between the drawn ones
    for drawn in sorted({drawn.edge: drawn for drawn in edit.drawn}.values(), key=lambda d: d.edge):
        ends[drawn.edge], probability[drawn.edge] = drawn.ends, drawn.probability
        edges[drawn.edge] = drawn.is_link, drawn.width, drawn.forward, drawn.artery, drawn.overlap
        paths += [candidates.paths.between(done, drawn.edge), Polylines.of([np.array(drawn.path)])]
        done = drawn.edge + 1
    added = np.zeros(len(edit.nodes), SEGMENT_END)
    added["root"], added["arms"], added["rim"] = -3, 4, max(candidates.shape)
    anatomy = replace(
        anatomy,
        edges=edges,
        nodes=np.concatenate([anatomy.nodes, added]),
        disc=edit.disc or anatomy.disc,
        fovea=edit.fovea or anatomy.fovea,
    )
    positions = np.vstack([candidates.positions, np.reshape(edit.nodes, (-1, 2))])
    lines = reduce(add, paths, Polylines.of([])) + candidates.paths.between(done, count)
    if len(lines) != count:
        raise ValueError("drawn edges must follow the existing ones without a gap")
    return Candidates(candidates.shape, positions, ends, lines, probability, anatomy)
