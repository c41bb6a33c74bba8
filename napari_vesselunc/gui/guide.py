"""The Review tab: questions, alternatives, disagreements, single samples and the sweep."""

from typing import TYPE_CHECKING

from numpy.typing import NDArray
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QWidget

from napari_vesselunc.graph.edits import Draft, Edit
from napari_vesselunc.gui.canvas import QUESTION
from napari_vesselunc.gui.card import Card
from napari_vesselunc.gui.mouse import ALTERNATIVES, SELECT
from napari_vesselunc.gui.parts import QUIET, button, column, label, row
from napari_vesselunc.review import sweep
from napari_vesselunc.review.alternatives import alternatives, within
from napari_vesselunc.review.compare import disagreements
from napari_vesselunc.review.questions import Question, Queue
from napari_vesselunc.review.review import Review
from napari_vesselunc.review.view import View

if TYPE_CHECKING:
    from napari_vesselunc.gui.widget import VesselWidget

_LITTLE = 0.001  # of the tree: an answer worth less is not worth a person's time


class Guide(QWidget):
    _found, _compared = Signal(object, object), Signal(object, object)

    def __init__(self, widget: "VesselWidget") -> None:
        super().__init__()
        self._widget, self._scene = widget, widget.scene
        self.card = Card(self.answer, self._preview)
        self.remaining, self.inspected = label(), label(style=QUIET)
        self._confirm = button("Confirm region", self.confirm_region, "Enter")
        self.setLayout(
            column(
                self.remaining,
                row(
                    button("Next question", self.next_question, "Q"),
                    button("Whole image", self.stop, "Z"),
                ),
                self.card,
                row(button("Sweep", self.next_region, "W"), self._confirm),
                self.inspected,
                row(
                    button(ALTERNATIVES, lambda: widget.tools.choose(ALTERNATIVES), "M"),
                    button("Next sample", lambda: self.step_sample(1), "."),
                ),
                None,
            )
        )
        self._found.connect(self._offer)
        self._compared.connect(self._ask_from)
        self.reset()

    def reset(self) -> None:
        self.question: Question | None = None
        self.other: Review | None = None  # a second review, whose disagreements are the queue
        self.is_asking, self._rank = False, 0
        self._asked_in: Draft | None = None
        self._region: int | None = None
        self._sample = -1
        self.card.hide()
        self._confirm.setEnabled(False)
        self.remaining.setText("")
        self.inspected.setText("")

    def refresh(self, view: View) -> None:
        if view.queue is not None and not self.other:
            worthwhile = (
                len(view.queue)
                if self._widget.live.digest.rank_by
                else (view.queue.worth > _LITTLE).sum()
            )
            text = f"Expected error: {view.queue.expected_error:.1%} of the tree"
            self.remaining.setText(f"{text}\n{worthwhile or 'No'} questions worth answering")
        self.inspected.setText(
            f"{len(view.draft.inspected)} of {sweep.REGION_COUNT} regions inspected"
        )
        if self.question and view.draft is not self._asked_in:
            self._withdraw()
        if self.is_asking and not self.question:
            self._scene.canvas.later(QUESTION, self._ask)

    def next_question(self) -> None:
        self._rank, self.is_asking = self._rank + 1 if self.question else 0, True
        self._withdraw()
        self._leave_region()
        self._widget.tabs.setCurrentWidget(self)
        self._widget.refresh()

    def stop(self, zoom_out: bool = True) -> None:
        self.is_asking = False
        self._withdraw()
        self._leave_region()
        if zoom_out:
            self._scene.look_at_all()
        self._scene.show()

    def answer(self, choice: int | None) -> None:
        question = self.question
        if question and (choice is None or choice < len(question.answers)):
            edit = question.cannot_tell if choice is None else question.answers[choice].edit
            self._rank = 0
            self._withdraw()
            self._widget.edit(lambda _: edit)

    def compare_with(self, other: Review) -> None:
        self.other = other
        self.next_question()

    def offer_alternatives(self, box: NDArray) -> None:
        view = self._scene.view
        if not view or not view.main or not len(view.main.samples):
            self._widget.say("Alternatives need samples; wait a moment.")
            return
        candidates, samples = view.draft.candidates, view.main.samples
        if len(edges := within(candidates, box)):
            self._widget.live.call(
                lambda: self._found.emit(view, alternatives(candidates, samples, edges))
            )

    def step_sample(self, step: int) -> None:
        if (view := self._scene.view) and view.main and len(samples := view.main.samples):
            self._sample = (self._sample + step) % len(samples)
            self._scene.preview = samples[self._sample]
            self._scene.show()
            self._widget.say(f"Sample {self._sample + 1} of {len(samples)}. Escape goes back.")

    def next_region(self) -> None:
        """Moving on from a region counts it as inspected."""
        if (
            (region := self._region) is not None
            and self._scene.view
            and self._scene.view.review.status != "done"
        ):
            self._widget.edit(lambda _: Edit("inspect a region", inspected=(region,)))
        self._go_on()

    def confirm_region(self) -> None:
        if (region := self._region) is not None:
            self._widget.edit(lambda review: sweep.confirm_region(review, region))
            self._go_on()

    def _go_on(self) -> None:
        if not (view := self._scene.view):
            return
        boxes, last = sweep.regions(view.review), self._region
        start = 0 if last is None else last + 1
        ahead = [k for k in range(start, len(boxes)) if k not in view.draft.inspected]
        self.stop(zoom_out=not ahead)
        if not ahead:
            self._widget.say("The sweep is complete.")
            return
        self._region, self._scene.region = ahead[0], boxes[ahead[0]]
        self._confirm.setEnabled(True)
        box = boxes[ahead[0]]
        self._scene.canvas.look_at(box.mean(axis=0) + 1.15 * (box - box.mean(axis=0)))
        self._scene.show()

    def _ask(self) -> None:
        view, live = self._scene.view, self._widget.live
        if (
            not (view and self.is_asking)
            or self.question
            or live.busy
            or view.log is not view.review.log
        ):
            return
        if other := self.other:
            live.call(lambda: self._compared.emit(view, disagreements(view.review, other)))
        elif view.queue is not None:
            self._ask_from(view, view.queue)

    def _ask_from(self, view: View, queue: Queue | list[Question]) -> None:
        if not self.is_asking or self.question:
            return
        if self.other:
            self.remaining.setText(f"{len(queue)} disagreements with the other review")
        if len(queue):
            self._offer(view, queue[self._rank % len(queue)])
        elif self.other or not view.sampling:
            self.is_asking, self.other = False, None
            self._widget.say("No questions are left. Sweep the image for confident mistakes (W).")

    def _offer(self, view: View, question: Question) -> None:
        if not self._scene.view or view.draft is not self._scene.view.draft:
            return
        self.question, self._asked_in, self._scene.asked = question, view.draft, question.edges
        if self._widget.mouse.tool == ALTERNATIVES:
            self._widget.tools.choose(SELECT)
        self._widget.tabs.setCurrentWidget(self)
        self.card.ask(question, view, self._scene.box_around(question.edges, 30, 1.2))
        self.card.show()
        self._scene.canvas.look_at(self._scene.box_around(question.edges, 190))
        self._scene.show()

    def _preview(self, choice: int | None) -> None:
        view, self._scene.preview = self._scene.view, None
        if view and self.question and choice is not None:
            self._scene.preview = self.question.preview(
                choice, view.draft.candidates, view.reconstruction.states
            )
        self._scene.show()

    def _withdraw(self) -> None:
        self.question = self._scene.asked = self._scene.preview = None
        if not self.is_asking:
            self.card.hide()

    def _leave_region(self) -> None:
        self._region = self._scene.region = None
        self._confirm.setEnabled(False)
