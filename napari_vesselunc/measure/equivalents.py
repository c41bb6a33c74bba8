"""Knudtson's central retinal artery and vein equivalents, made steady.

On one circle, a fork just inside or outside it changes which vessels count. So the equivalent is
the mean over many circles, and each segment has a share: that of the circles on which it counts.
"""

import math

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.compiled import kernel, subroutine
from napari_vesselunc.graph.calibres import LEAST_ERROR
from napari_vesselunc.measure.chains import Chains
from napari_vesselunc.measure.geometry import (
    BRANCHES,
    CONFIRMED,
    EXCLUDED,
    MEASURED,
    RADIUS,
    WEIGHT,
    WIDTH,
    Geometry,
)
from napari_vesselunc.measure.zones import LIMITS

WIDEST, FEWEST = 6, 4
CIRCLES = 16
_OFF_THE_DISC = 1.0
_BRANCHING = (0.88, 0.95)  # by kind
_STRETCH = 12.0  # frame pixels over which the errors of widths go together
_ORDINARY, _VARIETY = 5.5, 0.2  # a width in frame pixels, and the deviation of logs about it
_FROM_BRANCHES = 0.06  # the error of a trunk's width, if reckoned from its branches
_SHARED_ERROR = 0.015  # of a width, however long the vessel


@kernel
def site_widths(geometry: Geometry, chains: Chains, region: int) -> NDArray[np.float64]:
    """Give each chain's width about a zone and its error as a share, as (chains, 2)."""
    found = np.empty((len(chains.kind), 2))
    for chain in range(len(found) - 1, -1, -1):
        weight, total, length, by_hand = 1e-12, 0.0, 0.0, -1
        for arc in chains.arcs[chains.first[chain] : chains.first[chain + 1]]:
            sums = geometry.around[arc // 2, region]
            weight, total, length = (
                weight + sums[WEIGHT],
                total + sums[WIDTH],
                length + sums[MEASURED],
            )
            by_hand = arc // 2 if geometry.site_widths[arc // 2, 0] > 0 else by_hand
        width, variance = total / weight, min(_STRETCH / weight + _SHARED_ERROR**2, 0.25)
        # The six widest of unsure widths are too wide, so a doubtful excess is discounted.
        doubt = max(length / weight - LEAST_ERROR**2, 0.0) + max(variance - LEAST_ERROR**2, 0.0)
        width = min(width, _pooled(width, doubt, _ORDINARY, _VARIETY**2))
        first = chains.daughter[chain]
        if first >= 0:  # a short trunk is mostly junction
            wider = first + 1 if found[first + 1, 0] > found[first, 0] else first
            joined = _BRANCHING[chains.kind[chain]] * math.hypot(
                found[first, 0], found[first + 1, 0]
            )
            other = _FROM_BRANCHES**2 + found[wider, 1] ** 2
            width = _pooled(width, variance, max(joined, found[wider, 0]), other)
            variance = variance * other / (variance + other)
        found[chain, 0], found[chain, 1] = width, math.sqrt(variance)
        if by_hand >= 0:
            found[chain, 0] = geometry.site_widths[by_hand, 0]
            found[chain, 1] = geometry.site_widths[by_hand, 1]
    return found


@subroutine
def _pooled(a: float, variance_of_a: float, b: float, variance_of_b: float) -> float:
    """The geometric mean, weighted by precision."""
    return a * (b / a) ** (variance_of_a / (variance_of_a + variance_of_b))


@kernel
def spans(geometry: Geometry, chains: Chains) -> NDArray[np.float64]:
    """Give the disc radii between which each chain stands for its vessel, as (chains, 2).

    A confirmed one does so on every circle, in place of its trunk and its branches. One that
    leaves the field before the zone counts there all the same.
    """
    count = len(chains.kind)
    use, found = np.zeros(count, np.int64), np.empty((count, 2))
    for chain in range(count - 1, -1, -1):
        for arc in chains.arcs[chains.first[chain] : chains.first[chain + 1]]:
            use[chain] = use[chain] or geometry.use[arc // 2]
        if (use[chain] == CONFIRMED or use[chain] == BRANCHES) and chains.parent[chain] >= 0:
            use[chains.parent[chain]] = BRANCHES
    for chain in range(count):
        first, last = chains.arcs[chains.first[chain]], chains.arcs[chains.first[chain + 1] - 1] ^ 1
        start = geometry.points[geometry.first[first // 2 + first % 2] - first % 2, RADIUS]
        stop = geometry.points[geometry.first[last // 2 + last % 2] - last % 2, RADIUS]
        low, high = min(start, stop), max(start, stop)
        if chains.parent[chain] >= 0:
            low = found[chains.parent[chain], 1]
            high = max(low, stop)
        leaves = chains.daughter[chain] < 0 and geometry.at_rim[geometry.ends[last // 2, last % 2]]
        if leaves and stop > max(start, _OFF_THE_DISC):
            high = np.inf
        if use[chain] == EXCLUDED:
            low = high = np.inf
        elif use[chain] == CONFIRMED:
            low, high = -np.inf, np.inf
        elif use[chain] == BRANCHES and chains.daughter[chain] >= 0:
            high = low
        found[chain, 0], found[chain, 1] = low, high
    return found


@kernel
def equivalent(
    chains: Chains, widths: NDArray, span: NDArray, kind: int, region: int, shares: NDArray
) -> tuple[float, float, float]:
    """Give the equivalent, the vessels used, and the error from widths as a share.

    Adds each chain's share of the circles to (chains,) `shares`.
    """
    chosen, values, total, used = np.zeros(WIDEST + 1, np.int64), np.empty(WIDEST + 1), 0.0, 0
    for circle in range(CIRCLES):
        count = widest_on(circle, region, chains, widths, span, kind, chosen, values)
        used += count
        for chain in chosen[:count]:
            shares[chain] += 1 / CIRCLES
        total += _joined(values, chosen, count, _BRANCHING[kind])
    # The equivalent is near a root of summed squares, so a vessel weighs as its square does.
    area, variance = 1e-12, 0.0
    for chain in range(len(widths)):
        if chains.kind[chain] == kind and shares[chain]:
            area += shares[chain] * widths[chain, 0] ** 2
            variance += (shares[chain] * widths[chain, 0] ** 2 * widths[chain, 1]) ** 2
    value = total / CIRCLES if used >= (FEWEST - 0.5) * CIRCLES else np.nan
    return value, used / CIRCLES, math.sqrt(variance) / area


@kernel
def widest_on(
    circle: int,
    region: int,
    chains: Chains,
    widths: NDArray,
    span: NDArray,
    kind: int,
    chosen: NDArray,
    values: NDArray,
) -> int:
    """Put the widest chains on a circle into `chosen`, and their widths into `values`.

    Both need room for one more than WIDEST. Returns how many there are.
    """
    inner, outer = LIMITS[region, 0], LIMITS[region, 1]
    radius, count = inner + (outer - inner) * (circle + 0.5) / CIRCLES, 0
    for chain in range(len(widths)):
        if chains.kind[chain] == kind and span[chain, 0] <= radius < span[chain, 1]:
            chosen[count], values[count] = chain, widths[chain, 0]
            _sort(values, chosen, count + 1)
            count = min(count + 1, WIDEST)
    return count


@subroutine
def _joined(widths: NDArray, labels: NDArray, count: int, branching: float) -> float:
    """Join the widest with the narrowest, again and again. An odd one waits for the next round."""
    while count > 1:
        for i in range(count // 2):
            widths[i] = branching * math.hypot(widths[i], widths[count - 1 - i])
        count = (count + 1) // 2
        _sort(widths, labels, count)
    return widths[0] if count else 0.0


@subroutine
def _sort(values: NDArray, labels: NDArray, count: int) -> None:
    """Greatest first. numba's own sort takes seconds to compile."""
    for i in range(1, count):
        while i and values[i] > values[i - 1]:
            values[i], values[i - 1] = values[i - 1], values[i]
            labels[i], labels[i - 1] = labels[i - 1], labels[i]
            i -= 1
