"""Where reviews are kept, and the rules that keep a person's corrections safe.

A review lies beside its photograph, if that folder can be written. A copy always goes to the
user's data folder, under the photograph's fingerprint, and is found again if the photograph moves.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import platformdirs
from filelock import FileLock
from numpy.typing import NDArray

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.edits import Edit
from napari_vesselunc.graph.model import States
from napari_vesselunc.io.atomic import write_atomically
from napari_vesselunc.io.review_file import SUFFIX, ReviewEncoder, ReviewFile, read_review_file
from napari_vesselunc.review.review import Origin, Review


def data_folder() -> Path:
    return Path(os.environ.get("VESSELUNC_HOME") or platformdirs.user_data_path("napari-vesselunc"))


def fingerprint(pixels: NDArray) -> str:
    digest = hashlib.sha256(repr(pixels.shape).encode())
    digest.update(pixels.data)
    return digest.hexdigest()[:32]


def beside(photograph: Path) -> Path:
    return photograph.with_name(photograph.name + SUFFIX)


def own_copy(origin: Origin) -> Path:
    return data_folder() / "reviews" / f"{origin.fingerprint}{SUFFIX}"


def find_review(origin: Origin) -> tuple[ReviewFile | None, str]:
    """The saved review of a photograph, if any, and what its reader should be told."""
    near, own, notice = None, None, ""
    if origin.path and beside(origin.path).exists():
        try:
            near = read_review_file(beside(origin.path))
        except InputError as error:
            raise InputError(
                f"its review, {beside(origin.path).name}, cannot be used: {error}"
            ) from None
        if near.photograph.fingerprint != origin.fingerprint:
            near, notice = (
                None,
                "The photograph has changed since its review, which no longer applies.",
            )
    if own_copy(origin).exists():
        own = read_review_file(own_copy(origin))
    if near and own:  # the copy leads if the folder was read-only for a while
        return own if own.log[: len(near.log)] == near.log else near, notice
    return near or own, notice


def _stamp(path: Path) -> tuple[int, ...] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_mtime_ns, status.st_size
    return None


class Autosave:
    """Saves each change of a review before it takes effect."""

    def __init__(self, review: Review, path: Path | None = None) -> None:
        """With a `path`, that file alone is written."""
        origin, self._encode = review.origin, ReviewEncoder(review)
        if path and origin.path and path.absolute() == beside(origin.path):
            path = None
        self.paths = [path or own_copy(origin)]
        if origin.path and not path:
            self.paths.insert(0, beside(origin.path))
        self._stamps = [_stamp(path) for path in self.paths]
        self._log, self._first = review.log, True
        review.persist = self

    def __call__(self, log: tuple[Edit, ...], states: States) -> None:
        data, saved, reason = self._encode(log, states), False, None
        try:
            (data_folder() / "reviews").mkdir(parents=True, exist_ok=True, mode=0o700)
            with FileLock(data_folder() / "saving.lock", timeout=10):
                if self._stamps != [_stamp(path) for path in self.paths]:
                    raise InputError(
                        "another window has changed this review; open it again to go on"
                    )
                for k, path in enumerate(self.paths):
                    try:
                        self._set_aside(path)
                        write_atomically(path, data)
                        saved = True
                    except OSError as error:
                        reason = error.strerror
                    self._stamps[k] = _stamp(path)
        except OSError as error:
            reason = error.strerror or "another window is busy saving"
        if not saved:
            raise InputError(f"the change could not be saved, and was not made: {reason}".lower())
        self._first = False

    def _set_aside(self, path: Path) -> None:
        """Before the first save: a different review at this place is renamed, not replaced."""
        if self._first and (stamp := _stamp(path)):
            old = read_review_file(path).log
            if old != self._log[: len(old)]:
                path.rename(path.with_suffix(f".earlier-{stamp[0] // 10**9}{SUFFIX}"))


def save_review(review: Review, path: str | Path) -> None:
    write_atomically(Path(path), ReviewEncoder(review)(review.log, review.reconstruction.states))
