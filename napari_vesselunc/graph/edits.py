"""Edits as records, and the draft that results from applying them in order."""

from dataclasses import dataclass, field, replace
from functools import reduce
from operator import add
from types import EllipsisType
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.candidates import SEGMENT_END, SEGMENT_OR_LINK, Candidates
from napari_vesselunc.graph.carried import Carried
from napari_vesselunc.graph.polylines import Polylines
from napari_vesselunc.graph.states import States, is_vein

Aspect = Literal["present", "backward", "vein"]
ASPECTS: tuple[Aspect, ...] = ("present", "backward", "vein")
PRESENT, BACKWARD, VEIN = range(3)
STATUSES = ("open", "done", "ungradable", "second opinion")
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
    widths: tuple[tuple[float, float] | None, ...] = ()  # by point, if measured: width and error


@dataclass(frozen=True)
class Site:
    """A grader's word on where a vessel is measured. It replaces an earlier one for its edge."""

    edge: int
    use: Literal["automatic", "confirmed", "excluded", "branches"]
    stretch: tuple[Point, Point] | None = None  # its two ends, on the centreline
    walls: tuple[tuple[Point, Point], ...] = ()  # pairs of opposite points, placed by hand
    width: tuple[float, float] | None = None  # with its error, from that stretch or those walls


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
    no_fovea: bool = False  # it is not in view
    sites: tuple[Site, ...] = ()
    unsure: tuple[int, ...] = ()  # edges of a question answered "cannot tell"
    settles: tuple[str, ...] = ()  # questions and stops of the sweep that it is done with
    inspected: tuple[int, ...] = ()  # in format version 1: cells of a 4 × 4 sweep
    reach: tuple[int, ...] | None = None  # edges that were shown as changing; None for any
    holds: tuple[tuple[int, int], ...] = ()  # edges, each with the state that it keeps, or FREE
    confirms: bool = False  # it left the trees as they were
    status: str | None = None
    note: str | None = None
    micrometres: float | None = None  # 0 withdraws a size that was typed
    carried: Carried | None = None  # from other visits; it replaces what was carried before
    who: str = ""
    when: str = ""

    @property
    def is_remark(self) -> bool:
        """Whether it sets a status, a note, a pixel size or carried evidence."""
        return (self.status, self.note, self.micrometres, self.carried) != (None,) * 4

    @property
    def is_correction(self) -> bool:
        """Whether it changed the trees, a landmark or what is measured."""
        is_confirmation = self.confirms or self.action.startswith("confirm")
        parts = self.decisions, self.drawn, self.disc, self.fovea, self.no_fovea, self.sites
        return any(parts) and not is_confirmation


def decide(
    action: str,
    edges: ArrayLike,
    *,
    present: bool | EllipsisType | None = ...,
    vein: bool | EllipsisType | None = ...,
    backward: bool | EllipsisType | None = ...,
) -> Edit:
    """Make an edit with the same decisions on several edges: `decide("accept", [3], present=True)`.

    Args:
        action: What the log calls it.
        edges: (n,) edge numbers, or a boolean mask over all edges.
        present: Whether they are vessels. Here and below, None frees an earlier decision.
        vein: Whether they are veins, if present.
        backward: Whether they run from target to source, if present.
    """
    chosen = np.atleast_1d(list(edges) if isinstance(edges, set | frozenset) else edges)
    values = dict(zip(ASPECTS, (present, backward, vein), strict=True))
    given = {aspect: value for aspect, value in values.items() if value is not ...}
    if not given or any(value not in (True, False, None) for value in given.values()):
        raise InputError("give present, vein or backward, each as True, False or None")
    if chosen.ndim > 1 or (chosen.size and chosen.dtype.kind not in "biu"):
        raise InputError("edges must be a list of edge numbers, or a mask over all edges")
    numbers = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
    decisions = (
        Decision(edge, aspect, None if value is None else bool(value))
        for edge in numbers.tolist()
        for aspect, value in given.items()
    )
    return Edit(action, tuple(decisions))


def adopt(action: str, edges: NDArray, states: States, kinds: int) -> Edit:
    """Fix (n,) `edges` as they are in `states`. Direction follows the roots, and stays free."""
    chosen = [int(edge) for edge in edges]
    decisions = [Decision(edge, "present", bool(states[edge])) for edge in chosen]
    if kinds > 1:
        vein = is_vein(states, kinds)
        decisions += [Decision(edge, "vein", bool(vein[edge])) for edge in chosen if states[edge]]
    return Edit(action, tuple(decisions))


@dataclass(frozen=True, eq=False)
class Draft:
    """All that the edits in force have made of the candidates."""

    candidates: Candidates
    values: NDArray[np.int8]  # (edges, ASPECTS): 0, 1 or FREE
    authors: NDArray[np.int64]  # the same shape: the deciding edit's place in the log
    held: NDArray[np.int8]  # by edge: the state that the reconstruction keeps, or FREE
    sites: dict[int, Site] = field(default_factory=dict)
    unsure: frozenset[int] = frozenset()
    settled: frozenset[str] = frozenset()
    inspected: frozenset[int] = frozenset()
    status: str = STATUSES[0]
    note: str = ""
    micrometres: float = 0  # as typed
    edit_count: int = 0  # without remarks
    corrections: int = 0
    carried: Carried = field(default_factory=Carried)

    @classmethod
    def of(cls, candidates: Candidates) -> Draft:
        shape = (len(candidates), len(ASPECTS))
        values = np.full(shape, FREE, np.int8)
        return cls(candidates, values, np.full(shape, FREE), values[:, 0].copy())

    def after(self, edit: Edit, place: int) -> Draft:
        """Apply the edit that stands at `place` in the log."""
        candidates = _redrawn(self.candidates, edit)
        blank, known = Draft.of(candidates), len(self.values)
        values, authors, held = blank.values, blank.authors, blank.held
        values[:known], authors[:known] = self.values, self.authors
        values[np.isin(authors, edit.replaces)] = FREE
        for edge, aspect, value in edit.decisions:
            if not 0 <= edge < len(values):
                raise InputError(f"there is no edge {edge}")
            cell = edge, ASPECTS.index(aspect)
            values[cell], authors[cell] = FREE if value is None else value, place
        if edit.reach is not None or not (
            edit.decisions or edit.drawn or edit.disc or edit.carried
        ):
            held[:known] = self.held
        for edge, state in edit.holds:
            held[edge] = state
        if any(not 0 <= site.edge < len(values) for site in edit.sites):
            raise InputError("a measurement site names no edge")
        return Draft(
            candidates,
            values,
            authors,
            held,
            self.sites | {site.edge: site for site in edit.sites},
            self.unsure.union(edit.unsure),
            self.settled.union(edit.settles),
            self.inspected.union(edit.inspected),
            edit.status if edit.status in STATUSES else self.status,
            self.note if edit.note is None else edit.note,
            self.micrometres if edit.micrometres is None else edit.micrometres,
            self.edit_count + (not edit.is_remark and edit.action != "status"),
            self.corrections + edit.is_correction,
            edit.carried or self.carried,
        )

    def decides_as(self, other: Draft) -> bool:
        """Whether both give the same model."""
        is_same = self.candidates is other.candidates and np.array_equal(self.values, other.values)
        return is_same and self.carried is other.carried and np.array_equal(self.held, other.held)

    def allowed(self, counting: NDArray | bool = True) -> NDArray[np.bool_]:
        """Give the (edges, states) that obey the decisions for which `counting` is true."""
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
    if anatomy is None or not (edit.drawn or edit.disc or edit.fovea or edit.no_fovea):
        return candidates
    count = max([len(candidates), *(drawn.edge + 1 for drawn in edit.drawn)])
    ends = np.resize(candidates.ends, (count, 2))
    probability = np.resize(candidates.probability, count)
    edges = np.concatenate([anatomy.edges, np.zeros(count - len(candidates), SEGMENT_OR_LINK)])
    in_order = sorted({drawn.edge: drawn for drawn in edit.drawn}.values(), key=lambda d: d.edge)
    for drawn in in_order:
        ends[drawn.edge], probability[drawn.edge] = drawn.ends, drawn.probability
        edges[drawn.edge] = drawn.is_link, drawn.width, drawn.forward, drawn.artery, drawn.overlap

    def spliced(old: Polylines, new: list[NDArray]) -> Polylines:
        runs, done = [Polylines.of([])], 0
        for drawn, line in zip(in_order, new, strict=True):
            runs += [old.between(done, drawn.edge), Polylines.of([line])]
            done = drawn.edge + 1
        return reduce(add, runs) + old.between(done, count)

    paths = spliced(candidates.paths, [np.array(drawn.path) for drawn in in_order])
    if len(paths) != count:
        raise ValueError("drawn edges must follow the existing ones without a gap")
    widths = None
    if anatomy.widths is not None or any(drawn.widths for drawn in in_order):
        new = [
            np.array(
                [pair or (np.nan, np.nan) for pair in drawn.widths or [None] * len(drawn.path)]
            )
            for drawn in in_order
        ]
        widths = spliced(Polylines(candidates.profile, candidates.paths.first), new).points
    added, sure = np.zeros(len(edit.nodes), SEGMENT_END), anatomy.confidence
    added["root"], added["arms"], added["rim"] = -3, 4, max(candidates.shape)
    anatomy = replace(
        anatomy,
        edges=edges,
        nodes=np.concatenate([anatomy.nodes, added]),
        disc=edit.disc or anatomy.disc,
        fovea=None if edit.no_fovea else edit.fovea or anatomy.fovea,
        widths=widths,
        confidence=sure and (1.0 if edit.disc else sure[0], 1.0 if edit.fovea else sure[1]),
    )
    positions = np.vstack([candidates.positions, np.reshape(edit.nodes, (-1, 2))])
    return Candidates(candidates.shape, positions, ends, paths, probability, anatomy)
