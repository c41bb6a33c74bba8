"""The Review tab: a goal's questions or two readings' disagreements, up to the signature."""

from collections.abc import Sequence
from functools import partial

from numpy.typing import NDArray
from qtpy.QtWidgets import QWidget

from napari_vesselunc.editor.editor import Editor
from napari_vesselunc.editor.view import SELECT, box_around, whole_image
from napari_vesselunc.graph.edits import Edit
from napari_vesselunc.gui.card import MOST_ANSWERS, Card
from napari_vesselunc.gui.controls import QUIET, Bar, Choice, Label, button, column, row
from napari_vesselunc.gui.sweep_bar import SweepBar
from napari_vesselunc.gui.tools import ALTERNATIVES, LANDMARKS, choose_tool
from napari_vesselunc.review.questions.agenda import CALIBRES, GOALS
from napari_vesselunc.review.questions.alternatives import alternatives, within
from napari_vesselunc.review.questions.compare import disagreements, settled_count
from napari_vesselunc.review.questions.question import Question
from napari_vesselunc.review.snapshot import Snapshot

_PURPOSES = {
    "calibres": "The disc, and the vessels behind CRAE and CRVE.",
    "main trees": "Every large or detached branch as well.",
    "every vessel": "Twigs and junctions too, to make training labels.",
}


class ReviewTab(QWidget):
    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._editor, self.card = editor, Card(self.answer, lambda k: editor.show(choice=k))
        self._opening, self._rank = 0, 0
        self._reached: tuple = ()
        self.goal = Choice({f"Goal: {goal}": goal for goal in GOALS}, self._choose_goal)
        self.remaining, self.bar, self.sweep = Label(lines=1), Bar(8), SweepBar(editor)
        self._purpose = Label(style=QUIET)
        ask = button("Next question", self.next_question, "Q")
        finish = row(button("Whole image", self.stop, "Z"), button("Sign as done", self.sign, "S"))
        top = row(self.goal, ask), self.bar, self.remaining
        self.setLayout(column(*top, self._purpose, self.card, None, self.sweep, finish))
        self.keys = {
            **{str(k + 1): partial(self.answer, k) for k in range(MOST_ANSWERS)},
            "0": partial(self.answer, None),
            "Q": self.next_question,
            "Z": self.stop,
            "S": self.sign,
            "W": self.sweep.step,
            "Enter": self._confirm,
        }
        editor.listen(self.refresh)

    def refresh(self) -> None:
        editor = self._editor
        snapshot, view, agenda = editor.snapshot, editor.view, editor.findings.questions
        if view.opening != self._opening:
            self._opening, self._rank, self._reached = view.opening, 0, ()
            self._show_progress(0, 0, "")
        # Between two questions the card stays, so that nothing flickers.
        self.card.setVisible(bool(view.question or (view.asking and not self.card.isHidden())))
        self.sweep.setVisible(self.card.isHidden())
        self._purpose.setVisible(self.card.isHidden() and not view.compared)
        self._purpose.setText(_PURPOSES[view.goal])
        self.goal.show_value(view.goal)
        self.goal.setEnabled(not view.compared)
        if not snapshot or editor.busy:
            return
        is_due = view.asking and not view.question and view.tool not in LANDMARKS
        if view.alternatives_in is not None:
            self._find_alternatives(snapshot, view.alternatives_in)
        elif other := view.compared:
            if is_due and not editor.jobs.has(
                "asking", tag := (snapshot.document, other, self._rank)
            ):
                names = [first.document.reading.grader for first in view.readings[:1]]
                work = partial(disagreements, snapshot, other, *filter(None, names))
                editor.jobs.start("asking", tag, work, partial(self._adjudicate, snapshot))
        elif snapshot.draft.status == "done":
            self._show_progress(1, 0, "Signed")
            if is_due:
                self._ask_from(snapshot, [])
        elif agenda is not None and agenda.asked_for == view.goal:
            # An end stays an end, though later samples may lift a doubt just over the threshold.
            state = snapshot.document.log, view.goal, view.rank_by
            if not agenda and editor.findings.stage(snapshot):
                self._reached = state
            if self._reached == state:
                self._show_progress(1, 0, "Goal reached")
            elif agenda:
                left = f"About {_counted(agenda.expected, 'question')} to go"
                if not agenda.is_whole:
                    left += ", then the twigs"
                self._show_progress(agenda.answered, agenda.expected, left)
            if is_due and (agenda or self._reached == state):
                self._ask_from(snapshot, [] if self._reached == state else agenda)

    def next_question(self) -> None:
        editor = self._editor
        if editor.settings.sampler in ("none", "exact") and not editor.view.compared:
            editor.say("Questions need samples, which this sampler does not give.")
            return
        self._rank = self._rank + 1 if editor.view.question else 0
        editor.jobs.cancel("asking")
        choose_tool(editor, SELECT)
        editor.show(asking=True, tab="Review", question=None, region=None, display="trees")

    def stop(self, zoom_out: bool = True) -> None:
        if zoom_out and (snapshot := self._editor.snapshot):
            self._editor.show(look_at=whole_image(snapshot))
        self._editor.show(asking=False, question=None, contradicted=None, region=None)

    def answer(self, choice: int | None) -> None:
        editor, question = self._editor, self._editor.view.question
        if not question or editor.busy or (choice or 0) >= len(question.answers):
            return
        self._rank = 0
        editor.jobs.cancel("asking")
        edit = question.cannot_tell if choice is None else question.answers[choice].edit
        editor.apply(edit, overrule=bool(editor.view.asking))
        if choice is not None and (tool := question.answers[choice].tool):
            choose_tool(editor, tool)

    def sign(self) -> None:
        editor, edit = self._editor, Edit("set the status", status="done")
        if editor.snapshot:
            self.stop()
            editor.edit(lambda now: None if now.draft.status in ("done", "ungradable") else edit)

    def _confirm(self) -> None:
        question = self._editor.view.question
        if question and question.all_right is not None:
            self.answer(question.all_right)
        self.sweep.confirm()

    def _choose_goal(self, goal: str) -> None:
        self._rank = 0
        self._editor.show(goal=goal, question=None, rank_by=None)

    def _show_progress(self, done: int, left: int, text: str) -> None:
        self.bar.show_share(done / (done + left) if left else float(bool(text)))
        self.remaining.setText(text)

    def _find_alternatives(self, snapshot: Snapshot, box: NDArray) -> None:
        editor, marginals = self._editor, snapshot.marginals
        editor.show(alternatives_in=None)
        if not marginals or not len(marginals.samples):
            editor.say("Alternatives need samples; wait a moment.")
        elif len(edges := within(snapshot.candidates, box)):
            work = partial(alternatives, snapshot, marginals.samples, edges)
            editor.jobs.start("asking", object(), work, partial(self._offer, snapshot))

    def _adjudicate(self, snapshot: Snapshot, questions: list[Question]) -> None:
        left = f"{_counted(len(questions), 'disagreement')} to go"
        text = left if questions else "No disagreements are left"
        self._show_progress(settled_count(snapshot), len(questions), text)
        if self._editor.view.asking:
            self._ask_from(snapshot, questions)

    def _ask_from(self, snapshot: Snapshot, questions: Sequence[Question]) -> None:
        editor, view = self._editor, self._editor.view
        if questions and snapshot.draft.status != "done":
            self._offer(snapshot, questions[self._rank % len(questions)])
            return
        self.stop()
        if snapshot.draft.status == "done":
            editor.say("This reading is signed. Undo that, or set it to open, to go on.")
        elif view.compared:
            editor.say("Every disagreement is settled.", ("Sign as done", self.sign))
            if not view.readings:
                editor.show(compared=None)
        elif view.goal == CALIBRES:
            offer = "Check the worksheet", partial(editor.show, tab="Measure")
            editor.say("No questions are left on the calibres.", offer)
        else:
            message = "No questions are left. Sign, or look for confident mistakes first."
            editor.say(message, ("Sweep along the trees", self.sweep.step))

    def _offer(self, snapshot: Snapshot, question: Question) -> None:
        editor = self._editor
        if not editor.snapshot or snapshot.draft is not editor.snapshot.draft:
            return
        if editor.view.tool == ALTERNATIVES:
            choose_tool(editor, SELECT)
        self.card.ask(question, snapshot)
        box = (
            box_around(snapshot, question.edges, 240, 1.2) if question.box is None else question.box
        )
        editor.show(question=question, choice=None, look_at=box, tab="Review")


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
