"""CSV files that are safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable
from typing import Any, TextIO

from napari_vesselunc.measure import Measurement

ENCODING = "utf-8-sig"  # without the mark, Excel garbles µ and names in other scripts

Row = dict[str, Any]


def write_rows(file: TextIO, columns: Iterable[str], rows: Iterable[Row]) -> None:
    writer = csv.DictWriter(file, list(columns), extrasaction="ignore")
    writer.writeheader()
    writer.writerows({name: _cell(value) for name, value in row.items()} for row in rows)


def table(rows: list[Row], provenance: Row) -> bytes:
    """Every row carries the provenance, so that tables can be stacked."""
    text = io.StringIO()
    write_rows(text, [*(rows[0] if rows else ()), *provenance], (row | provenance for row in rows))
    return text.getvalue().encode(ENCODING, "replace")


def measurement_rows(measurements: list[Measurement]) -> list[Row]:
    return [
        {
            "measurement": found.key.name,
            "kind": found.key.kind,
            "zone": found.key.zone,
            "value": found.value,
            "low": found.low,
            "high": found.high,
            "unit": found.key.unit,
            "reason": found.reason,
        }
        for found in measurements
    ]


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return f"{value:.7g}"
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"  # or a spreadsheet would run it as a formula
    return value
