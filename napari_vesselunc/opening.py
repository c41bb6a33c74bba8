"""Open any input as a review: a photograph, an array, a saved review or a candidate graph."""

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from napari_vesselunc.errors import InputError
from napari_vesselunc.io import store
from napari_vesselunc.io.costs_file import read_costs
from napari_vesselunc.io.files import digest, legible
from napari_vesselunc.io.images.photograph import Photograph, read_photograph, read_vessel_map
from napari_vesselunc.io.node_link import from_node_link, require_edge_limit
from napari_vesselunc.io.records import NEWER, read_json
from napari_vesselunc.io.review_file import SUFFIX, as_document, read_review
from napari_vesselunc.io.store import Saved, Saver
from napari_vesselunc.pipeline import Pipeline
from napari_vesselunc.review.document import Document, Provenance, Subject
from napari_vesselunc.review.snapshot import Snapshot
from napari_vesselunc.settings import Settings

GRAPH_SUFFIXES = (".json", SUFFIX)
SAMPLE, SAMPLE_NAME = Path(str(files("skimage") / "data" / "retina.jpg")), "Sample retina"
"""CC0, by Mikael Häggström, as shipped with scikit-image."""


@dataclass(frozen=True, eq=False)
class Opened:
    snapshot: Snapshot
    saver: Saver  # for its changes; opening writes nothing
    offered: Saved | None = None  # a reading that may be this photograph's
    others: tuple[Saved, ...] = ()  # the readings of other graders


def open_input(
    source: Path | Photograph,
    settings: Settings,
    *,
    to_edit: bool = False,
    afresh: bool = False,
    reading: Saved | None = None,
) -> Opened:
    """Open a source with its saved reading, if it has one, and solve it quickly.

    Args:
        source: A file, or pixels that are in none.
        settings: With a `grader`, only that grader's reading is used.
        to_edit: Use only this login's reading too, and not the final one.
        afresh: Use no saved reading.
        reading: Use this one, from wherever it is.
    """
    start, graph, photograph = time.perf_counter(), None, None
    if isinstance(source, Photograph):
        photograph = source
        subject = _subject(source, source.name, None)
    elif source.suffix.lower() not in GRAPH_SUFFIXES:
        photograph = read_photograph(source)
        subject = _subject(photograph, legible(source.name), store.located(source))
    else:
        data = read_json(source)
        if source.suffix.lower() == SUFFIX or (isinstance(data, dict) and "format" in data):
            return _open_review(Saved(store.located(source), as_document(data)), settings)
        if settings.model == "retina":
            raise InputError("a candidate graph takes the paper's model, not the retina model")
        require_edge_limit(data)
        candidates, fixed = from_node_link(data)
        subject = Subject(legible(source.name), store.located(source), digest(source))
        made = Provenance(version("napari-vesselunc"), None, "default", "given")
        graph = Document.of(subject, made, candidates, None, fixed)

    saver, notices = Saver(subject), [photograph.notice if photograph else ""]
    offered, others = None, tuple[Saved, ...]()
    if not (afresh or reading) and (subject.path or to_edit):
        try:
            reading, others, notice = _choose_reading(subject, settings, to_edit)
        except InputError as error:  # the window can go on, since a damaged file is kept aside
            if not to_edit or NEWER in str(error):
                raise
            notice = f"Note that {error}."
        offered = store.left_behind(subject, settings.grader, reading and reading.document)
        notices += [notice, _about(offered, to_edit) if offered else ""]
    elif reading and not to_edit:
        notices.append(f"Its reading was taken from {legible(reading.path.name)}.")
    if afresh:
        notices.append("With your first edit, any earlier reading of yours is renamed and kept.")
    pipeline = photograph and Pipeline(photograph.pixels, settings)
    if reading:
        size = reading.document.subject.micrometres or subject.micrometres
        document = replace(reading.document, subject=replace(subject, micrometres=size))
        document = pipeline.with_present_widths(document) if pipeline else document
    else:
        document = pipeline.document(subject) if pipeline else graph  # type: ignore[assignment]
    snapshot = _solved(document, settings, notices, start)
    if photograph and pipeline:
        snapshot = replace(snapshot, pixels=photograph.pixels, maps=pipeline.maps)
    return Opened(snapshot, saver, offered, others)


def check_options(settings: Settings) -> None:
    """Refuse the files that options name, if they cannot be used, before any input is blamed."""
    path = settings.costs or settings.weights / "costs.json"
    try:
        read_costs(path)
        if settings.vessels and not (path := settings.vessels).is_dir():
            read_vessel_map(path)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def sample_photograph() -> Photograph:
    return replace(read_photograph(SAMPLE), name=SAMPLE_NAME)


def _subject(photograph: Photograph, name: str, path: Path | None) -> Subject:
    fingerprint = store.fingerprint(photograph.pixels)
    return Subject(name, path, fingerprint, photograph.micrometres, photograph.eye)


def _choose_reading(
    subject: Subject, settings: Settings, to_edit: bool
) -> tuple[Saved | None, tuple[Saved, ...], str]:
    """The reading to use, other graders' readings, and what to say."""
    readings, notice = store.readings_of(subject)
    anyone = not (to_edit or settings.grader)
    chosen = next(
        (r for r in readings if anyone or store.belongs_to(r.document, settings.grader)), None
    )
    others = tuple(r for r in readings if r is not chosen and r.document.reading.grader)
    if names := " and ".join(saved.document.reading.grader for saved in others):
        notice += f" It has a separate reading by {names}."
    if chosen and settings.model not in (None, "retina" if chosen.document.costs else "paper"):
        return None, others, "Its saved review is of the other model, and was not used."
    if chosen and (settings.vessels or settings.costs):
        notice += " Its saved review was used, with the vessels and costs that it was made with."
    if chosen and to_edit and chosen.path.is_relative_to(store.data_folder()):
        notice += f" Its reading comes from {legible(chosen.path)}."
    return chosen, others, notice


def _about(offered: Saved, to_edit: bool) -> str:
    was = offered.document.subject
    notice = f"The same picture was reviewed as {legible(was.path or was.name)}."
    return notice if to_edit else f"{notice} Open it in the window to use that reading."


def _solved(document: Document, settings: Settings, notices: list[str], start: float) -> Snapshot:
    if size := settings.micrometres:
        document.require_possible_size(size)
        document = replace(document, subject=replace(document.subject, micrometres=size))
    size = document.draft.micrometres or document.subject.micrometres
    if size and not document.is_possible_size(size):
        notices.append(f"Its pixel size of {size:g} µm is impossible for an eye, and was not used.")
    made = time.perf_counter()
    snapshot = Snapshot.of(document, settings)
    seconds = {"candidates": made - start, "map": time.perf_counter() - made, "sampling": 0.0}
    notice = " ".join(filter(None, map(str.strip, notices)))
    return replace(snapshot, notice=notice, seconds=seconds)


def _open_review(saved: Saved, settings: Settings) -> Opened:
    """A review file, with its photograph if that can be found."""
    start, was = time.perf_counter(), saved.document.subject
    folder, name = saved.path.parent, store.photograph_name(saved.path.name)
    notice, pixels = "", None
    if not was.is_graph:
        notice = f"The photograph {was.name} was not found; put it beside the review."
        for path in (folder / name, folder / Path(was.name).name, was.path or SAMPLE):
            with suppress(InputError):
                found = read_photograph(path).pixels
                if store.fingerprint(found) == was.fingerprint:
                    notice, pixels = "", found
                    was = replace(was, path=None if path == SAMPLE else store.located(path))
                    break
                if path != SAMPLE:
                    notice = f"The photograph {was.name} has changed since this review."
    is_in_place = was.path == folder / name
    saver = Saver(was, None if is_in_place else saved.path)
    document = read_review(saved.path)  # again, as it may have changed before the saver looked
    if is_in_place:  # it may have gone on in the spare folder
        same = (r.document for r in store.readings_of(was)[0])
        document = next((d for d in same if d.reading.id == document.reading.id), document)
    document = replace(document, subject=was)
    if pixels is None:
        return Opened(_solved(document, settings, [notice], start), saver)
    pipeline = Pipeline(pixels, settings)
    snapshot = _solved(pipeline.with_present_widths(document), settings, [notice], start)
    return Opened(replace(snapshot, pixels=pixels, maps=pipeline.maps), saver)
