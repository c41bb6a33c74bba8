"""One page on a whole cohort: distributions, agreement, and the photographs to look at first."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.cohort.agreement import Series, agreement_row
from napari_vesselunc.io.exports.pages import page
from napari_vesselunc.io.exports.tables import Row

_SHOWN = {
    "crae_B": ("CRAE", True),
    "crve_B": ("CRVE", True),
    "avr_B": ("AVR", False),
    "tortuosity_arc_chord_all_whole": ("Tortuosity (arc over chord)", False),
    "fractal_dimension_all_whole": ("Fractal dimension", False),
    "gradable": ("Gradable share of the field", False),
}
"""By column: its label, and whether it is a length."""

_CALIBRES = ("crae_B", "crve_B", "avr_B")
_LISTED, _FAR_OUT, _FEWEST = 24, 3.5, 8  # the second in robust standard deviations


class _Entry(NamedTuple):
    name: str
    folder: str
    urgency: float
    why: str
    has_results: bool


def summary(rows: Iterable[Row], agreement: dict[Series, NDArray]) -> bytes:
    """Keep only a few numbers of each row, so that a large cohort fits in memory."""
    values: dict[tuple[str, str], dict[int, float]] = defaultdict(dict)
    entries, counts = (
        list[_Entry](),
        {name: Counter[str]() for name in ("status", "quality", "stage")},
    )
    for place, row in enumerate(rows):
        has_results = row["status"] in ("ok", "ungradable")
        entries.append(_Entry(Path(row["input"]).name, row["folder"], *_concern(row), has_results))
        for name, counter in counts.items():
            counter.update(filter(None, [row.get(name)]))
        for column, (_, is_length) in _SHOWN.items():
            if row.get(column) is not None:
                values[column, row["length_unit"] * is_length][place] = row[column]
    for (column, _), found in values.items():
        for place in _far_out(found) if column in _CALIBRES else ():
            if 0 <= entries[place].urgency < 2:
                why = f"Its {_SHOWN[column][0]} is far from the others’."
                entries[place] = entries[place]._replace(urgency=2, why=why)
    first = sorted((entry for entry in entries if entry.urgency > 0), key=lambda e: -e.urgency)
    return page(
        Path(__file__).with_suffix(".html"),
        total=len(entries),
        counts=counts,
        distributions=[
            _distribution(_SHOWN[column][0], unit, np.array(list(values[column, unit].values())))
            for column, unit in sorted(values, key=lambda key: list(_SHOWN).index(key[0]))
        ],
        first=first[:_LISTED],
        kinds=[agreement_row(*item) for item in agreement.items() if item[0].measurement == "kind"],
        plots=[
            _bland_altman(*item) for item in agreement.items() if item[0].measurement in _CALIBRES
        ],
    )


def _concern(row: Row) -> tuple[float, str]:
    """How urgently somebody should look at a photograph, and why. Negative: somebody has."""
    if row["status"] in ("failed", "unfinished"):
        return 5, f"No results: {row.get('reason') or 'the run was stopped'}."
    if row.get("stage") == "read twice":
        return 4, "It awaits adjudication."
    if row.get("review") == "second opinion":
        return 4, "It awaits a second opinion."
    if row.get("review") in ("done", "ungradable"):
        return -1, ""
    if row.get("model") == "retina" and row.get("avr_B") is None:
        return 3, f"No calibres: {row['why_empty'].split('; ')[0]}."
    doubt = row.get("review_priority") or 0
    return doubt, f"{doubt:.1%} of its trees is in doubt."


def _far_out(found: dict[int, float]) -> list[int]:
    values = np.array(list(found.values()))
    away = np.abs(values - np.median(values))
    is_far = (away > _FAR_OUT * 1.4826 * np.median(away)) & (len(values) >= _FEWEST)
    return np.array(list(found))[is_far].tolist()


def _distribution(label: str, unit: str, values: NDArray) -> dict[str, Any]:
    bins = int(np.clip(2 * np.sqrt(len(values)), 5, 30))
    # Values that differ only by rounding leave no room for bins.
    heights, limits = np.histogram(values.astype(np.float32).astype(float), bins)
    return {
        "label": label,
        "unit": unit,
        "count": len(values),
        "quartiles": np.quantile(values, [0.25, 0.5, 0.75]).tolist(),
        "heights": (heights / heights.max()).round(3).tolist(),
        "limits": limits[[0, -1]].tolist(),
    }


def _bland_altman(series: Series, rows: NDArray) -> dict[str, Any]:
    """Give its row of the table, with points and levels from 0 to 1 each way."""
    row, means, differences = (
        agreement_row(series, rows),
        rows[:, 1:].mean(axis=1),
        rows[:, 1] - rows[:, 2],
    )
    levels = np.array([row[name] for name in ("bias", "lower_limit", "upper_limit") if name in row])
    reach = 2.3 * np.abs(np.r_[levels, differences]).max() or 1
    across = 0.5 + 0.9 * (means - (means.min() + means.max()) / 2) / (np.ptp(means) or 1)
    points = np.column_stack([across, 0.5 - differences / reach]).round(3).tolist()
    label = _SHOWN[series.measurement][0]
    return row | {"label": label, "points": points, "levels": (0.5 - levels / reach).tolist()}
