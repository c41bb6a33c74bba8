"""Which saved reading is a photograph's, and a grader's."""

import getpass
import os
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from napari_vesselunc.errors import InputError
from napari_vesselunc.io.files import legible
from napari_vesselunc.io.review_file import SUFFIX, read_review
from napari_vesselunc.io.store.places import (
    TRIAL,
    backups,
    orphans,
    reading_files,
    same_place,
    version_1_copy,
)
from napari_vesselunc.review.document import Document, Subject


class Saved(NamedTuple):
    path: Path
    document: Document


def belongs_to(document: Document, grader: str | None) -> bool:
    """Whether a grader may go on with a reading. None stands for this login."""
    if owner := document.reading.grader:
        return owner.casefold() == (grader or getpass.getuser()).casefold()
    authors = {edit.who.casefold() for edit in document.log if edit.who}
    return not (grader and authors) or grader.casefold() in authors


def readings_of(subject: Subject) -> tuple[list[Saved], str]:
    """Find each grader's latest reading of a photograph in its place, and what to say of them.

    The final reading comes first: an adjudicator's, or else the one that was begun first.
    """
    found, notice, damage = list[Saved](), "", None
    for path in reading_files(subject):
        try:
            saved = Saved(path, read_review(path))
        except InputError as error:
            if path == version_1_copy(subject) and not found:
                notice = "An earlier copy of its review is damaged, and was not used."
            elif path != version_1_copy(subject):
                damage = InputError(f"its review, {legible(path.name)}, cannot be used: {error}")
            continue
        recorded = saved.document.subject
        if path == version_1_copy(subject) and not same_place(recorded, subject):
            continue
        if subject.fingerprint in (None, recorded.fingerprint):
            found.append(saved)
        else:
            notice = "The photograph has changed since its review, which no longer applies."
    if damage and not found:
        raise damage
    latest: dict[str, Saved] = {}
    for saved in sorted(found, key=lambda saved: edit_time(saved.document, -1), reverse=True):
        if not any(_goes_on_from(rival.document, saved.document) for rival in found):
            latest.setdefault(saved.document.reading.grader.casefold(), saved)
    ranked = sorted(
        latest.values(),
        key=lambda saved: (
            saved.document.reading.role != "adjudicator",
            not saved.document.reading.grader,
            edit_time(saved.document, 0),
        ),
    )
    return ranked, f"Note that {damage}." if damage else "" if found else notice


def left_behind(subject: Subject, grader: str | None, current: Document | None) -> Saved | None:
    """Find a reading to offer: of these pixels, and newer than `current`, but out of its place."""
    beside = subject.path.parent if subject.path else None
    paths = [*backups(subject).glob(f"*{SUFFIX}"), version_1_copy(subject)]
    found = []
    for saved in read_all([*paths, *(orphans(beside) if beside else ())]):
        was = saved.document.subject
        is_loose = not was.path or not os.path.lexists(was.path) or same_place(was, subject)
        is_newer = not current or edit_time(saved.document, -1) > edit_time(current, -1)
        is_ours = was.fingerprint == subject.fingerprint and belongs_to(saved.document, grader)
        if is_ours and is_loose and is_newer and not was.name.endswith(TRIAL):
            found.append(saved)
    return max(found, key=lambda saved: edit_time(saved.document, -1), default=None)


def read_all(paths: Iterable[Path]) -> list[Saved]:
    """Read those of the files that are sound reviews."""
    found = []
    for path in paths:
        with suppress(InputError):
            found.append(Saved(path, read_review(path)))
    return found


def _goes_on_from(later: Document, earlier: Document) -> bool:
    is_longer = later.reading.id == earlier.reading.id and len(later.log) > len(earlier.log)
    return is_longer and later.begins_with(earlier)


def edit_time(document: Document, place: int) -> datetime:
    with suppress(IndexError, ValueError):
        return datetime.fromisoformat(document.log[place].when).astimezone(UTC)
    return datetime.min.replace(tzinfo=UTC)
