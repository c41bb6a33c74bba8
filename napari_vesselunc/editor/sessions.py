"""Open a photograph for a grader, who is blind to other readings, or for an adjudicator."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.edits import Edit
from napari_vesselunc.io import store
from napari_vesselunc.io.images.photograph import Photograph, read_photograph
from napari_vesselunc.opening import GRAPH_SUFFIXES, Opened, open_input
from napari_vesselunc.review.document import Reading, Subject
from napari_vesselunc.review.snapshot import Snapshot
from napari_vesselunc.settings import Settings

Source = Path | Callable[[], Path | Photograph]


class Session(NamedTuple):
    opened: Opened
    readings: tuple[Snapshot, ...] = ()  # the two that are adjudicated


def open_to_edit(
    source: Source, settings: Settings, afresh: bool = False, reading: store.Saved | None = None
) -> Session:
    found = source if isinstance(source, Path) else source()
    if (
        settings.adjudicates
        and isinstance(found, Path)
        and found.suffix.lower() not in GRAPH_SUFFIXES
    ):
        return _to_adjudicate(found, settings, afresh)
    return Session(open_input(found, settings, to_edit=True, afresh=afresh, reading=reading))


def _to_adjudicate(path: Path, settings: Settings, afresh: bool) -> Session:
    """Go on with the final reading, or begin it as a copy of the first."""
    fingerprint = store.fingerprint(read_photograph(path).pixels)
    found = store.readings_of(Subject(path.name, store.located(path), fingerprint))[0]
    graders = [saved for saved in found if saved.document.reading.role == "grader"][:2]
    if len(graders) < 2:
        raise InputError(
            f"it has {('no', 'only one')[len(graders)]} reading; adjudication needs two"
        )
    readings = tuple(open_input(path, settings, reading=saved).snapshot for saved in graders)
    if (final := found[0]) in graders or afresh:
        first, based_on = readings[0], tuple(r.document.reading.id for r in readings)
        if first.draft.status != "ungradable":
            first = replace(first, settings=settings).after(Edit("adjudicate", status="open"))
        reading = Reading(grader=settings.grader or "", role="adjudicator", based_on=based_on)
        final = store.Saved(final.path, replace(first.document, reading=reading))
    return Session(open_input(path, settings, to_edit=True, reading=final), readings)
