"""The only writer of a review. It hands out snapshots, and keeps what follows from them fresh.

Changes are made and saved on the writer's thread, in the order asked. All that a window reads
changes on the owner's thread alone, and no call here blocks.
"""

import getpass
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from napari_vesselunc.editor.findings import Findings, with_early_marginals
from napari_vesselunc.editor.jobs import Jobs
from napari_vesselunc.editor.sessions import Session, Source, open_to_edit
from napari_vesselunc.editor.view import SELECT, Offer, View
from napari_vesselunc.editor.welcome import welcome
from napari_vesselunc.editor.worklist import Worklist
from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.edits import Edit
from napari_vesselunc.graph.results import Marginals
from napari_vesselunc.inference.map.dual import Decomposition
from napari_vesselunc.inference.map.ilp import Cuts
from napari_vesselunc.io.files import legible
from napari_vesselunc.io.images.photograph import Photograph
from napari_vesselunc.io.store import TRIAL, Saved, Saver, belongs_to
from napari_vesselunc.review.conflicts import ConflictError
from napari_vesselunc.review.document import Reading
from napari_vesselunc.review.snapshot import Snapshot
from napari_vesselunc.settings import Settings

Gesture = Callable[[Snapshot], Edit | None]


@dataclass(frozen=True, eq=False)
class _Head:
    """What the writer has made last."""

    opening: int  # which call of `open` it belongs to
    revision: int  # new with each change of the model
    snapshot: Snapshot
    saver: Saver
    cuts: Cuts
    whereabouts: str = ""  # if it is not saved where one would look


class Editor:
    def __init__(
        self,
        settings: Settings,
        post: Callable[[Callable[[], None]], None],
        writer: Executor | None = None,
        background: Executor | None = None,
    ) -> None:
        """`post` has a function called on the owner's thread, from any thread, in order."""
        self.settings, self.view = settings, View()
        self.jobs = Jobs(post, self._refused, writer, background)
        self.worklist: Worklist | None = None
        self.snapshot: Snapshot | None = None
        self.findings = Findings(self.jobs, self.show, self._sampled)
        self.before_leaving: list[Callable[[], None]] = []  # last edits, such as a half-typed note
        self._listeners: list[Callable[[], None]] = []
        self._numbers, self._writes = count(1), 0
        self._head: _Head | None = None  # the writer's own
        self._published: _Head | None = None
        self._source: Source | None = None
        self._trial: str | None = None  # the other model, while it is being tried
        self._notifying, self._dirty = False, False

    @property
    def busy(self) -> bool:
        """Whether changes are asked for that are not shown yet."""
        return self._writes > 0

    def listen(self, listener: Callable[[], None]) -> None:
        self._listeners.append(listener)

    def show(self, **changes: Any) -> None:
        """Change some fields of the view, and tell the listeners."""
        self.view = replace(self.view, **changes)
        self._dirty = True
        if not self._notifying:
            self._notifying = True
            try:
                while self._dirty:
                    self._dirty = False
                    for listener in self._listeners:
                        listener()
            finally:
                self._notifying = False
            self._schedule()

    def say(self, message: str, offer: Offer | None = None) -> None:
        self.show(message=message, offer=offer)

    def open(self, source: Source, title: str = "", placement: Any = None) -> None:
        """Open a file, or what a slow function gives. Earlier edits go to their own review."""
        self._source, self._trial, settings = source, None, self.settings
        if self.worklist and not self.worklist.is_at(source):
            self.worklist = None
        title = title or (legible(source.name) if isinstance(source, Path) else "")
        prepared = self.worklist and self.worklist.take_prepared(settings)
        self._open(title, placement, prepared or partial(open_to_edit, source, settings))

    def reopen(self, afresh: bool = False, reading: Saved | None = None) -> None:
        """Open the same photograph for the present grader, or afresh, or with another reading."""
        source, settings = self._source, self.settings
        if self.snapshot and self.snapshot.pixels is not None:  # the source may be a review
            subject, model = self.snapshot.document.subject, self._trial
            # A trial is kept as of a picture in no file, and so never displaces the reading.
            name = self.view.title + TRIAL if model else subject.name
            pixels = Photograph(self.snapshot.pixels, subject.micrometres, name=name)
            source = subject.path if subject.path and not model else lambda: pixels
            settings = replace(settings, model=model or settings.model)
        if source:
            work = partial(open_to_edit, source, settings, afresh, reading)
            self._open(self.view.title, self.view.placement, work)

    def switch_model(self) -> None:
        """Try the photograph with the other of the two models, or go back to its reading."""
        if self._trial and self._source:
            self.open(self._source, self.view.title, self.view.placement)
        elif self.snapshot and self.snapshot.pixels is not None:
            self._trial = "paper" if self.snapshot.candidates.anatomy else "retina"
            self.reopen()

    def open_paths(self, *paths: Path) -> None:
        """Open one file; or several, and folders, as a worklist."""

        def begin(worklist: Worklist) -> None:
            self.worklist = worklist
            self.show(tab="Worklist")
            self.open(worklist.current.path)
            worklist.survey(self.settings)

        if len(paths) == 1 and not paths[0].is_dir():
            self.open(paths[0])
        else:
            self.jobs.start("listing", paths, partial(Worklist, paths, self.jobs, self.show), begin)

    def clear(self, title: str = View.title, placement: Any = None) -> None:
        """Show no review."""
        for finish in self.before_leaving:
            finish()
        self.snapshot = self._published = None
        self.findings.forget()
        self.findings.stop_sampling()
        self.jobs.cancel("listing", "proof")
        self.view = self.view.for_another_photograph(title, next(self._numbers), placement)
        self.show()

    def close(self) -> None:
        """End all background work. Edits already asked for are still made and saved."""
        self._listeners = []
        self.clear()
        self.before_leaving = []
        self.worklist = None
        self.jobs.close()

    def edit(self, gesture: Gesture, overrule: bool = False) -> None:
        """Make and save an edit of the review shown. `gesture` runs after all earlier changes.

        With `overrule`, decisions that contradict it are lifted without asking.
        """
        before, asking = self.snapshot, self.view.asking

        def change(head: _Head) -> _Head:
            snapshot = head.snapshot
            if not (edit := gesture(snapshot)):
                return head
            if not belongs_to(snapshot.document, snapshot.settings.grader):
                raise InputError(
                    f"this is the reading of {snapshot.document.reading.grader}, who alone can "
                    "change it; you can save it as a review of your own"
                )
            try:
                snapshot = _claimed(snapshot.after(edit))
            except ConflictError as conflict:
                if not overrule:
                    raise
                snapshot = _claimed(snapshot.after(conflict.remedy))
            whereabouts = head.saver.save(snapshot.document)
            head = replace(head, whereabouts=whereabouts)
            if snapshot.model is head.snapshot.model:
                return replace(head, snapshot=snapshot)
            snapshot = with_early_marginals(snapshot, before, asking)
            return replace(head, snapshot=snapshot, revision=next(self._numbers))

        self._write(change)
        if self.view.tool == SELECT and self.view.message:
            self.say("")

    def apply(self, edit: Edit | Callable[[], Edit], overrule: bool = False) -> None:
        """Make an edit that was worked out for the review as it is shown, unless that moves on."""
        log = self.snapshot and self.snapshot.document.log
        make = edit if callable(edit) else lambda: edit
        self.edit(lambda snapshot: make() if snapshot.document.log is log else None, overrule)

    def undo(self) -> None:
        self.edit(lambda snapshot: Edit("undo") if snapshot.document.can_undo else None)

    def redo(self) -> None:
        self.edit(lambda snapshot: Edit("redo") if snapshot.document.can_redo else None)

    def save_as(self, path: Path) -> None:
        """Write the review to a file of its own, as this grader's, and go on there."""

        def change(head: _Head) -> _Head:
            document = head.snapshot.document
            document = replace(document, reading=Reading(based_on=(document.reading.id,)))
            snapshot, saver = (
                _claimed(replace(head.snapshot, document=document)),
                Saver(document.subject, path),
            )
            return replace(
                head, snapshot=snapshot, saver=saver, whereabouts=saver.save(snapshot.document)
            )

        self._write(change)

    def stop_sampling(self) -> None:
        """Keep the marginals so far."""
        self.findings.stop_sampling()
        self.show()

    def sample_again(self) -> None:
        if self.snapshot:
            self.findings.begin_sampling(self.snapshot, self.view)
        self.show()

    @property
    def whereabouts(self) -> str:
        """Where the reading is saved, if that is not beside its photograph."""
        return self._published.whereabouts if self._published else ""

    def _take_over(self, reading: Saved) -> None:
        """Make a reading this photograph's, and save it in its new place."""
        self.reopen(reading=reading)
        self._enqueue(
            lambda head: replace(head, whereabouts=head.saver.save(head.snapshot.document))
        )

    def _open(self, title: str, placement: Any, work: Callable[[], Session]) -> None:
        self._writes += 1
        self.clear(title, placement)
        opening = self.view.opening

        def load() -> tuple[_Head, Session] | None:
            self._head = None
            if opening != self.view.opening:
                return None
            try:
                opened = (session := work()).opened
            except InputError as error:
                raise InputError(f"{title}: {error}") from None
            self._head = _Head(opening, next(self._numbers), opened.snapshot, opened.saver, {})
            return self._head, session

        def begin(loaded: tuple[_Head, Session] | None) -> None:
            if loaded and opening == self.view.opening:
                opened, readings = loaded[1]
                message, offer = welcome(opened, self._take_over)
                self.view = replace(self.view, message=message, offer=offer, readings=readings)
                if readings:
                    self.view = replace(self.view, compared=readings[1], asking=True, tab="Review")
            self._publish(loaded[0] if loaded else None)
            if self.worklist and opening == self.view.opening:
                self.worklist.prepare_next(self.settings)

        self.jobs.write(load, begin)

    def _write(self, change: Callable[[_Head], _Head]) -> None:
        if self.snapshot:
            self._enqueue(change)

    def _enqueue(self, change: Callable[[_Head], _Head]) -> None:
        def work(opening: int) -> _Head | None:
            if self._head and self._head.opening == opening:
                self._head = change(self._head)
            return self._head

        self._writes += 1
        self.jobs.write(partial(work, self.view.opening), self._publish)

    def _publish(self, head: _Head | None) -> None:
        self._writes -= 1
        before, old, news = self.snapshot, self._published, dict[str, Any]()
        if head and head.opening == self.view.opening and head is not old:
            self._published, self.snapshot = head, head.snapshot
            if before and old and old.revision == head.revision:
                self.snapshot = replace(head.snapshot, by_sampler=before.by_sampler)
            else:
                self.jobs.cancel("proof")
                self.findings.begin_sampling(head.snapshot, self.view)
            is_edit = not before or before.document.log is not head.snapshot.document.log
            if is_edit:
                self.findings.forget()
                news = {"question": None, "choice": None, "contradicted": None}
            if (
                before
                and head.snapshot.document.log
                and len(changed := head.snapshot.changes_since(before))
            ):
                earlier = self.view.changed
                news["changed"] = (
                    changed if is_edit or earlier is None else np.union1d(changed, earlier)
                )
            elif is_edit:
                news["changed"] = None
            if head.whereabouts and old and head.whereabouts != old.whereabouts:
                news |= {"message": head.whereabouts, "offer": None}
            if self.worklist:
                self.worklist.note(head.snapshot.document)
        self.show(**news)

    def _schedule(self) -> None:
        snapshot, head, jobs = self.snapshot, self._published, self.jobs
        if not snapshot or not head or self.busy:
            return
        self.findings.keep_up(snapshot, head.revision, self.view)
        # People edit in bursts, and the proof is the dearest job, so after an edit it comes last.
        is_first = self.findings.stage(snapshot) and not snapshot.document.log
        is_due = is_first or self.view.paused or not self.findings.sampling
        if is_due and not jobs.has("proof", head.revision):
            is_stale = partial(jobs.is_stale, "proof", head.revision)
            work = partial(snapshot.proof, head.cuts, is_stale)
            jobs.start("proof", head.revision, work, partial(self._proven, head.revision))

    def _sampled(self, sampler: str, marginals: Marginals) -> None:
        if self.snapshot:
            by_sampler = {**self.snapshot.by_sampler, sampler: marginals}
            self.snapshot = replace(self.snapshot, by_sampler=by_sampler)

    def _proven(self, revision: int, solution: Decomposition) -> None:
        def change(head: _Head) -> _Head:
            if head.revision != revision or head.snapshot.draft.status == "done":
                return head
            return replace(head, snapshot=head.snapshot.with_solution(solution))

        if self.snapshot and solution is not self.snapshot.solution:
            self._write(change)

    def _refused(self, error: InputError) -> None:
        text, snapshot = str(error), self.snapshot
        if self.worklist and not snapshot and text.startswith(f"{self.view.title}: "):
            self.worklist.remark(text.removeprefix(f"{self.view.title}: "))
        text = text if ": " in text[: len(self.view.title) + 2] else text[0].upper() + text[1:]
        if not (isinstance(error, ConflictError) and snapshot):
            self.say(f"{text}.")
            return
        log = snapshot.document.log

        def lift() -> None:
            self.edit(lambda now: error.remedy if now.document.log is log else None)

        edges = np.array([edge for edge in error.edges if edge < len(snapshot.candidates)], int)
        offer = "Replace those with this edit", lift
        self.show(
            message=f"{text}, shown in white.",
            offer=offer,
            contradicted=edges,
            question=None,
            asking=False,
        )


def _claimed(snapshot: Snapshot) -> Snapshot:
    document = snapshot.document
    grader = document.reading.grader or snapshot.settings.grader or getpass.getuser()
    return replace(
        snapshot, document=replace(document, reading=replace(document.reading, grader=grader))
    )
