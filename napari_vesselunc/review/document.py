"""A review as an immutable document: candidates, costs, what made them, and the log of edits."""

from dataclasses import dataclass, field, replace
from functools import reduce
from pathlib import Path
from typing import Literal
from uuid import uuid4

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.edits import Draft, Edit
from napari_vesselunc.graph.retina import Costs
from napari_vesselunc.graph.states import States
from napari_vesselunc.imaging.field import DISC_RADIUS

_DISC_MICROMETRES = (600, 4500)  # across; nine eyes in ten lie from 1,400 to 2,200


@dataclass(frozen=True)
class Subject:
    """The photograph, or the candidate graph, that a review is about."""

    name: str
    path: Path | None = None
    fingerprint: str | None = None  # of its pixels
    micrometres: float | None = None
    eye: str | None = None

    @property
    def is_graph(self) -> bool:
        return self.name.lower().endswith(".json")


@dataclass(frozen=True)
class Provenance:
    """What made the candidates and the costs."""

    version: str
    weights: str | None  # the bundle's digest
    costs: str  # "default", or a learned model's file name
    vessels: str  # "network" or "given"


@dataclass(frozen=True)
class Reading:
    """Whose review this is. With no grader, the first to edit it in the window takes it."""

    id: str = field(default_factory=lambda: uuid4().hex)
    grader: str = ""
    role: Literal["grader", "adjudicator"] = "grader"
    based_on: tuple[str, ...] = ()  # the readings that it was copied from, or adjudicates


@dataclass(frozen=True, eq=False)
class Document:
    subject: Subject
    provenance: Provenance
    costs: Costs | None  # None in the paper's model
    steps: tuple[Draft, ...]  # the undo history; the first is unedited
    cursor: int = 0
    log: tuple[Edit, ...] = ()  # only grows: undo and redo are records too
    states: States | None = None  # the reconstruction last shown
    reading: Reading = field(default_factory=Reading)

    @classmethod
    def of(
        cls,
        subject: Subject,
        provenance: Provenance,
        candidates: Candidates,
        costs: Costs | None,
        log: tuple[Edit, ...] = (),
    ) -> Document:
        return reduce(cls.after, log, cls(subject, provenance, costs, (Draft.of(candidates),)))

    @property
    def unedited(self) -> Candidates:
        return self.steps[0].candidates

    @property
    def draft(self) -> Draft:
        return self.steps[self.cursor]

    @property
    def can_undo(self) -> bool:
        return self.cursor > 0

    @property
    def can_redo(self) -> bool:
        return self.cursor + 1 < len(self.steps)

    @property
    def micrometres(self) -> float | None:
        """The size of a pixel: as typed, or else as it came with the photograph."""
        sizes = (self.draft.micrometres, self.subject.micrometres)
        return next((size for size in sizes if size and self.is_possible_size(size)), None)

    def after(self, edit: Edit) -> Document:
        """Append an edit to the log. The result has no reconstruction yet."""
        steps, cursor, place = self.steps, self.cursor, len(self.log)
        if edit.action in ("undo", "redo"):
            cursor = max(cursor - 1, 0) if edit.action == "undo" else cursor + self.can_redo
        elif edit.action == "status":  # format version 1's remarks lie outside the undo history
            steps = tuple(step.after(edit, place) for step in steps)
        else:
            steps, cursor = (*steps[: cursor + 1], self.draft.after(edit, place)), cursor + 1
        return replace(self, steps=steps, cursor=cursor, log=(*self.log, edit), states=None)

    def begins_with(self, earlier: Document) -> bool:
        """Whether the log holds all of another's. An upgrade may have added widths to its edits."""
        ours, theirs = ([(e.action, e.when, e.decisions) for e in d.log] for d in (self, earlier))
        return ours[: len(theirs)] == theirs

    def is_possible_size(self, micrometres: float) -> bool:
        """Whether a pixel of this size makes the disc, or a usual one at this scale, human."""
        least, most = _DISC_MICROMETRES
        sizes = (across * micrometres for across in self._discs())
        return self.subject.is_graph or any(least <= size <= most for size in sizes)

    def require_possible_size(self, micrometres: float) -> None:
        if not self.is_possible_size(micrometres):
            across = self._discs()[0]
            raise InputError(
                f"a pixel size of {micrometres:g} µm would make the optic disc "
                f"{across * micrometres / 1000:.2g} mm wide; about {1800 / across:.2g} µm would fit"
            )

    def _discs(self) -> list[float]:
        candidates = self.draft.candidates
        disc = candidates.anatomy and candidates.anatomy.disc
        return [*([2 * disc[2]] if disc else []), 2 * DISC_RADIUS * candidates.scale]
