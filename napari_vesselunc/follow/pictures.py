"""The change map and the plot over the visits, which the report and the window share."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from numpy.typing import NDArray

from napari_vesselunc.follow.changes import KEYS
from napari_vesselunc.follow.pooling import Sitting
from napari_vesselunc.follow.series import Visit
from napari_vesselunc.graph.polylines import Polylines
from napari_vesselunc.io.exports.overlay import field_only

NARROWER, WIDER, UNCHANGED, LISTED = (
    (190, 120, 255),
    (90, 235, 130),
    (200, 200, 200),
    (255, 160, 40),
)
LEGEND = {"Narrower": NARROWER, "Wider": WIDER, "Listed": LISTED}
_FULL_COLOUR = 0.15  # of a log ratio
HEADLINES = {"crae_B": "Arteries (CRAE)", "crve_B": "Veins (CRVE)", "avr_B": "Ratio (AVR)"}
PLACES = {key.column: k for k, key in enumerate(KEYS)}
_SHIFT = 4  # bits of sub-pixel precision


def shrunk(pixels: NDArray, side: int) -> NDArray[np.uint8]:
    """Give the field of view in 8 bits, with a longer side of `side`."""
    size = np.round(np.multiply(pixels.shape[1::-1], side / max(pixels.shape))).astype(int)
    small = cv2.resize(field_only(pixels), size.tolist(), interpolation=cv2.INTER_AREA)
    return cv2.convertScaleAbs(small, alpha=255 / np.iinfo(pixels.dtype).max).astype(np.uint8)


def change_map(
    backdrop: NDArray, visit: Visit, placed: Callable[[NDArray], NDArray]
) -> NDArray[np.uint8]:
    """Colour each compared vessel by its change in calibre, and number those that are listed.

    `placed` maps (n, 2) points of the first photograph into the RGB `backdrop`.
    """
    grey = cv2.createCLAHE(2.0).apply(backdrop[..., 1].copy())
    grey = cv2.convertScaleAbs(grey, alpha=125 / max(float(np.percentile(grey, 97)), 1))
    picture = np.dstack([grey] * 3).astype(np.uint8)
    thickness = max(round(max(picture.shape) / 430), 1)

    def draw(lines: Polylines, colours: NDArray, width: int) -> None:
        points = placed(lines.points)
        fixed = np.round(points[:, ::-1].clip(-1e4, 1e4) * 2**_SHIFT).astype(np.int32)
        for line, colour in zip(Polylines(fixed, lines.first), colours.tolist(), strict=True):
            if line.min() >= 0:
                cv2.polylines(picture, [line], False, colour, width, cv2.LINE_AA, _SHIFT)

    for finding in visit.findings:
        draw(finding.lines, np.tile(LISTED, (len(finding.lines), 1)), 3 * thickness)
    if visit.calibres:
        lines, ratio = visit.calibres
        scale = np.transpose([NARROWER, UNCHANGED, WIDER])
        colours = [np.interp(ratio / _FULL_COLOUR, [-1, 0, 1], channel) for channel in scale]
        draw(lines, np.transpose(colours), thickness)
    for number, finding in enumerate(visit.findings, 1):
        row, column = placed(finding.middle[None])[0].astype(int).tolist()
        corner = column + 3 * thickness, row - 4 * thickness
        for colour, width in ((0, 0, 0), 3 * thickness), (LISTED, thickness):
            cv2.putText(
                picture, str(number), corner, 0, 0.36 * thickness, colour, width, cv2.LINE_AA
            )
    return picture


def plot(
    sittings: Sequence[Sitting], colours: dict[str, str], ink: str, size: tuple[int, int]
) -> str:
    """Draw changes over the sittings, with their intervals, as SVG.

    Args:
        sittings: If all are named by ISO dates, they are spaced in time.
        colours: For each of HEADLINES that is to be drawn.
        ink: The colour of the axes.
        size: Width and height, for type that is 10 high.
    """
    times = np.arange(len(sittings), dtype=float)
    with suppress(ValueError):
        times = np.array([date.fromisoformat(s.name).toordinal() for s in sittings], float)
    places = 66 + (size[0] - 98) * (times - times.min()) / max(np.ptp(times), 1)
    values = {
        column: np.array([(0, 0, 0), *(_ends(s, column) for s in sittings[1:])], float)
        for column in HEADLINES
    }
    largest = np.nanmax(np.abs(list(values.values())))  # all plots have one scale
    reach = 0.05 * np.ceil(max(largest, 0.01) / 0.05)
    half = (size[1] - 24) / 2
    lines = {}
    for k, (column, colour) in enumerate(colours.items()):
        aside = 7 * (k - (len(colours) - 1) / 2)  # so that no interval hides another
        marks = np.column_stack([places + aside, 7 + half * (1 - values[column] / reach)]).round(1)
        lines[colour] = sorted(marks[np.isfinite(marks[:, 1])].tolist())
    names, last = [], -np.inf
    for k in np.argsort(places):  # as many as have room
        if places[k] - last > 62:
            names.append((last := places[k].round(1), sittings[k].name))
    levels = [(7, reach), (7 + half, 0), (7 + 2 * half, -reach)]
    template = templates().get_template("plot.svg")
    return template.render(lines=lines, names=names, levels=levels, ink=ink, size=size)


def _ends(sitting: Sitting, column: str) -> tuple[float | None, ...]:
    change = sitting.changes[PLACES[column]]
    return change.change, change.low, change.high


def percent(share: float | None) -> str:
    return "–" if share is None else f"{round(100 * share, 1) + 0:+.1f}%".replace("-", "−")


@cache
def templates() -> Environment:
    loader = FileSystemLoader(Path(__file__).parent)
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters["percent"] = percent
    return environment
