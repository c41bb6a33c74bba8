"""Following an eye, in the Python API. docs/follow.md describes it."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from napari_vesselunc.api import Review, reconstruct, settle
from napari_vesselunc.errors import InputError
from napari_vesselunc.follow.alignment import ITSELF, align
from napari_vesselunc.follow.files import latest, series_files
from napari_vesselunc.follow.lending import carry_from, renewal
from napari_vesselunc.follow.series import Visit, compare, lend, sitting_names
from napari_vesselunc.io.exports.results import result_files
from napari_vesselunc.io.files import write_atomically
from napari_vesselunc.io.images.photograph import Photograph
from napari_vesselunc.opening import open_input


def follow_eye(
    visits: Sequence[Review | str | PathLike | NDArray],
    *,
    sittings: Sequence[str] | None = None,
    **options: Any,
) -> list[Visit]:
    """Align the photographs of one eye, let them lend each other evidence, and measure change.

    Args:
        visits: Reviews, which are left as they are, or what `reconstruct` takes. Earliest first.
        sittings: A name for each. Those that share one are pooled.
        options: For `reconstruct`.
    """
    names = sitting_names(sittings, 1 if isinstance(visits, str | PathLike) else len(visits))
    snapshots = [
        (v if isinstance(v, Review) else reconstruct(v, **options)).snapshot for v in visits
    ]
    alignments = [ITSELF, *(align(snapshots[0], later) for later in snapshots[1:])]
    settled = [settle(Review(snapshot)).snapshot for snapshot in lend(snapshots, alignments)]
    return compare([s.document.subject.name for s in settled], names, settled, alignments)


def write_changes(visits: Sequence[Visit], folder: str | PathLike) -> None:
    """Write `follow.json`, the tables of changes and the report into `folder`."""
    snapshot = visits[latest(visits)].snapshot
    assert snapshot
    files = series_files(visits, result_files(snapshot)[0]["report.html"])
    Path(folder).mkdir(parents=True, exist_ok=True)
    write_atomically({Path(folder, name): data for name, data in files.items()})


def carry(source: Review, target: Review) -> None:
    """Give `target` the decisions of another visit of its eye as evidence, in one undo step."""
    target.apply(carry_from(target.snapshot, [source.snapshot]))


def renew(old: Review) -> Review:
    """Trace a review's photograph with the present network, and carry the review onto that."""
    was = old.snapshot
    if was.pixels is None:
        raise InputError("this needs the photograph, which was not found")
    fresh = open_input(Photograph(was.pixels), was.settings, afresh=True).snapshot
    new = Review(replace(fresh, document=replace(fresh.document, subject=was.document.subject)))
    new.apply(renewal(new.snapshot, was))
    return settle(new)
