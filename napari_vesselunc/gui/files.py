"""The File menu of the dock widget."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QFileDialog, QMenu

from napari_vesselunc.errors import InputError
from napari_vesselunc.io.autosave import Autosave
from napari_vesselunc.io.inputs import fresh_review, open_input
from napari_vesselunc.io.review_file import SUFFIX
from napari_vesselunc.review.compare import disagreements
from napari_vesselunc.review.review import Review

if TYPE_CHECKING:
    from napari_vesselunc.gui.widget import VesselWidget

_REVIEWS = f"Reviews (*{SUFFIX})"


class FileMenu(QMenu):
    _done, _progressed = Signal(object), Signal(str)

    def __init__(self, widget: "VesselWidget") -> None:
        super().__init__(widget)
        self._widget = widget
        self._done.connect(lambda then: then())
        self._progressed.connect(widget.say)

        def to_open(title: str, kinds: str = "") -> str:
            return QFileDialog.getOpenFileName(widget, title, filter=kinds)[0]

        def to_save(title: str, kinds: str) -> str:
            return QFileDialog.getSaveFileName(widget, title, filter=kinds)[0]

        def folder(title: str) -> str:
            return QFileDialog.getExistingDirectory(widget, title)

        def add(text: str, ask: Callable[[str], str], use: Callable[[Path], Any]) -> None:
            self.addAction(f"{text}…", lambda: (path := ask(text)) and use(Path(path)))

        add("Open a photograph or review", to_open, widget.opener.open)
        add("Open a folder", folder, widget.opener.open)
        self.addAction("Use the selected image layer", widget.opener.open_selected_layer)
        self.addSeparator()
        add("Save the review as", lambda title: to_save(title, _REVIEWS), self.save_as)
        add("Export results", folder, self.export)
        add("Compare with another review", lambda title: to_open(title, _REVIEWS), self.compare)
        self.addAction("Start again from the automatic result", self.start_again)
        self.addSeparator()
        add("Learn from a folder of reviews", folder, self.learn)
        add("Use a learned model", lambda title: to_open(title, "Models (*.json)"), self.use_costs)

    def _with_review(self, job: Callable[[Review], Callable[[], Any]]) -> None:
        """`job` runs on the editing thread, and what it returns runs in the window."""
        if view := self._widget.live.view:
            self._widget.live.call(lambda: self._done.emit(job(view.review)))
        else:
            self._widget.say("Open a photograph first.")

    def save_as(self, path: Path) -> None:
        path = path if path.suffix == SUFFIX else path.with_name(path.name + SUFFIX)

        def job(review: Review) -> Callable[[], None]:
            before = review.persist
            try:
                Autosave(review, path)(review.log, review.reconstruction.states)
            except InputError:
                review.persist = before
                raise
            return lambda: self._widget.say(
                f"Saved. Further edits go to {path.name} as you make them."
            )

        self._with_review(job)

    def export(self, folder: Path) -> None:
        def job(review: Review) -> Callable[[], None]:
            from napari_vesselunc.api import settle
            from napari_vesselunc.io.results import write_results

            stem = Path(review.origin.name).stem
            places = (folder / (f"{stem}-{k}" if k > 1 else stem) for k in count(1))
            place = next(place for place in places if not place.exists())
            view = self._widget.live.view
            if view and view.model is review.model and view.main and view.main.progress == 1:
                review.marginals = view.main
            try:
                write_results(settle(review), place)
            except OSError as error:
                raise InputError(f"the results could not be written: {error.strerror}") from None
            return lambda: self._widget.say(f"The results are in {place}.")

        self._with_review(job)

    def compare(self, path: Path) -> None:
        def job(review: Review) -> Callable[[], None]:
            other = open_input(path, review.settings)
            disagreements(review, other)  # refuses a review of something else
            return lambda: self._widget.guide.compare_with(other)

        self._with_review(job)

    def start_again(self) -> None:
        view, settings = self._widget.live.view, self._widget.settings
        if not view or (pixels := view.review.pixels) is None:
            self._widget.say("Open a photograph first.")
            return

        def opened() -> Review:
            review = fresh_review(pixels, view.review.origin, settings)
            review.notice = "With your first edit, the earlier review is renamed and kept."
            Autosave(review)
            return review

        self._widget.start(view.review.origin.name, opened)

    def learn(self, folder: Path) -> None:
        def job() -> None:
            from napari_vesselunc.learn.reviews import learn_from_reviews

            path = folder / "learned-model.json"
            report = learn_from_reviews(
                [folder],
                path,
                self._widget.settings,
                lambda share: self._progressed.emit(f"Learning… {share:.0%}"),
            )
            offer = ("Use it", lambda: self.use_costs(path)) if report.accepted else None
            self._done.emit(lambda: self._widget.say(str(report), offer))

        self._widget.live.aside(job)

    def use_costs(self, path: Path) -> None:
        widget = self._widget
        widget.settings = replace(widget.settings, costs=path)
        widget.day.prepare_next()
        widget.say(f"Photographs that you open from now on use {path.name}.")
