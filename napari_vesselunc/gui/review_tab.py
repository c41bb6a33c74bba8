"""The Review tab: questions, alternatives, disagreements, single samples and the sweep."""

from functools import partial

from numpy.typing import NDArray
from qtpy.QtWidgets import QWidget

from napari_vesselunc.editor.editor import Editor
from napari_vesselunc.editor.view import SELECT, box_around, whole_image
from napari_vesselunc.graph.edits import Edit
from napari_vesselunc.gui.card import Card
from napari_vesselunc.gui.controls import QUIET, Label, button, column, row
from napari_vesselunc.gui.tools import ALTERNATIVES, choose_tool
from napari_vesselunc.review.edits import sweep
from napari_vesselunc.review.questions.alternatives import alternatives, within
from napari_vesselunc.review.questions.compare import disagreements
from napari_vesselunc.review.questions.queue import Question, Queue
from napari_vesselunc.review.questions.topics import MAX_ANSWERS
from napari_vesselunc.review.snapshot import Snapshot

_LITTLE = 0.001  # of the tree: an answer worth less is not worth a person's time


class ReviewTab(QWidget):
    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._editor, self.card = editor, Card(self.answer, self._preview)
        self.question: Question | None = None
        self._opening, self._rank, self._region, self._sample = 0, 0, -1, -1
        self.remaining, self.inspected = Label(lines=2), Label(style=QUIET, lines=1)
        self._confirm = button("Confirm region", self.confirm_region, "Enter")
        rows = [
            row(
                button("Next question", self.next_question, "Q"),
                button("Whole image", self.stop, "Z"),
            ),
            row(button("Sweep", self.next_region, "W"), self._confirm),
            row(
                button(ALTERNATIVES, partial(choose_tool, editor, ALTERNATIVES), "M"),
                button("Next sample", partial(self.step_sample, 1), "."),
            ),
        ]
        self.setLayout(column(self.remaining, *rows, self.inspected, self.card, None))
        self.keys = {
            **{str(k + 1): partial(self.answer, k) for k in range(MAX_ANSWERS)},
            "0": partial(self.answer, None),
            "Q": self.next_question,
            "Z": self.stop,
            "W": self.next_region,
            "Enter": self.confirm_region,
            ".": partial(self.step_sample, 1),
            ",": partial(self.step_sample, -1),
        }
        editor.listen(self.refresh)

    def refresh(self) -> None:
        editor = self._editor
        snapshot, view, queue = editor.snapshot, editor.view, editor.questions
        if self.question and view.asked is not self.question.edges:
            self.question = None
        if view.opening != self._opening:
            self._opening, self._rank, self._sample = view.opening, 0, -1
            self.remaining.setText("")
        self.card.setVisible(bool(self.question or (view.asking and self.card.isVisible())))
        self._confirm.setEnabled(view.region is not None)
        seen = (
            f"{len(snapshot.draft.inspected)} of {len(sweep.stops(snapshot))} regions inspected"
            if snapshot
            else ""
        )
        self.inspected.setText(seen)
        if not snapshot or editor.busy:
            return
        if queue is not None and not view.compared:
            worthwhile = len(queue) if view.rank_by else (queue.worth > _LITTLE).sum()
            text = f"Expected error: {queue.expected_error:.1%} of the tree"
            self.remaining.setText(f"{text}\n{worthwhile or 'No'} questions worth answering")
        if view.alternatives_in is not None:
            self._find_alternatives(snapshot, view.alternatives_in)
        elif view.asking and not self.question and (other := view.compared):
            if not editor.jobs.has("asking", tag := (snapshot.document, other, self._rank)):
                work = partial(disagreements, snapshot, other)
                editor.jobs.start("asking", tag, work, partial(self._ask_from, snapshot))
        elif view.asking and not self.question and queue is not None:
            self._ask_from(snapshot, queue)

    def next_question(self) -> None:
        self._rank, self.question = self._rank + 1 if self.question else 0, None
        self._editor.jobs.cancel("asking")
        self._editor.show(asking=True, tab="Review", asked=None, preview=None, region=None)

    def stop(self, zoom_out: bool = True) -> None:
        if zoom_out and (snapshot := self._editor.snapshot):
            self._editor.show(look_at=whole_image(snapshot))
        self._editor.show(asking=False, asked=None, preview=None, region=None)

    def answer(self, choice: int | None) -> None:
        question = self.question
        if question and (choice is None or choice < len(question.answers)):
            self._rank, self.question = 0, None
            self._editor.jobs.cancel("asking")
            self._editor.apply(
                question.cannot_tell if choice is None else question.answers[choice].edit
            )

    def step_sample(self, step: int) -> None:
        marginals = self._editor.snapshot and self._editor.snapshot.marginals
        if marginals and len(samples := marginals.samples):
            self._sample = (self._sample + step) % len(samples)
            message = f"Sample {self._sample + 1} of {len(samples)}. Escape goes back."
            self._editor.show(preview=samples[self._sample], message=message, offer=None)

    def next_region(self) -> None:
        """Moving on from a region counts it as inspected."""
        snapshot, edit = self._editor.snapshot, Edit("inspect a region", inspected=(self._region,))
        if self._editor.view.region is not None and snapshot and snapshot.draft.status != "done":
            self._editor.edit(lambda _: edit)
        self._go_on()

    def confirm_region(self) -> None:
        if self._editor.view.region is not None and self._editor.snapshot:
            self._editor.edit(
                partial(sweep.confirm, stop=sweep.stops(self._editor.snapshot)[self._region])
            )
            self._go_on()

    def _go_on(self) -> None:
        if not (snapshot := self._editor.snapshot):
            return
        boxes, start = (
            [stop.box for stop in sweep.stops(snapshot)],
            0 if self._editor.view.region is None else self._region + 1,
        )
        ahead = [k for k in range(start, len(boxes)) if k not in snapshot.draft.inspected]
        self.stop(zoom_out=not ahead)
        if not ahead:
            self._editor.say("The sweep is complete.")
            return
        self._region, box = ahead[0], boxes[ahead[0]]
        self._editor.show(region=box, look_at=box.mean(axis=0) + 1.15 * (box - box.mean(axis=0)))

    def _find_alternatives(self, snapshot: Snapshot, box: NDArray) -> None:
        editor, marginals = self._editor, snapshot.marginals
        editor.show(alternatives_in=None)
        if not marginals or not len(marginals.samples):
            editor.say("Alternatives need samples; wait a moment.")
        elif len(edges := within(snapshot.candidates, box)):
            work = partial(alternatives, snapshot.candidates, marginals.samples, edges)
            editor.jobs.start("asking", object(), work, partial(self._offer, snapshot))

    def _ask_from(self, snapshot: Snapshot, queue: Queue | list[Question]) -> None:
        editor, other = self._editor, self._editor.view.compared
        if not editor.view.asking:
            return
        if other:
            self.remaining.setText(f"{len(queue)} disagreements with the other review")
        if len(queue):
            self._offer(snapshot, queue[self._rank % len(queue)])
        elif other or not editor.sampling:
            message = "No questions are left. Sweep the image for confident mistakes (W)."
            editor.show(asking=False, compared=None, message=message, offer=None)

    def _offer(self, snapshot: Snapshot, question: Question) -> None:
        editor = self._editor
        if not editor.snapshot or snapshot.draft is not editor.snapshot.draft:
            return
        if editor.view.tool == ALTERNATIVES:
            choose_tool(editor, SELECT)
        self.question = question
        self.card.ask(question, snapshot, box_around(snapshot, question.edges, 30, 1.2))
        box = box_around(snapshot, question.edges, 190)
        editor.show(asked=question.edges, look_at=box, tab="Review")

    def _preview(self, choice: int | None) -> None:
        snapshot, states = self._editor.snapshot, None
        if snapshot and self.question and choice is not None:
            states = self.question.preview(
                choice, snapshot.candidates, snapshot.reconstruction.states
            )
        self._editor.show(preview=states)
