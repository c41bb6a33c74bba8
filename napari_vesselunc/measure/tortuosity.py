"""How much one stretch of a centreline winds."""

import math

from numpy.typing import NDArray

from napari_vesselunc.compiled import subroutine
from napari_vesselunc.measure.centreline import point_at

_STEP = 6.0  # frame pixels between the points that give headings; finer steps measure noise
_LEAST_TURN = 0.2  # radians that a vessel must turn back for an inflection to count


@subroutine
def tortuosity(
    line: NDArray, size: int, start: float, stop: float, headings: NDArray
) -> tuple[float, float, float, float]:
    """Arc, chord, total turning, and Grisan's density times the arc. `headings` is working room."""
    steps = int((stop - start) / _STEP + 0.5)
    step = (stop - start) / steps
    row, column = point_at(line, size, start)
    for i in range(steps):
        to_row, to_column = point_at(line, size, start + (i + 1) * step)
        headings[i] = math.atan2(to_row - row, to_column - column)
        row, column = to_row, to_column
        if i:
            headings[i] -= math.tau * math.floor((headings[i] - headings[i - 1]) / math.tau + 0.5)

    # Turns lie between inflections, which are the extremes of the heading. A heading holds for
    # the middle of its step, so those at the ends are carried on by half a step.
    turns, turning, excess = 1, 0.0, 0.0
    begin, heading = start, headings[0] + (headings[0] - headings[2]) / 4
    way = least = most = 0
    for i in range(1, steps):
        least = i if headings[i] < headings[least] else least
        most = i if headings[i] > headings[most] else most
        rises = way <= 0 and headings[i] - headings[least] > _LEAST_TURN
        if rises or (way >= 0 and headings[most] - headings[i] > _LEAST_TURN):
            if way:
                peak = least if rises else most
                before = headings[peak - 1] - headings[peak]
                after = headings[peak + 1] - headings[peak]
                end = start + step * (peak + before / (before + after))  # a parabola's vertex
                excess += (end - begin) / _chord(line, size, begin, end) - 1
                turning += abs(headings[peak] - heading)
                turns, begin, heading = turns + 1, end, headings[peak]
            way, least, most = 1 if rises else -1, i, i
    excess += (stop - begin) / _chord(line, size, begin, stop) - 1
    turning += abs(headings[steps - 1] + (headings[steps - 1] - headings[steps - 3]) / 4 - heading)
    density = (turns - 1) / turns * max(excess, 0.0)
    return stop - start, _chord(line, size, start, stop), turning, density


@subroutine
def _chord(line: NDArray, size: int, start: float, stop: float) -> float:
    (row, column), (to_row, to_column) = point_at(line, size, start), point_at(line, size, stop)
    return max(math.hypot(to_row - row, to_column - column), 1.0)  # a loop may close
