"""Save a reading after each change, and never replace another."""

import getpass
import re
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path

from filelock import FileLock

from napari_vesselunc.errors import InputError
from napari_vesselunc.io.files import legible, short_hash, write_atomically
from napari_vesselunc.io.review_file import SUFFIX, encoded
from napari_vesselunc.io.store.finding import belongs_to, read_all
from napari_vesselunc.io.store.places import (
    EARLIER,
    backups,
    filed_as,
    folders_of,
    reading_files,
    same_place,
    version_1_copy,
)
from napari_vesselunc.review.document import Document, Subject


class Saver:
    """Saves one reading after each change. Make it before reading the files that it may replace."""

    def __init__(self, subject: Subject, file: Path | None = None) -> None:
        """With a `file`, that alone is written."""
        self._subject, self._file = subject, file
        self._stamps = {path: _stamp(path) for path in ([file] if file else reading_files(subject))}
        self._places = [file] if file else []
        self._ours: set[Path] = set()

    def save(self, document: Document) -> str:
        """Write the document, or raise. Returns where it went, if not where one would look."""
        data = encoded(document)
        lock = Path(tempfile.gettempdir(), f"vesselunc-{short_hash(getpass.getuser())}.lock")
        try:
            with FileLock(lock, timeout=10):
                self._places = self._places or self._choose_places(document)
                if any(_stamp(path) != self._stamps.get(path) for path in self._places):
                    raise InputError("another window has changed this review; open it again")
                place, trouble = self._write(document, data)
        except OSError as error:
            reason = (error.strerror or "another window is busy saving").lower()
            raise InputError(f"the change could not be saved, and was not made: {reason}") from None
        with suppress(OSError):
            backup = backups(self._subject) / f"{short_hash(self._places[0])}{SUFFIX}"
            _make_private(backup.parent)
            write_atomically({backup: data}, durable=False)
        if trouble:
            return (
                f"Its folder cannot be written ({trouble}), so this reading is in {legible(place)}"
            )
        is_beside = self._subject.path and not self._file
        return "" if is_beside else f"This reading is saved in {legible(place)}"

    def _choose_places(self, document: Document) -> list[Path]:
        """The plain name, unless that is another grader's, or this grader has a file already."""
        folders, grader = folders_of(self._subject), document.reading.grader
        name = filed_as(self._subject)
        tag = (
            f"{re.sub(r'[^a-z0-9]+', '-', grader.lower())[:20]}-{short_hash(grader.casefold())[:4]}"
        )
        plain, tagged = f"{name}{SUFFIX}", f"{name}.by-{tag}{SUFFIX}"
        others = [
            saved
            for saved in read_all(folder / plain for folder in folders)
            if saved.document.reading.id != document.reading.id
            and saved.document.subject.fingerprint == document.subject.fingerprint
            and saved.document.reading.grader.casefold() != grader.casefold()
            and not belongs_to(saved.document, self._named(document))
        ]
        is_tagged = others or any(path.name == tagged for path in self._stamps)
        return [folder / (tagged if is_tagged else plain) for folder in folders]

    def _write(self, document: Document, data: bytes) -> tuple[Path, str]:
        trouble = ""
        for place in self._places:
            try:
                if place.parent == folders_of(self._subject)[-1]:
                    _make_private(place.parent)
                self._keep_if_different(place, document)
                write_atomically({place: data})
            except OSError as error:
                if place == self._places[-1]:
                    raise
                trouble = str(error.strerror).lower()
                continue
            finally:
                self._stamps[place] = _stamp(place)
            break
        with suppress(OSError):  # if one stays, it is the older reading, and does no harm
            self._retire(self._places[self._places.index(place) + 1 :], document)
        return place, trouble

    def _retire(self, spares: list[Path], document: Document) -> None:
        """Take away what the file that was just written supersedes."""
        for spare in spares:
            self._keep_if_different(spare, document)
            spare.unlink(missing_ok=True)
            self._stamps[spare] = None
        if not self._file and (old := version_1_copy(self._subject)) not in self._ours:
            self._ours.add(old)
            for _, copy in read_all([old]):
                if same_place(copy.subject, self._subject) and belongs_to(
                    copy, self._named(document)
                ):
                    _make_private(backups(self._subject))
                    old.rename(backups(self._subject) / old.name)

    @staticmethod
    def _named(document: Document) -> str | None:
        """The grader as the settings would give it."""
        return None if document.reading.grader == getpass.getuser() else document.reading.grader

    def _keep_if_different(self, path: Path, document: Document) -> None:
        """Rename a file that is not an earlier state of this reading."""
        stamp = None if path in self._ours else _stamp(path)
        if stamp and not any(document.begins_with(saved.document) for saved in read_all([path])):
            names = (path.with_suffix(f"{EARLIER}{k}{SUFFIX}") for k in count(stamp[0] // 10**9))
            path.rename(next(name for name in names if not name.exists()))
        self._ours.add(path)


def _make_private(folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    folder.mkdir(exist_ok=True)


def _stamp(path: Path) -> tuple[int, ...] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_mtime_ns, status.st_size
    return None
