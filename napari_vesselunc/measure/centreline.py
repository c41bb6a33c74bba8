"""The centreline of one anatomical segment, as rows of (row, column, disc radii, length along)."""

import math

from numpy.typing import NDArray

from napari_vesselunc.compiled import subroutine
from napari_vesselunc.measure.geometry import COLUMN, RADIUS, ROW, Geometry

ALONG = 3
_BENT, _LEAD, _LONGEST_BRIDGE = 4, 4, 24  # in points


@subroutine
def draw(geometry: Geometry, arcs: NDArray, line: NDArray, spans: NDArray) -> int:
    """Fills `line`, and returns the number of its points. `spans` is working room."""
    size = junctions = 0
    for arc in arcs:
        edge, backward = arc // 2, arc % 2
        low, high = geometry.first[edge], geometry.first[edge + 1] - 1
        spans[junctions, 0] = size - 1 - _BENT
        for step in range(1 if size else 0, high - low + 1):
            for field in range(3):
                line[size, field] = geometry.points[high - step if backward else low + step, field]
            size += 1
        spans[junctions, 1] = size - 1 + _BENT
        junctions += geometry.in_junction[edge]
    _add_lengths(line, size)
    start = -1
    for i in range(junctions):
        start, stop = spans[i, 0] if start < 0 else start, min(spans[i, 1], size - 1 - _LEAD)
        touches_next = i + 1 < junctions and stop + _LEAD > spans[i + 1, 0]
        if touches_next and spans[i + 1, 1] - start <= _LONGEST_BRIDGE:
            continue
        if stop - start <= _LONGEST_BRIDGE:
            _bridge(line, max(start, _LEAD), stop)
        start = -1
    if junctions:
        _add_lengths(line, size)
    return size


@subroutine
def _add_lengths(line: NDArray, size: int) -> None:
    line[0, ALONG] = along = 0.0
    for i in range(1, size):
        down, across = line[i, ROW] - line[i - 1, ROW], line[i, COLUMN] - line[i - 1, COLUMN]
        line[i, ALONG] = along = along + math.sqrt(down * down + across * across) + 1e-9


@subroutine
def _bridge(line: NDArray, start: int, stop: int) -> None:
    """Another vessel pulls a centreline aside, so pass it on a cubic through points either side."""
    knots = (start - _LEAD, start, stop, stop + _LEAD)
    for point in range(start + 1, stop):
        row = column = 0.0
        for knot in knots:
            above = below = 1.0
            for other in knots:
                if other != knot:
                    above *= line[point, ALONG] - line[other, ALONG]
                    below *= line[knot, ALONG] - line[other, ALONG]
            row += above / below * line[knot, ROW]
            column += above / below * line[knot, COLUMN]
        line[point, ROW], line[point, COLUMN] = row, column


@subroutine
def point_at(line: NDArray, size: int, along: float) -> tuple[float, float]:
    low = min(int(along / line[size - 1, ALONG] * size), size - 2)  # the points are nearly even
    while low and line[low, ALONG] > along:
        low -= 1
    while low < size - 2 and line[low + 1, ALONG] < along:
        low += 1
    share = (along - line[low, ALONG]) / (line[low + 1, ALONG] - line[low, ALONG])
    return (
        line[low, ROW] + share * (line[low + 1, ROW] - line[low, ROW]),
        line[low, COLUMN] + share * (line[low + 1, COLUMN] - line[low, COLUMN]),
    )


@subroutine
def border_at(line: NDArray, point: int, inner: float, outer: float) -> float:
    """Where the step to `point` enters or leaves a ring."""
    before, after = line[point - 1, RADIUS], line[point, RADIUS]
    share = ((inner if min(before, after) < inner else outer) - before) / (after - before)
    return line[point - 1, ALONG] + share * (line[point, ALONG] - line[point - 1, ALONG])
