"""Knudtson's central retinal artery and vein equivalents."""

import math

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.compiled import kernel
from napari_vesselunc.measure.chains import Chains
from napari_vesselunc.measure.geometry import RADIUS, Geometry
from napari_vesselunc.measure.shapes import AREA, LENGTH
from napari_vesselunc.measure.zones import LIMITS

WIDEST, FEWEST = 6, 3
_BRANCHING = (0.88, 0.95)  # by kind


@kernel
def equivalent(geometry: Geometry, chains: Chains, sums: NDArray, kind: int, region: int) -> float:
    """From the segments that pass the middle of a zone, so that each vessel counts once."""
    middle = (LIMITS[region, 0] + LIMITS[region, 1]) / 2
    widths, count = np.zeros(WIDEST + 1), 0
    for chain in range(len(chains.kind)):
        passes = False
        for end in (chains.arcs[chains.first[chain]], chains.arcs[chains.first[chain + 1] - 1] ^ 1):
            point = geometry.first[end // 2 + end % 2] - end % 2
            passes ^= geometry.points[point, RADIUS] < middle
        if passes and chains.kind[chain] == kind:
            widths[count] = sums[chain, region, AREA] / sums[chain, region, LENGTH]
            _sort(widths, count + 1)
            count = min(count + 1, WIDEST)
    if count < FEWEST:
        return np.nan
    while count > 1:
        for i in range(count // 2):  # an odd one in the middle is carried to the next round
            widths[i] = _BRANCHING[kind] * math.hypot(widths[i], widths[count - 1 - i])
        count = (count + 1) // 2
        _sort(widths, count)
    return widths[0]


@kernel
def _sort(values: NDArray, count: int) -> None:
    """Greatest first. numba's own sort takes seconds to compile."""
    for i in range(1, count):
        while i and values[i] > values[i - 1]:
            values[i], values[i - 1] = values[i - 1], values[i]
            i -= 1
