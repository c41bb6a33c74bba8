"""Run the worklist as a cohort and export it, with progress, while reviewing goes on."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from qtpy.QtCore import QUrl
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QFileDialog, QWidget

from napari_vesselunc.editor.editor import Editor
from napari_vesselunc.gui.controls import Bar, button, column
from napari_vesselunc.io.files import legible
from napari_vesselunc.settings import core_count

_RUN = "Run and export the cohort…"


class CohortBar(QWidget):
    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._editor, self.bar, self.button = editor, Bar(), button(_RUN, self._pressed)
        self._running: object | None = None
        self.setLayout(column(self.button, self.bar))
        editor.listen(lambda: self.button.setEnabled(bool(editor.worklist or self._running)))

    def run(self, output: Path) -> None:
        """A named grader gets their own readings; anybody else, the final ones."""
        editor, settings = self._editor, self._editor.settings
        if not editor.worklist:
            return
        paths, tag = [item.path for item in editor.worklist.items], object()
        grader = None if settings.adjudicates else settings.grader
        settings = replace(settings, grader=grader, workers=max(core_count() - 1, 1))
        checkpoint, self._running = editor.jobs.checkpoint("cohort", tag), tag

        def progress(done: int, total: int) -> None:
            checkpoint()
            editor.jobs.post(partial(self._show, tag, done, total))

        def work() -> int:
            from napari_vesselunc.cohort import run_cohort

            return run_cohort(paths, output, settings, progress=progress)

        self._show(tag, 0, len(paths))
        editor.jobs.start("cohort", tag, work, partial(self._finish, output), self._reset)

    def _pressed(self) -> None:
        if self._running:
            self._editor.jobs.cancel("cohort")
            self._reset()
            self._editor.say("Stopped. A run into the same folder goes on from here.")
        elif folder := QFileDialog.getExistingDirectory(self, "A folder for the results"):
            self.run(Path(folder))

    def _show(self, tag: object, done: int, total: int) -> None:
        if tag is self._running:
            self.bar.show_share(done / total)
            self.button.setText(f"{done} of {total} exported. Stop")

    def _reset(self) -> None:
        self._running = None
        self.bar.show_share(0)
        self.button.setText(_RUN)

    def _finish(self, output: Path, status: int) -> None:
        self._reset()
        summary = QUrl.fromLocalFile(str(output / "summary.html"))
        self._editor.say(
            f"The cohort is in {legible(output)}." + " Some photographs failed." * status,
            ("Open the summary", partial(QDesktopServices.openUrl, summary)),
        )
