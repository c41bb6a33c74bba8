"""The result files of a series. docs/follow.md describes them."""

import io
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from napari_vesselunc.follow import pictures
from napari_vesselunc.follow.alignment import shared_points, side_of
from napari_vesselunc.follow.changes import Change
from napari_vesselunc.follow.pooling import Sitting, sittings
from napari_vesselunc.follow.series import Visit
from napari_vesselunc.io.exports.report import jpeg, with_first_page
from napari_vesselunc.io.exports.tables import ENCODING, Row, write_rows

FOLLOW, CHANGES, SITTINGS, VESSELS = (
    "follow.json",
    "changes.csv",
    "sittings.csv",
    "vessel_changes.csv",
)
REPORT = "report.html"
SERIES_FILES = (CHANGES, SITTINGS, VESSELS, REPORT, FOLLOW)
_KEY, _CHANGE = ("measurement", "kind", "zone"), ("change", "low", "high")
COLUMNS = {
    CHANGES: ("visit", *_KEY, *_CHANGE, "reason", "input", "sitting"),
    SITTINGS: (
        *("sitting", "photographs", *_KEY, "value", "value_low", "value_high", "unit"),
        *(*_CHANGE, "reason"),
    ),
    VESSELS: (
        "visit",
        "number",
        "finding",
        "kind",
        *_CHANGE,
        "q",
        "row",
        "col",
        "length_px",
        "input",
    ),
}
_MAP_SIDE = 1100


def series_files(visits: Sequence[Visit], report: bytes) -> dict[str, bytes]:
    """Encode each file by name, with `follow.json` last.

    `report` is that of the `latest` visit. The page of changes goes before it.
    """
    pooled = sittings(visits)
    rows = {
        CHANGES: _change_rows(visits),
        SITTINGS: _sitting_rows(pooled),
        VESSELS: _finding_rows(visits),
    }
    summary = {
        "version": version("napari-vesselunc"),
        "visits": [_record(v, visits[0]) for v in visits],
    }
    files = {name: csv_of(COLUMNS[name], own) for name, own in rows.items()}
    return files | {
        REPORT: with_first_page(report, _page(visits, pooled)),
        FOLLOW: to_json(summary),
    }


def csv_of(columns: Iterable[str], rows: Iterable[Row]) -> bytes:
    """It has its header even with no rows."""
    write_rows(text := io.StringIO(), columns, rows)
    return text.getvalue().encode(ENCODING, "replace")


def latest(visits: Sequence[Visit]) -> int:
    """Give the place of the last visit that shows the first one's eye."""
    return max(k for k, visit in enumerate(visits) if visit.same_eye)


def _record(visit: Visit, first: Visit) -> dict[str, Any]:
    alignment, snapshot, points = visit.alignment, visit.snapshot, []
    if alignment.warp and snapshot and first.snapshot:
        pairs = shared_points(first.snapshot.candidates, snapshot.candidates, alignment.warp)
        points = pairs.round(2).tolist()
    return {
        "input": visit.input,
        "sitting": visit.sitting,
        "same_eye": visit.same_eye,
        "reason": alignment.reason or None,
        "side": snapshot and side_of(snapshot),
        "matched": round(alignment.share, 3),
        "magnification": alignment.warp and round(1 / alignment.warp.zoom, 4),
        "levels": [
            {"energy": e.energy, "lower_bound": round(e.lower_bound)} for e in alignment.levels
        ],
        "points": points,
    }


def _cells(change: Change) -> Row:
    key = dict(zip(_KEY, change.key[:3], strict=True))
    return key | {name: getattr(change, name) for name in (*_CHANGE, "reason")}


def _change_rows(visits: Sequence[Visit]) -> list[Row]:
    return [
        {"visit": k, "input": visit.input, "sitting": visit.sitting} | _cells(change)
        for k, visit in enumerate(visits)
        for change in visit.changes
    ]


def _sitting_rows(pooled: list[Sitting]) -> list[Row]:
    rows = []
    for sitting in pooled:
        for k, m in enumerate(sitting.measurements(pooled[0].visits[0])):
            row = _cells(sitting.changes[k] if sitting.changes else Change(m.key, None))
            row |= {"sitting": sitting.name, "photographs": len(sitting.visits), "unit": m.key.unit}
            row |= {"value": m.value, "value_low": m.low, "value_high": m.high}
            rows.append(row | {"reason": row["reason"] or m.reason})
    return rows


def _finding_rows(visits: Sequence[Visit]) -> list[Row]:
    return [
        {"visit": k, "input": visit.input, "number": number, "finding": found.what}
        | vars(found)
        | dict(zip(("row", "col"), found.middle.round(1).tolist(), strict=True))
        | {"length_px": round(found.lines.lengths.sum())}
        for k, visit in enumerate(visits)
        for number, found in enumerate(visit.findings, 1)
    ]


def _page(visits: Sequence[Visit], pooled: list[Sitting]) -> str:
    names = [f"{visit.sitting} · {Path(visit.input).name}" for visit in visits]
    rows = [(name, visit.changes) for name, visit in zip(names[1:], visits[1:], strict=True)]
    if any(len(sitting.visits) > 1 for sitting in pooled):
        rows += [(f"{sitting.name}, pooled", sitting.changes) for sitting in pooled[1:]]
    last, first, picture = visits[latest(visits)], visits[0].snapshot, None
    if last.calibres and first and first.pixels is not None:
        zoom = _MAP_SIDE / max(first.pixels.shape)
        backdrop = pictures.shrunk(first.pixels, _MAP_SIDE)
        picture = jpeg(pictures.change_map(backdrop, last, lambda p: (p + 0.5) * zoom - 0.5))
    template = pictures.templates().get_template("page.html")
    return template.render(
        names=names,
        headlines=pictures.HEADLINES,
        plots={
            title: pictures.plot(pooled, {column: "#1f5f73"}, "#566670", (240, 120))
            for column, title in pictures.HEADLINES.items()
            if len(pooled) > 1
        },
        rows=[(name, [own[pictures.PLACES[c]] for c in pictures.HEADLINES]) for name, own in rows],
        picture=picture,
        legend=pictures.LEGEND,
        latest=last,
        latest_name=Path(last.input).name,
    )
