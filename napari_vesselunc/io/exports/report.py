"""A one-page HTML report that needs no other file. Its layout is in report.html."""

import math
from base64 import b64encode
from pathlib import Path
from typing import Any

import cv2
from numpy.typing import NDArray

from napari_vesselunc.io.exports.overlay import ARTERY, VEIN, VESSEL
from napari_vesselunc.io.exports.pages import page
from napari_vesselunc.io.exports.strips import strip
from napari_vesselunc.measure import ZONES, Measurement
from napari_vesselunc.measure.keys import GROUPS, QUANTITIES
from napari_vesselunc.measure.quality import grade
from napari_vesselunc.measure.worksheet import Vessel
from napari_vesselunc.review.edits.sites import wall_offsets
from napari_vesselunc.review.snapshot import Snapshot

# Factors and units that spare the reader long runs of zeros.
_READABLE = {"1/µm": (1e3, "per mm"), "1/px": (1e3, "per 1000 px"), "fraction": (100, "%")}


def report(
    snapshot: Snapshot,
    measurements: list[Measurement],
    vessels: list[Vessel],
    pixels: NDArray | None,
    picture: NDArray,
    provenance: dict[str, Any],
) -> bytes:
    measurements = list(map(_readable, measurements))
    anatomy, found = snapshot.candidates.anatomy, {m.key[:3]: m for m in measurements}
    groups = GROUPS if anatomy else GROUPS[-1:]
    headlines = [
        m for m in measurements if anatomy and m.key.column in ("crae_B", "crve_B", "avr_B")
    ]
    rows = [
        [found[name, group, "whole"] for group in groups]
        for name in QUANTITIES
        if (name, "all", "whole") in found
    ]
    rows = [row for row in rows if anatomy or row[0].value is not None]
    shown = [*headlines, *(cell for row in rows for cell in row)]
    strips = {
        vessel.name: jpeg(
            strip(pixels, vessel, wall_offsets(vessel), snapshot.candidates.scale, (60, 260))
        )
        for vessel in vessels
        if pixels is not None
    }
    return page(
        Path(__file__).with_suffix(".html"),
        figure=_figure,
        review=snapshot,
        made=provenance,
        picture=jpeg(picture),
        legend={"Arteries": ARTERY, "Veins": VEIN} if anatomy else {"Vessels": VESSEL},
        disc=anatomy and anatomy.disc,
        vessels=vessels,
        strips=strips,
        counts={
            name: found.get((f"{name}_vessels", kind, "B"))
            for name, kind in (("crae", "artery"), ("crve", "vein"))
        },
        quality=grade(snapshot.candidates),
        zone=ZONES["B"],
        quantities=QUANTITIES,
        groups=groups,
        headlines=headlines,
        rows=rows,
        reasons=list(dict.fromkeys(m.reason for m in shown if m.reason)),
    )


def with_first_page(report: bytes, first: str) -> bytes:
    """Put a page of HTML before the rest of a report."""
    return report.replace(b"<body>", b"<body>\n" + first.encode(errors="replace"), 1)


def _readable(found: Measurement) -> Measurement:
    factor, unit = _READABLE.get(found.key.unit, (1, found.key.unit))
    if (found.key.name, unit) == ("length", "µm"):
        factor, unit = 1e-3, "mm"
    value, low, high = (
        number and number * factor for number in (found.value, found.low, found.high)
    )
    return Measurement(found.key._replace(unit=unit), value, low, high, found.reason)


def jpeg(picture: NDArray) -> str:
    """Encode an RGB picture for a page, in base 64."""
    encoded = cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 88])[1]
    return b64encode(encoded.tobytes()).decode()


def _figure(number: float, measurement: Measurement) -> str:
    """A value and its interval share their decimals: three digits of what can vary."""
    size = abs((measurement.value or 0) - QUANTITIES[measurement.key.name].least)
    is_whole = measurement.key.unit == "count"
    decimals = 0 if is_whole else 2 if size < 1e-9 else max(2 - math.floor(math.log10(size)), 0)
    return f"{number:,.{min(decimals, 4)}f}".replace(",", "\u202f")
