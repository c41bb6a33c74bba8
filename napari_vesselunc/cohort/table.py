"""The cohort's table: a row for each input that has a folder in the output."""

import os
from collections.abc import Iterable, Iterator
from itertools import starmap
from pathlib import Path

from filelock import FileLock

from napari_vesselunc.cohort import agreement
from napari_vesselunc.cohort.ledger import Ledger, keep_if_changed, read_ledger
from napari_vesselunc.cohort.summary import summary
from napari_vesselunc.io.exports.graph_json import provenance
from napari_vesselunc.io.exports.tables import ENCODING, Row, table, write_rows
from napari_vesselunc.io.files import digest, legible, write_atomically
from napari_vesselunc.measure import Measurement
from napari_vesselunc.measure.quality import grade
from napari_vesselunc.measure.zones import gradable_shares
from napari_vesselunc.review.questions.expected_error import expected_error
from napari_vesselunc.review.snapshot import Snapshot

TABLE, AGREEMENT, PASSED_OVER, SUMMARY = COHORT_FILES = (
    "cohort.csv",
    "agreement.csv",
    "passed_over.csv",
    "summary.html",
)
TABLE_LOCK = ".cohort.lock"
_MAIN = [f"{name}_B{end}" for name in ("crae", "crve", "avr") for end in ("", "_low", "_high")]
_FIRST_COLUMNS = (
    *("input", "folder", "status", "reason", "review", "notice", "review_priority"),
    *("grader", "stage", "quality", "length_unit", *_MAIN, "crae_vessels_B", "crve_vessels_B"),
    *("disc_diameter", "gradable", "why_empty"),
)


def result_row(snapshot: Snapshot, measurements: list[Measurement], notice: str) -> Row:
    document, marginals, anatomy = (
        snapshot.document,
        snapshot.marginals,
        snapshot.candidates.anatomy,
    )
    is_settled = document.draft.status in ("done", "ungradable")
    row: Row = {
        "status": "ok" if measurements else "ungradable",
        "reason": "" if measurements else "its review marks it as ungradable",
        "review": document.draft.status if document.log else "none",
        "notice": f"{snapshot.notice} {notice}".strip(),
        "note": document.draft.note,
        "grader": document.reading.grader,
        "quality": grade(snapshot.candidates),
        "gradable": float(gradable_shares(snapshot.candidates)[0])
        if anatomy and anatomy.gradable is not None
        else None,
        "disc_diameter": anatomy
        and anatomy.disc
        and 2 * anatomy.disc[2] * (document.micrometres or 1),
        "eye": document.subject.eye,
        "length_unit": "µm" if document.micrometres else "px",
        "samples": marginals and marginals.count,
        "converged": marginals and marginals.converged,
        **provenance(snapshot),
        "why_empty": "; ".join(dict.fromkeys(m.reason for m in measurements if m.reason)),
    }
    if marginals and len(marginals.samples) and not is_settled:
        row["review_priority"] = expected_error(snapshot.candidates, marginals.samples)
    for found in measurements:
        name = found.key.column
        row |= {name: found.value, f"{name}_low": found.low, f"{name}_high": found.high}
    return row


def write_table(output: Path) -> None:
    """Write the table, the graders' agreement and the summary, reading one ledger at a time."""
    with FileLock(output / TABLE_LOCK):
        folders, columns, pairs = _counted(output), dict.fromkeys(_FIRST_COLUMNS), []
        for folder, ledger in _ledgers(folders):
            columns |= _row(folder, ledger)
            pairs += [folder] * bool(ledger.pair and not ledger.failure)
        _replace_table(output / TABLE, columns, starmap(_row, _ledgers(folders)))
        series = agreement.series_of(ledger.pair for _, ledger in _ledgers(pairs) if ledger.pair)
        if series or (output / AGREEMENT).exists():
            rows = starmap(agreement.agreement_row, series.items())
            _replace_table(output / AGREEMENT, agreement.COLUMNS, rows)
        write_atomically({output / SUMMARY: summary(starmap(_row, _ledgers(folders)), series)})


def _replace_table(path: Path, columns: Iterable[str], rows: Iterable[Row]) -> None:
    """One that somebody has edited is kept aside."""
    partial, stamp = (path.with_name(f".{path.name}.{end}") for end in ("partial", "digest"))
    with partial.open("w", encoding=ENCODING, errors="replace", newline="") as file:
        write_rows(file, columns, rows)
    keep_if_changed(path, stamp.read_text() if stamp.exists() else None)
    partial.replace(path)
    stamp.write_text(str(digest(path)))


def write_passed_over(output: Path, reasons: dict[Path, str]) -> None:
    rows = [{"file": legible(path), "reason": reason} for path, reason in reasons.items()]
    if rows or (output / PASSED_OVER).exists():
        write_atomically({output / PASSED_OVER: table(rows, {})})


def _ledgers(folders: list[Path]) -> Iterator[tuple[Path, Ledger]]:
    return ((folder, ledger) for folder in folders if (ledger := read_ledger(folder)))


def _counted(output: Path) -> list[Path]:
    """The result folders, less those of an input that has moved on, or is another's review."""
    runs = {
        folder: (
            ledger.source,
            ledger.photograph,
            {ledger.fingerprint, ledger.read.get(ledger.source)},
        )
        for folder, ledger in _ledgers(sorted(output.iterdir()))
    }
    present = {source: marks for source, _, marks in runs.values() if os.path.lexists(source)}
    seen = set().union(*present.values()) - {None}
    return [
        folder
        for folder, (source, photograph, marks) in runs.items()
        if (source in present or not marks & seen)
        and (photograph == source or photograph not in present)
    ]


def _row(folder: Path, ledger: Ledger) -> Row:
    row = {"status": "failed", "reason": ledger.failure} if ledger.failure else ledger.row
    if ledger.failure and ledger.written:
        row["notice"] = "Its folder still holds the results of an earlier run."
    return {"input": legible(ledger.source), "folder": legible(folder.name)} | row
