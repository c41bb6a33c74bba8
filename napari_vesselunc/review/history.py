"""The edit log only grows. Undo and redo are records too, and move a cursor."""

from dataclasses import dataclass
from functools import reduce

from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.edits import Draft, Edit
from napari_vesselunc.inference.dual import Decomposition

_MOVES = {"undo": -1, "redo": 1, "status": 0}


@dataclass(eq=False)
class Step:
    """A place in the undo history. It remembers its reconstruction, so that undo restores it."""

    draft: Draft
    solution: Decomposition | None = None


@dataclass(frozen=True)
class History:
    log: tuple[Edit, ...]
    steps: tuple[Step, ...]
    cursor: int

    @classmethod
    def of(cls, candidates: Candidates, log: tuple[Edit, ...]) -> "History":
        return reduce(cls.after, log, cls((), (Step(Draft.of(candidates)),), 0))

    @property
    def step(self) -> Step:
        return self.steps[self.cursor]

    def after(self, edit: Edit) -> "History":
        log = (*self.log, edit)
        if edit.action in _MOVES:
            cursor = min(max(self.cursor + _MOVES[edit.action], 0), len(self.steps) - 1)
            return History(log, self.steps, cursor)
        step = Step(self.step.draft.after(edit, len(self.log)))
        return History(log, (*self.steps[: self.cursor + 1], step), self.cursor + 1)
