"""The Worklist tab: a folder's images, and this image's grader, status, note and expert tracing."""

import getpass
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from pathlib import Path

from numpy.typing import NDArray
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QListWidget, QWidget

from napari_vesselunc.editor.editor import Editor
from napari_vesselunc.editor.worklist import Item
from napari_vesselunc.graph.edits import STATUSES, Edit
from napari_vesselunc.gui.cohort_bar import CohortBar
from napari_vesselunc.gui.controls import QUIET, Choice, Field, Label, button, column, row
from napari_vesselunc.io.files import legible
from napari_vesselunc.io.folders import expert_tracing
from napari_vesselunc.review.snapshot import Snapshot
from napari_vesselunc.settings import ADJUDICATOR


class WorklistTab(QWidget):
    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._editor, self.list = editor, QListWidget()
        self._shown: list[Item] = []
        self._opening = 0
        self._tracing: Path | None = None
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.clicked.connect(lambda index: self._go_to(index.row()))
        self.status = Choice({status.capitalize(): status for status in STATUSES}, self._set_status)
        self.note = Field("Note on this image", self._set_note)
        self.grader = Field("Your name", self._set_grader)
        self.role = Choice({"Grader": "", "Adjudicator": ADJUDICATOR}, self._set_role)
        self.cohort = CohortBar(editor)
        self.expert, self.scores = (
            button("Expert’s tracing", editor.show),
            Label(style=QUIET, lines=2),
        )
        self.expert.setCheckable(True)
        self.passed_over = Label(style=QUIET, lines=1)
        self.keys = {"N": partial(self.step, 1), "P": partial(self.step, -1)}
        steps = row(button("Previous", self.keys["P"], "P"), button("Next", self.keys["N"], "N"))
        tools = row(button("Most uncertain first", self._sort), self.expert)
        who, about = row(self.grader, self.role), row(self.status, self.note)
        self.setLayout(
            column(who, self.list, self.passed_over, steps, about, tools, self.scores, self.cohort)
        )
        editor.before_leaving.append(self.note.finish)
        editor.listen(self.refresh)

    def step(self, step: int) -> None:
        worklist = self._editor.worklist
        if worklist and 0 <= worklist.place + step < len(worklist.items):
            self._go_to(worklist.place + step)
        else:
            self._editor.say("There is no further image." if worklist else "Open a folder first.")

    def refresh(self) -> None:
        editor = self._editor
        snapshot, worklist = editor.snapshot, editor.worklist
        for control in self.status, self.note:
            control.setEnabled(bool(snapshot))
        if not editor.busy:
            self.status.show_value(snapshot.draft.status if snapshot else STATUSES[0])
            self.note.show_text(snapshot.draft.note if snapshot else "")
        self.grader.show_text((editor.settings.grader or "").removesuffix(ADJUDICATOR))
        self.role.show_value(ADJUDICATOR * editor.settings.adjudicates)
        items = worklist.items if worklist else []
        if len(items) != len(self._shown):
            self.list.clear()
            self.list.addItems([""] * len(items))
            self._shown = []
        for place, (item, shown) in enumerate(zip_longest(items, self._shown)):
            if item is not shown and (line := self.list.item(place)):
                line.setText(str(item))
        self._shown = list(items)
        self.list.setCurrentRow(worklist.place if worklist else -1)
        passed = worklist.passed_over if worklist else {}
        if (
            text := f"{len(passed)} other files were passed over." * bool(passed)
        ) != self.passed_over.text():
            self.passed_over.setText(text)
            reasons = (f"{legible(path.name)}: {why}" for path, why in list(passed.items())[:30])
            self.passed_over.explain("\n".join(reasons))
        self._compare_with_expert(snapshot)

    def _go_to(self, place: int) -> None:
        if worklist := self._editor.worklist:
            worklist.place = place
            self._editor.open(worklist.current.path)

    def _sort(self) -> None:
        if self._editor.worklist:
            self._editor.worklist.sort_by_expected_error(self._editor.settings)

    def _set_status(self, status: str) -> None:
        edit = Edit("set the status", status=status)
        self._editor.edit(lambda now: None if now.draft.status == status else edit)

    def _set_note(self, note: str) -> None:
        edit = Edit("write a note", note=note)
        self._editor.edit(lambda now: None if now.draft.note == note else edit)

    def _set_role(self, _role: str) -> None:
        self._set_grader(self.grader.text())

    def _set_grader(self, name: str) -> None:
        editor, grader = self._editor, " ".join(name.split()) or None
        if role := self.role.currentData():
            grader = (grader or getpass.getuser()) + role
        if grader != editor.settings.grader:
            editor.settings = replace(editor.settings, grader=grader)
            editor.reopen()
            if editor.worklist:
                editor.worklist.survey(editor.settings)

    def _compare_with_expert(self, snapshot: Snapshot | None) -> None:
        editor, path = self._editor, snapshot and snapshot.document.subject.path
        if snapshot and self._opening != editor.view.opening:
            self._opening, self._tracing = (
                editor.view.opening,
                expert_tracing(path) if path else None,
            )
        self.expert.setEnabled(bool(snapshot and self._tracing))
        if not (snapshot and self._tracing and self.expert.isChecked()):
            editor.jobs.cancel("expert")
            self.scores.setText("")
            if editor.view.expert is not None:
                editor.show(expert=None)
        elif not editor.jobs.has("expert", snapshot.reconstruction):
            work = partial(_scored, snapshot, self._tracing)
            editor.jobs.start("expert", snapshot.reconstruction, work, self._show_expert)

    def _show_expert(self, found: tuple[NDArray, str]) -> None:
        self.scores.setText(found[1])
        self._editor.show(expert=found[0])


def _scored(snapshot: Snapshot, tracing: Path) -> tuple[NDArray, str]:
    from napari_vesselunc.learn.labels import Labels
    from napari_vesselunc.learn.scores import Scorer

    labels, anatomy = Labels.read(tracing), snapshot.candidates.anatomy
    scores = Scorer(labels, anatomy.disc if anatomy else None)(
        snapshot.candidates, snapshot.reconstruction.states
    )
    text = (
        "Navy: the expert. We found {recall:.0%} of it, and {precision:.0%} of ours is right "
        "(F1 {f1:.3f}). {paths_correct:.0%} of its paths are whole."
    )
    return labels.skeleton.smooth_links(), text.format(**scores)
