"""Length, width, tortuosity and branching of each anatomical segment, as sums to be pooled."""

import math

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.compiled import kernel
from napari_vesselunc.measure.chains import Chains
from napari_vesselunc.measure.geometry import ALONG, COLUMN, RADIUS, ROW, Geometry
from napari_vesselunc.measure.zones import LIMITS

SUMS = 9
LENGTH, AREA, ARC, CHORD, TURNING, DENSITY, FORKS, ANGLES, ANGLE = range(SUMS)

# In pixels of the standard frame.
_JUNCTION = 10.0  # so near to a bifurcation, a centreline belongs to no one vessel
_STEP = 6.0  # between the points that headings are taken from; finer steps measure noise
_SHORTEST_STRETCH = 24.0
_SHORTEST_ARM, _LONGEST_ARM = 8.0, 24.0
_LEAST_TURN = 0.15  # radians that a vessel must turn back for an inflection to count


@kernel
def describe(geometry: Geometry, chains: Chains) -> NDArray[np.float64]:
    """Chains × regions × sums."""
    count, points = len(chains.parent), geometry.points
    sums, arms = np.zeros((count, len(LIMITS), SUMS)), np.full(count, np.nan)
    line, headings = np.empty((len(points), 4)), np.empty(len(points))
    for chain in range(count):
        arcs, size, length = chains.arcs[chains.first[chain] : chains.first[chain + 1]], 0, 0.0
        for arc in arcs:
            edge, backward = arc // 2, arc % 2
            low, high = geometry.first[edge], geometry.first[edge + 1] - 1
            for step in range(1 if size else 0, high - low + 1):
                point = high - step if backward else low + step
                for field in range(4):
                    line[size, field] = points[point, field]
                if backward:
                    line[size, ALONG] = points[high, ALONG] - points[point, ALONG]
                line[size, ALONG] += length
                size += 1
            length += points[high, ALONG]

        forks, branches_off = chains.daughter[chain] >= 0, chains.parent[chain] >= 0
        start, stop = _JUNCTION * branches_off, length - _JUNCTION * forks
        if branches_off and length >= start + _SHORTEST_ARM:
            row, column = _at(line, size, start)
            to_row, to_column = _at(line, size, min(start + _LONGEST_ARM, length))
            arms[chain] = math.atan2(to_row - row, to_column - column)
        for region in range(len(LIMITS)):
            _add_size(geometry, arcs, region, sums[chain, region])
            inner, outer = LIMITS[region, 0], LIMITS[region, 1]
            if forks and inner <= line[size - 1, RADIUS] < outer:
                sums[chain, region, FORKS] = 1
            if sums[chain, region, LENGTH] < _SHORTEST_STRETCH:
                continue
            inside, entry = inner <= line[0, RADIUS] < outer, 0.0
            for point in range(1, size + 1):
                if point < size and inside == (inner <= line[point, RADIUS] < outer):
                    continue
                border = length if point == size else _border(line, point, inner, outer)
                begin, end = max(entry, start), min(border, stop)
                if inside and end - begin >= _SHORTEST_STRETCH:
                    _add_tortuosity(line, size, begin, end, headings, sums[chain, region])
                inside, entry = not inside, border

    for chain in range(count):
        daughter = chains.daughter[chain]
        for region in range(len(LIMITS)):
            if sums[chain, region, FORKS]:
                opening = abs(arms[daughter] - arms[daughter + 1])
                if not math.isnan(opening):
                    sums[chain, region, ANGLES] = 1
                    sums[chain, region, ANGLE] = math.degrees(min(opening, math.tau - opening))
    return sums


def pooled(sums: NDArray) -> dict[str, NDArray]:
    """The measurements that sums give, of one segment or added over many. NaN where empty."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            "length": sums[..., LENGTH],
            "calibre": sums[..., AREA] / sums[..., LENGTH],
            "tortuosity_arc_chord": np.maximum(sums[..., ARC] / sums[..., CHORD], 1),
            "tortuosity_curvature": sums[..., TURNING] / sums[..., ARC],
            "tortuosity_density": sums[..., DENSITY] / sums[..., ARC],
            "branching_angle": sums[..., ANGLE] / sums[..., ANGLES],
        }


@kernel
def _add_size(geometry: Geometry, arcs: NDArray, region: int, sums: NDArray) -> None:
    trust, width = 1e-12, 0.0
    for arc in arcs:
        length = geometry.lengths[arc // 2, region]
        sums[LENGTH] += length
        trust += length * geometry.trust[arc // 2]
        width += length * geometry.trust[arc // 2] * geometry.width[arc // 2]
    sums[AREA] = sums[LENGTH] * width / trust


@kernel
def _at(line: NDArray, size: int, along: float) -> tuple[float, float]:
    low, high = 0, size - 1
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if line[middle, ALONG] <= along else (low, middle)
    share = (along - line[low, ALONG]) / (line[high, ALONG] - line[low, ALONG] + 1e-12)
    return (
        line[low, ROW] + share * (line[high, ROW] - line[low, ROW]),
        line[low, COLUMN] + share * (line[high, COLUMN] - line[low, COLUMN]),
    )


@kernel
def _border(line: NDArray, point: int, inner: float, outer: float) -> float:
    """Where the step to `point` enters or leaves a ring."""
    before, after = line[point - 1, RADIUS], line[point, RADIUS]
    share = ((inner if min(before, after) < inner else outer) - before) / (after - before)
    return line[point - 1, ALONG] + share * (line[point, ALONG] - line[point - 1, ALONG])


@kernel
def _chord(line: NDArray, size: int, start: float, stop: float) -> float:
    (row, column), (to_row, to_column) = _at(line, size, start), _at(line, size, stop)
    return max(math.hypot(to_row - row, to_column - column), 1.0)  # a loop may close


@kernel
def _add_tortuosity(
    line: NDArray, size: int, start: float, stop: float, headings: NDArray, sums: NDArray
) -> None:
    arc = stop - start
    steps = int(arc / _STEP + 0.5)
    step, turning = arc / steps, 0.0
    row, column = _at(line, size, start)
    for i in range(steps):
        to_row, to_column = _at(line, size, start + (i + 1) * step)
        headings[i] = math.atan2(to_row - row, to_column - column)
        row, column = to_row, to_column
        if i:
            headings[i] -= math.tau * math.floor((headings[i] - headings[i - 1]) / math.tau + 0.5)
            # A heading holds for the middle of its step, which leaves half a step at either end.
            turning += abs(headings[i] - headings[i - 1]) * (1.5 if i in (1, steps - 1) else 1)

    # Grisan's turns lie between inflections, which are the extremes of the heading.
    turns, excess, begin = 1, 0.0, start
    way = least = most = 0
    for i in range(1, steps):
        least = i if headings[i] < headings[least] else least
        most = i if headings[i] > headings[most] else most
        rises = way <= 0 and headings[i] - headings[least] > _LEAST_TURN
        if rises or (way >= 0 and headings[most] - headings[i] > _LEAST_TURN):
            if way:
                peak = least if rises else most
                before, after = (
                    headings[peak - 1] - headings[peak],
                    headings[peak + 1] - headings[peak],
                )
                end = start + step * (peak + before / (before + after))  # a parabola's vertex
                excess += (end - begin) / _chord(line, size, begin, end) - 1
                turns, begin = turns + 1, end
            way, least, most = 1 if rises else -1, i, i
    excess += (stop - begin) / _chord(line, size, begin, stop) - 1

    sums[ARC] += arc
    sums[CHORD] += _chord(line, size, start, stop)
    sums[TURNING] += turning
    sums[DENSITY] += (turns - 1) / turns * max(excess, 0.0)
