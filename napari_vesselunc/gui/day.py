"""The Worklist tab: a folder's images, and this image's status, note and expert tracing."""

from pathlib import Path
from typing import TYPE_CHECKING

from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import QComboBox, QLineEdit, QListWidget, QWidget

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.edits import Edit
from napari_vesselunc.gui import strokes
from napari_vesselunc.gui.parts import QUIET, button, column, label, row
from napari_vesselunc.io.folders import expert_tracing
from napari_vesselunc.io.worklist import Item, Worklist
from napari_vesselunc.review.review import STATUSES, Review
from napari_vesselunc.review.view import View

if TYPE_CHECKING:
    from napari_vesselunc.gui.widget import VesselWidget


class Day(QWidget):
    _listed, _scored = Signal(object), Signal(object, object, str)

    def __init__(self, widget: "VesselWidget") -> None:
        super().__init__()
        self._widget = widget
        self.worklist: Worklist | None = None
        self._rows: list[str] = []
        self._scored_states: object = None
        self.list, self.status, self.note, self.reviewer = (
            QListWidget(),
            QComboBox(),
            QLineEdit(),
            QLineEdit(),
        )
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.clicked.connect(lambda index: self._go_to_row(index.row()))
        self.status.addItems([status.capitalize() for status in STATUSES])
        self.status.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.status.activated.connect(lambda index: self.mark(status=STATUSES[index]))
        self.note.setPlaceholderText("Note on this image")
        self.note.editingFinished.connect(self.keep_note)
        self.reviewer.setPlaceholderText("Your name for the log (default: your login)")
        self.reviewer.editingFinished.connect(self.reviewer.clearFocus)
        self.expert, self.scores = (
            button("Show the expert’s tracing", widget.refresh),
            label(style=QUIET),
        )
        self.expert.setCheckable(True)
        steps = row(
            button("Previous", lambda: self.step(-1), "P"),
            button("Next", lambda: self.step(1), "N"),
        )
        by_doubt = button("Most uncertain first", self._sort)
        self.setLayout(
            column(
                self.list,
                steps,
                by_doubt,
                row(self.status, self.note),
                self.reviewer,
                self.expert,
                self.scores,
            )
        )
        self._listed.connect(self._start)
        self._scored.connect(self._show_expert)

    def open_folder(self, *paths: Path) -> None:
        widget = self._widget
        parts = paths, widget.settings, widget.opener.review_of, widget.updated.emit
        widget.live.call(lambda: self._listed.emit(Worklist(*parts)))

    def close_folder(self) -> None:
        if self.worklist:
            self.worklist.close()
        self.worklist = None

    def prepare_next(self) -> None:
        if self.worklist:
            self.worklist.prepare_next()

    def step(self, step: int) -> None:
        if self.worklist and (item := self.worklist.neighbour(step)):
            self._go(item)
        else:
            self._widget.say(
                "There is no further image." if self.worklist else "Open a folder first."
            )

    def mark(self, status: str | None = None, note: str | None = None) -> None:
        self._widget.edit(lambda _: Edit("status", status=status, note=note))

    def keep_note(self) -> None:
        if self.note.isModified():
            self.note.setModified(False)
            self.mark(note=self.note.text())
        self.note.clearFocus()

    def refresh(self, view: View | None) -> None:
        review = view.review if view else None
        if review and not self._widget.live.busy:
            self.status.setCurrentIndex(STATUSES.index(review.status))
            if not self.note.isModified():
                self.note.setText(review.note)
            if (
                self.worklist
                and review.log
                and review.origin.path == self.worklist.current.path.absolute()
            ):
                self.worklist.current.status, self.worklist.current.note = (
                    review.status,
                    review.note,
                )
        items = self.worklist.items if self.worklist else []
        rows = [str(item) for item in items]
        if rows != self._rows:
            self._rows = rows
            self.list.clear()
            self.list.addItems(rows)
        if self.worklist:
            self.list.setCurrentRow(items.index(self.worklist.current))
        self._compare_with_expert(view)

    def _go_to_row(self, row: int) -> None:
        if self.worklist:
            self._go(self.worklist.items[row])

    def _sort(self) -> None:
        if self.worklist:
            self.worklist.sort_by_doubt()

    def _start(self, worklist: Worklist) -> None:
        self.close_folder()
        self.worklist = worklist
        self._widget.tabs.setCurrentWidget(self)
        self._go(worklist.current)

    def _go(self, item: Item) -> None:
        worklist = self.worklist
        assert worklist
        opener = worklist.opener(item)

        def opened() -> Review:
            try:
                return opener()
            except InputError as error:
                item.note = str(error).removeprefix(f"{item.path.name}: ")
                raise

        self._widget.start(item.path.name, opened)

    def _compare_with_expert(self, view: View | None) -> None:
        path = view.review.origin.path if view else None
        tracing = path and expert_tracing(path)
        self.expert.setVisible(bool(tracing))
        if not (view and tracing and self.expert.isChecked()):
            self._scored_states, self._widget.scene.expert = None, strokes.NOTHING
            self.scores.setText("")
        elif self._scored_states is not view.reconstruction.states:
            self._scored_states = view.reconstruction.states
            self._widget.live.aside(lambda: self._scored.emit(view, *_expert(view, tracing)))

    def _show_expert(self, view: View, tracing: strokes.Strokes, scores: str) -> None:
        if view.reconstruction.states is self._scored_states:
            self._widget.scene.expert = tracing
            self.scores.setText(scores)
            self._widget.scene.show()


def _expert(view: View, tracing: Path) -> tuple[strokes.Strokes, str]:
    from napari_vesselunc.learn.labels import Labels
    from napari_vesselunc.learn.scores import Scorer

    labels = Labels.read(tracing)
    scores, web = Scorer(labels)(view.draft.candidates, view.reconstruction.states), labels.skeleton
    text = (
        "Navy: the expert. We found {recall:.0%} of it, and {precision:.0%} of ours is right "
        "(F1 {f1:.3f}). {paths_correct:.0%} of its paths are whole."
    )
    return strokes.painted(strokes.chain(web.smooth_links()), (10, 20, 90)), text.format(**scores)
