"""The cohort's table: a row for each input that has a folder in the output."""

from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock

from napari_vesselunc.cohort.ledger import digest, keep_if_changed, read_ledger
from napari_vesselunc.io.formats.tables import ENCODING, Row, write_rows
from napari_vesselunc.io.node_link import provenance
from napari_vesselunc.measure import Measurement
from napari_vesselunc.review.review import Review
from napari_vesselunc.review.stakes import expected_error

TABLE, TABLE_LOCK = "cohort.csv", ".cohort.lock"
_FIRST_COLUMNS = ("input", "folder", "status", "reason", "review", "notice", "review_priority")


def result_row(review: Review, measurements: list[Measurement], notice: str) -> Row:
    marginals, is_settled = review.marginals, review.status in ("done", "ungradable")
    row: Row = {
        "status": "ok" if measurements else "ungradable",
        "reason": "" if measurements else "its review marks it as ungradable",
        "review": review.status if review.log else "none",
        "notice": f"{review.notice} {notice}".strip(),
        "note": review.note,
        "eye": review.origin.eye,
        "length_unit": "µm" if review.micrometres else "px",
        "samples": marginals and marginals.count,
        "converged": marginals and marginals.converged,
        **provenance(review),
        "why_empty": "; ".join(dict.fromkeys(m.reason for m in measurements if m.reason)),
    }
    if marginals and len(marginals.samples) and not is_settled:
        row["review_priority"] = expected_error(review.candidates, marginals.samples)
    for found in measurements:
        name = found.key.column
        row |= {name: found.value, f"{name}_low": found.low, f"{name}_high": found.high}
    return row


def write_table(output: Path) -> None:
    """Reads the ledgers twice, one at a time, so that memory does not grow with the cohort."""
    partial, stamp = output / f".{TABLE}.partial", output / f".{TABLE}.digest"
    with FileLock(output / TABLE_LOCK):
        columns = dict.fromkeys(_FIRST_COLUMNS)
        for row in _rows(output):
            columns |= row
        with partial.open("w", encoding=ENCODING, errors="replace", newline="") as file:
            write_rows(file, columns, _rows(output))
        keep_if_changed(output / TABLE, stamp.read_text() if stamp.exists() else None)
        partial.replace(output / TABLE)
        stamp.write_text(str(digest(output / TABLE)))


def _rows(output: Path) -> Iterator[Row]:
    for folder in sorted(output.iterdir()):
        if ledger := read_ledger(folder):
            yield {"input": ledger.source, "folder": folder.name} | ledger.row
