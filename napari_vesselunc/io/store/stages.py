"""How far a photograph has come in double grading."""

from typing import NamedTuple

from napari_vesselunc.review.document import Document

FINISHED = ("done", "ungradable")


class Progress(NamedTuple):
    is_final: bool
    status: str


def progress_of(document: Document) -> Progress:
    return Progress(document.reading.role == "adjudicator", document.draft.status)


def stage_of(readings: list[Progress]) -> str:
    """Name the stage from each person's latest reading. It tells nothing of what they found."""
    for final in [reading for reading in readings if reading.is_final]:
        return "adjudicated" if final.status in FINISHED else "in adjudication"
    finished = sum(reading.status in FINISHED for reading in readings)
    if finished >= 2:
        return "read twice"
    if len(readings) > finished:
        return "in second reading" if len(readings) > 1 else "in first reading"
    return "read once" if finished else "unread"
