"""CSV files that are safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable
from typing import Any, TextIO

from napari_vesselunc.measure import Measurement
from napari_vesselunc.measure.worksheet import Vessel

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


def worksheet_rows(vessels: list[Vessel], micrometres: float | None) -> list[Row]:
    rows = []
    for vessel in vessels:
        line = vessel.line[vessel.measured] if vessel.measured.any() else vessel.line
        places = [f"{end}_{axis}_px" for end in ("start", "end") for axis in ("row", "col")]
        rows.append(
            {
                "vessel": vessel.name,
                "kind": vessel.kind,
                "width": vessel.width * (micrometres or 1),
                "error": vessel.error * (micrometres or 1),
                "unit": "µm" if micrometres else "px",
                "share": vessel.share,
                "main": vessel.is_main,
                "state": vessel.state,
                "walls_by_hand": bool(vessel.site and vessel.site.walls),
                **dict(zip(places, line[[0, -1]].ravel().tolist(), strict=True)),
            }
        )
    return rows


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return f"{value:.7g}"
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"  # or a spreadsheet would run it as a formula
    return value
