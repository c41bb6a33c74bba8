"""A folder of photographs to go through, with the next one prepared in the background."""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from napari_vesselunc.editor.jobs import Jobs
from napari_vesselunc.editor.sessions import Session, open_to_edit
from napari_vesselunc.errors import InputError
from napari_vesselunc.io import store
from napari_vesselunc.io.files import legible
from napari_vesselunc.io.folders import files_in
from napari_vesselunc.io.images.photograph import read_photograph
from napari_vesselunc.io.store.stages import Progress, progress_of, stage_of
from napari_vesselunc.opening import open_input
from napari_vesselunc.review.document import Document, Subject
from napari_vesselunc.review.questions.expected_error import expected_error
from napari_vesselunc.settings import Settings


@dataclass(frozen=True)
class Item:
    path: Path
    own: Progress | None = None  # of this grader's reading
    others: tuple[Progress, ...] = ()  # nothing more is known of theirs
    note: str = ""
    expected_error: float | None = None

    @property
    def stage(self) -> str:
        return stage_of([*self.others, *filter(None, [self.own])])

    def __str__(self) -> str:
        doubt = "" if self.expected_error is None else f"{self.expected_error:.1%} in doubt"
        mine = f"mine: {self.own.status}" if self.own else ""
        parts = legible(self.path.name), self.stage, mine, doubt, self.note
        return " · ".join(filter(None, parts))


class Worklist:
    def __init__(self, paths: tuple[Path, ...], jobs: Jobs, changed: Callable[[], None]) -> None:
        """Slow, as it lists the folders among `paths`. All else runs on the owner's thread."""
        self._jobs, self._changed = jobs, changed
        self.passed_over: dict[Path, str] = {}
        files: list[Path] = []
        for path in paths:
            found, passed = files_in(path) if path.is_dir() else ([path], {})
            files, self.passed_over = files + found, self.passed_over | passed
        if not files:
            raise InputError(f"there are no photographs in {legible(paths[0].name)}")
        self._places = {path: k for k, path in enumerate(dict.fromkeys(map(store.located, files)))}
        self.items = list(map(Item, self._places))
        self.place = 0
        self._noted: set[Path] = set()
        self._prepared: tuple[Path, Settings, Future[Session]] | None = None

    @property
    def current(self) -> Item:
        return self.items[self.place]

    def is_at(self, source: object) -> bool:
        return self.current.path == source

    def note(self, document: Document) -> None:
        """Take the status and the note of the review that is open."""
        if document.log and document.subject.path:
            self._noted.add(document.subject.path)
            self._update(document.subject.path, own=progress_of(document), note=document.draft.note)

    def remark(self, text: str) -> None:
        self._update(self.current.path, note=text)

    def prepare_next(self, settings: Settings) -> None:
        """Call once the current image is open, when all earlier edits are on disk."""

        def prepare(path: Path, result: Future) -> None:
            if result.set_running_or_notify_cancel():
                try:
                    result.set_result(open_to_edit(path, settings))
                except Exception as error:  # raised when its turn comes
                    result.set_exception(error)

        for item in self.items[self.place + 1 :][:1]:
            self._prepared = item.path, settings, (result := Future[Session]())
            self._jobs.start("preparing", item, partial(prepare, item.path, result), lambda _: None)

    def take_prepared(self, settings: Settings) -> Callable[[], Session] | None:
        """Give what waits for the current image, if its preparation has begun."""
        prepared, self._prepared = self._prepared, None
        if prepared and not prepared[2].cancel() and prepared[:2] == (self.current.path, settings):
            return prepared[2].result
        return None

    def survey(self, settings: Settings) -> None:
        """Look up this grader's reading of each photograph, and how far the others have come."""

        marked = {item.path for item in self.items if item.own}

        def look_up(path: Path) -> dict:
            subject = Subject(path.name, path)
            if not store.reading_files(subject) and store.has_version_1_copies():
                subject = replace(
                    subject, fingerprint=store.fingerprint(read_photograph(path).pixels)
                )
            found = [saved.document for saved in store.readings_of(subject)[0]]
            own = next((d for d in found if store.belongs_to(d, settings.grader)), None)
            if not found and path not in marked:
                return {}
            others = tuple(progress_of(document) for document in found if document is not own)
            note = own.draft.note if own else ""
            return {"own": own and progress_of(own), "others": others, "note": note}

        self._noted = set()
        self._for_each("statuses", look_up)

    def sort_by_expected_error(self, settings: Settings) -> None:
        def estimate(path: Path) -> dict:
            snapshot = open_input(
                path, replace(settings, samples=256, workers=1), to_edit=True
            ).snapshot
            samples = next(snapshot.sample("gibbs")).samples
            return {"expected_error": expected_error(snapshot.candidates, samples)}

        self._for_each("expected errors", estimate)

    def _for_each(self, name: str, find: Callable[[Path], dict]) -> None:
        tag, paths = object(), [item.path for item in self.items]
        checkpoint = self._jobs.checkpoint(name, tag)

        def take(path: Path, fields: dict) -> None:
            if path in self._noted:  # the editor knows better
                fields = {key: value for key, value in fields.items() if key not in ("own", "note")}
            if self._jobs.has(name, tag):
                self._update(path, **fields)
                self._changed()

        def work() -> None:
            for path in paths:
                checkpoint()
                with suppress(InputError):  # said when it is opened
                    if fields := find(path):
                        self._jobs.post(partial(take, path, fields))

        self._jobs.start(name, tag, work, lambda _: None)

    def _update(self, path: Path, **fields: Any) -> None:
        if (place := self._places.get(path)) is not None:
            self.items[place] = replace(self.items[place], **fields)
        if "expected_error" in fields:
            current = self.current.path
            self.items.sort(key=lambda item: -(item.expected_error or 0))
            self._places = {item.path: k for k, item in enumerate(self.items)}
            self.place = self._places[current]
