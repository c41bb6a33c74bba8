"""Where readings are kept. docs/reviews.md describes the places.

A reading lies beside its photograph. If that folder cannot be written, it lies in a spare folder
that stands for that one path. A backup under the fingerprint of the pixels is only ever offered.
"""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path

import platformdirs
from numpy.typing import NDArray

from napari_vesselunc.io.files import legible, short_hash
from napari_vesselunc.io.review_file import SUFFIX
from napari_vesselunc.review.document import Subject

EARLIER = ".earlier-"
TRIAL = " (with the other model)"
"""Ends the name of a picture that is only being tried, whose reading is no photograph's."""


def data_folder() -> Path:
    return Path(os.environ.get("VESSELUNC_HOME") or platformdirs.user_data_path("napari-vesselunc"))


def fingerprint(pixels: NDArray) -> str:
    digest = hashlib.sha256(repr(pixels.shape).encode())
    digest.update(pixels.data)
    return digest.hexdigest()[:32]


def located(path: Path) -> Path:
    """Give a file's one absolute path. A link to a file keeps its own name."""
    return Path(os.path.realpath(path.parent), path.name)


def folders_of(subject: Subject) -> list[Path]:
    """The photograph's own, if it has one, and then its spare one."""
    place = subject.path or (subject.name, subject.fingerprint)
    spare = data_folder() / "readings" / short_hash(place)
    return [subject.path.parent, spare] if subject.path else [spare]


def backups(subject: Subject) -> Path:
    return data_folder() / "backups" / short_hash(subject.fingerprint)


def version_1_copy(subject: Subject) -> Path:
    return data_folder() / "reviews" / f"{subject.fingerprint}{SUFFIX}"


def has_version_1_copies() -> bool:
    return bool(listing(data_folder() / "reviews"))


def filed_as(subject: Subject) -> str:
    """Give the name that the files of a photograph's readings begin with."""
    return subject.path.name if subject.path else "image"


def reading_files(subject: Subject) -> list[Path]:
    """List the files that may hold a photograph's readings, without opening them."""
    pattern = re.compile(rf"{re.escape(filed_as(subject))}(\.by-[\w-]+)?{re.escape(SUFFIX)}")
    files = [
        folder / entry
        for folder in folders_of(subject)
        for entry in sorted(filter(pattern.fullmatch, listing(folder)), key=len)
    ]
    return files + [path for path in [version_1_copy(subject)] if os.path.lexists(path)]


def orphans(folder: Path) -> list[Path]:
    """List a folder's review files that are named after none of its files."""
    names = set(listing(folder))
    reviews = (name for name in names if name.endswith(SUFFIX) and EARLIER not in name)
    return sorted(folder / name for name in reviews if photograph_name(name) not in names)


def photograph_name(review_name: str) -> str:
    return re.sub(r"\.by-[\w-]+$", "", review_name[: -len(SUFFIX)])


def same_place(recorded: Subject, subject: Subject) -> bool:
    if recorded.path and subject.path:
        return legible(located(recorded.path)) == legible(subject.path)
    return recorded.path is subject.path and recorded.name == subject.name


def listing(folder: Path) -> list[str]:
    with suppress(OSError):
        return os.listdir(folder)  # noqa: PTH208, as a path for each of 10,000 files is slow
    return []
