"""The File menu of the dock widget."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from qtpy.QtWidgets import QAction, QFileDialog, QMenu

from napari_vesselunc.editor.editor import Editor
from napari_vesselunc.errors import InputError
from napari_vesselunc.io.files import legible
from napari_vesselunc.io.review_file import SUFFIX
from napari_vesselunc.opening import check_options, open_input
from napari_vesselunc.review.questions.compare import disagreements
from napari_vesselunc.review.snapshot import Snapshot

_REVIEWS = f"Reviews (*{SUFFIX})"


class FileMenu(QMenu):
    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._editor, self.use_layer = editor, QAction("Use the selected image layer", self)
        self.add_layers = QAction("Add the results as layers", self)

        def to_open(title: str, kinds: str = "") -> str:
            return QFileDialog.getOpenFileName(self, title, filter=kinds)[0]

        def to_save(title: str) -> str:
            return QFileDialog.getSaveFileName(self, title, filter=_REVIEWS)[0]

        def folder(title: str) -> str:
            return QFileDialog.getExistingDirectory(self, title)

        def add(text: str, ask: Callable[[str], str], use: Callable[[Path], Any]) -> Any:
            return self.addAction(f"{text}…", lambda: (path := ask(text)) and use(Path(path)))

        add("Open a photograph or review", to_open, editor.open_paths)
        add("Open a folder", folder, editor.open_paths)
        self.addAction(self.use_layer)
        self.addSeparator()
        self._for_a_review: list[Any] = [
            add("Save the review as", to_save, self.save_as),
            add("Export results", folder, self.export),
            add("Compare with another review", partial(to_open, kinds=_REVIEWS), self.compare),
            self.addAction(
                "Start again from the automatic result", lambda: editor.reopen(afresh=True)
            ),
        ]
        self.addAction(self.add_layers)
        self._for_a_review.append(self.add_layers)
        self.addSeparator()
        add("Learn from a folder of reviews", folder, self.learn)
        add("Use a learned model", partial(to_open, kinds="Models (*.json)"), self.use_costs)
        editor.listen(self.refresh)

    def refresh(self) -> None:
        for action in self._for_a_review:
            action.setEnabled(bool(self._editor.snapshot))

    def save_as(self, path: Path) -> None:
        self._editor.save_as(path if path.suffix == SUFFIX else path.with_name(path.name + SUFFIX))

    def export(self, folder: Path) -> None:
        """Write the trees as they are shown now, while editing goes on."""
        if snapshot := self._editor.snapshot:
            work = partial(_export, snapshot, folder)
            self._editor.say("Writing the results…")
            self._editor.jobs.start(
                f"export of {snapshot.document.reading.id}", None, work, self._editor.say
            )

    def compare(self, path: Path) -> None:
        editor, snapshot = self._editor, self._editor.snapshot

        def read(ours: Snapshot) -> Snapshot:
            other = open_input(path, replace(ours.settings, micrometres=None)).snapshot
            disagreements(ours, other)  # refuses a review of something else
            return other

        def begin(opening: int, other: Snapshot) -> None:
            if editor.view.opening == opening:
                editor.show(compared=other, asking=True, question=None, region=None, tab="Review")

        if snapshot:
            editor.jobs.start(
                "compare", path, partial(read, snapshot), partial(begin, editor.view.opening)
            )

    def learn(self, folder: Path) -> None:
        editor, path, settings = self._editor, folder / "learned-model.json", self._editor.settings
        checkpoint = editor.jobs.checkpoint("learn", folder)

        def progress(share: float) -> None:
            checkpoint()
            editor.jobs.post(partial(editor.say, f"Learning… {share:.0%}"))

        def work() -> Any:
            from napari_vesselunc.learn.reviews import learn_from_reviews

            return learn_from_reviews([folder], path, settings, progress)

        def done(report: Any) -> None:
            editor.say(
                str(report), ("Use it", partial(self.use_costs, path)) if report.accepted else None
            )

        editor.jobs.start("learn", folder, work, done)

    def use_costs(self, path: Path) -> None:
        editor = self._editor
        try:
            check_options(settings := replace(editor.settings, costs=path))
        except InputError as error:
            editor.say(f"{error}.")
            return
        editor.settings = settings
        editor.say(f"Photographs that you open from now on use {legible(path.name)}.")


def _export(snapshot: Snapshot, folder: Path) -> str:
    from napari_vesselunc.io.exports.results import replace_results, result_files

    files, stem = result_files(snapshot.sampled())[0], Path(snapshot.document.subject.name).stem
    places = (folder / (f"{stem}-{k}" if k > 1 else stem) for k in count(1))
    try:
        replace_results(place := next(place for place in places if not place.exists()), files)
    except OSError as error:
        raise InputError(f"the results could not be written: {error.strerror}") from None
    return f"The results are in {legible(place)}."
