"""A folder of photographs to go through, with the next one prepared in the background."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from napari_vesselunc.errors import InputError
from napari_vesselunc.io.autosave import beside, data_folder, find_review, fingerprint
from napari_vesselunc.io.folders import photographs_in
from napari_vesselunc.io.inputs import open_input
from napari_vesselunc.io.photograph import read_photograph
from napari_vesselunc.review.review import Origin, Review, note_of, status_of
from napari_vesselunc.review.stakes import expected_error
from napari_vesselunc.settings import Settings


@dataclass
class Item:
    path: Path
    status: str = ""  # empty until it has a review
    note: str = ""
    doubt: float | None = None  # the expected error

    def __str__(self) -> str:
        doubt = "" if self.doubt is None else f"{self.doubt:.1%} in doubt"
        return " · ".join(filter(None, [self.path.name, self.status, doubt, self.note]))


class Worklist:
    def __init__(
        self,
        paths: tuple[Path, ...],
        settings: Settings,
        review_of: Callable[[Path], Review],
        updated: Callable[[], None],
    ) -> None:
        self._settings, self._review_of, self._updated = settings, review_of, updated
        self.items = [Item(file) for file in photographs_in(paths)]
        if not self.items:
            raise InputError(f"there are no photographs in {paths[0].name}")
        self.current = self.items[0]
        self._preparer = ThreadPoolExecutor(1, "vesselunc-prepare")
        self._surveyor = ThreadPoolExecutor(1, "vesselunc-survey")
        self._prepared: tuple[Item, Future[Review]] | None = None
        for item in self.items:
            self._surveyor.submit(self._read_status, item)

    def neighbour(self, step: int) -> Item | None:
        place = self.items.index(self.current) + step
        return self.items[place] if 0 <= place < len(self.items) else None

    def opener(self, item: Item) -> Callable[[], Review]:
        """Make `item` the current one. The result is slow to call only if it was not prepared."""
        prepared, self._prepared, self.current = self._prepared, None, item
        if prepared and prepared[0] is item:
            return prepared[1].result
        return lambda: self._review_of(item.path)

    def prepare_next(self) -> None:
        """Call once the current image is open, when all earlier edits are on disk."""
        if item := self.neighbour(1):
            self._prepared = item, self._preparer.submit(self._review_of, item.path)

    def sort_by_doubt(self) -> None:
        for item in self.items:
            self._surveyor.submit(self._read_doubt, item)

    def close(self) -> None:
        self._updated = lambda: None
        for pool in (self._preparer, self._surveyor):
            pool.shutdown(wait=False, cancel_futures=True)

    def _read_status(self, item: Item) -> None:
        if not beside(item.path).exists() and not data_folder().exists():
            return
        with suppress(InputError):
            origin = Origin(
                item.path.name, item.path, fingerprint(read_photograph(item.path).pixels)
            )
            if (saved := find_review(origin)[0]) and not item.status:
                item.status, item.note = status_of(saved.log), note_of(saved.log)
                self._updated()

    def _read_doubt(self, item: Item) -> None:
        try:
            review = open_input(item.path, replace(self._settings, samples=256, workers=1))
            item.doubt = expected_error(review.candidates, next(review.sampler("gibbs")).samples)
        except InputError as error:
            item.note = item.note or str(error)
        self.items = sorted(self.items, key=lambda other: -(other.doubt or 0))
        self._updated()
