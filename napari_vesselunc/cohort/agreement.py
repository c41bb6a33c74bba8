"""How well two graders agree: kappa for kinds; ICC and Bland–Altman limits for measurements."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.io.exports.tables import Row
from napari_vesselunc.io.store.stages import FINISHED
from napari_vesselunc.review.matching import kind_table
from napari_vesselunc.review.measuring import measure
from napari_vesselunc.review.snapshot import Snapshot

COLUMNS = (
    *("first_grader", "second_grader", "measurement", "unit", "photographs", "unfinished"),
    *("kappa", "agreement", "icc", "mean", "bias", "lower_limit", "upper_limit"),
)


class Series(NamedTuple):
    first_grader: str
    second_grader: str
    measurement: str
    unit: str


def paired(readings: list[Snapshot]) -> dict[str, Any]:
    """Give what the table needs of one photograph's two readings, as plain JSON."""
    a, b = sorted(readings, key=lambda reading: reading.document.reading.grader.casefold())
    values = {
        ours.key.column: [ours.key.unit, ours.value, theirs.value]
        for ours, theirs in zip(measure(a), measure(b), strict=True)
        if None not in (ours.value, theirs.value) and ours.key.unit == theirs.key.unit
    }
    statuses = a.draft.status, b.draft.status
    has_kinds = a.candidates.anatomy and b.candidates.anatomy and "ungradable" not in statuses
    return {
        "graders": [reading.document.reading.grader for reading in (a, b)],
        "unfinished": not set(statuses) <= set(FINISHED),
        "kinds": kind_table(a, b).ravel().tolist() if has_kinds else None,
        "values": values,
    }


def series_of(pairs: Iterable[dict[str, Any]]) -> dict[Series, NDArray]:
    """Gather (photographs, 1 + n) arrays: whether it is unfinished, and then its values."""
    found, spelling = defaultdict(list), dict[str, str]()
    for pair in pairs:
        first, second = (spelling.setdefault(name.casefold(), name) for name in pair["graders"])
        kinds = {"kind": ["", *pair["kinds"]]} if pair["kinds"] else {}
        for name, (unit, *values) in (kinds | pair["values"]).items():
            found[Series(first, second, name, unit)].append([pair["unfinished"], *values])
    return {series: np.array(rows, float) for series, rows in found.items()}


def agreement_row(series: Series, rows: NDArray) -> Row:
    row: Row = series._asdict() | {"photographs": len(rows), "unfinished": int(rows[:, 0].sum())}
    values = rows[:, 1:]
    if series.measurement == "kind":
        table = values.sum(axis=0).reshape(2, 2)
        found = {"kappa": kappa(table), "agreement": table.trace() / (table.sum() or np.nan)}
    else:
        differences = values[:, 0] - values[:, 1]
        bias, spread = differences.mean(), differences.std(ddof=1) if len(rows) > 1 else np.nan
        found = {"icc": intraclass_correlation(values), "mean": values.mean(), "bias": bias}
        found |= {"lower_limit": bias - 1.96 * spread, "upper_limit": bias + 1.96 * spread}
    return row | {name: float(value) for name, value in found.items() if np.isfinite(value)}


def kappa(table: NDArray) -> float:
    """Cohen's, from a square table of one grader's calls against the other's."""
    shares = table / (table.sum() or np.nan)
    by_chance = shares.sum(axis=0) @ shares.sum(axis=1)
    return float((shares.trace() - by_chance) / (1 - by_chance or np.nan))


def intraclass_correlation(values: NDArray) -> float:
    """ICC(2,1) of (eyes, graders) values: two-way random, absolute agreement, single readings."""
    eyes, graders = values.shape
    if eyes < 3:
        return np.nan
    by_eye, by_grader = values.mean(axis=1), values.mean(axis=0)
    between_eyes, between_graders = graders * by_eye.var(ddof=1), eyes * by_grader.var(ddof=1)
    residuals = values - by_eye[:, None] - by_grader + values.mean()
    error = (residuals**2).sum() / ((eyes - 1) * (graders - 1))
    total = between_eyes + (graders - 1) * error + graders * (between_graders - error) / eyes
    return float((between_eyes - error) / (total or np.nan))
