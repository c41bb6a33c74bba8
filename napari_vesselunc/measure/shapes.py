"""Length, width, tortuosity and branching of each anatomical segment, as sums to be pooled."""

import math

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.compiled import kernel, subroutine
from napari_vesselunc.measure.centreline import ALONG, border_at, draw, point_at
from napari_vesselunc.measure.chains import Chains
from napari_vesselunc.measure.geometry import RADIUS, WEIGHT, WIDTH, Geometry
from napari_vesselunc.measure.tortuosity import tortuosity
from napari_vesselunc.measure.zones import LIMITS

SUMS = 9
LENGTH, AREA, ARC, CHORD, TURNING, DENSITY, FORKS, ANGLES, ANGLE = range(SUMS)

# In pixels of the standard frame.
_END = 10.0  # left out of shapes: thinning bends a centreline at a bifurcation, and hooks a tip
_SHORTEST_STRETCH = 24.0
_SHORTEST_ARM, _LONGEST_ARM = 8.0, 24.0


def describe(geometry: Geometry, chains: Chains) -> NDArray[np.float64]:
    """Chains × regions × sums."""
    count, points = len(chains.parent), len(geometry.points)
    sums, arms = np.zeros((count, len(LIMITS), SUMS)), np.full(count, np.nan)
    work = np.empty((points, 4)), np.empty(points), np.empty((len(chains.arcs), 2), np.int64)
    _describe(geometry, chains, sums, arms, *work)
    return sums


@kernel
def _describe(
    geometry: Geometry,
    chains: Chains,
    sums: NDArray,
    arms: NDArray,  # by chain: the heading in which it starts
    line: NDArray,
    headings: NDArray,
    spans: NDArray,
) -> None:
    count = len(sums)
    for chain in range(count):
        arcs = chains.arcs[chains.first[chain] : chains.first[chain + 1]]
        size = draw(geometry, arcs, line, spans)
        length = line[size - 1, ALONG]
        forks, start, stop = chains.daughter[chain] >= 0, _END, length - _END
        if length >= start + _SHORTEST_ARM:
            row, column = point_at(line, size, start)
            to_row, to_column = point_at(line, size, min(start + _LONGEST_ARM, length))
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
                border = length if point == size else border_at(line, point, inner, outer)
                begin, end = max(entry, start), min(border, stop)
                if inside and end - begin >= _SHORTEST_STRETCH:
                    for i, value in enumerate(tortuosity(line, size, begin, end, headings)):
                        sums[chain, region, ARC + i] += value
                inside, entry = not inside, border

    for chain in range(count):
        daughter = chains.daughter[chain]
        for region in range(len(LIMITS)):
            if sums[chain, region, FORKS]:
                opening = abs(arms[daughter] - arms[daughter + 1])
                if not math.isnan(opening):
                    sums[chain, region, ANGLES] = 1
                    sums[chain, region, ANGLE] = math.degrees(min(opening, math.tau - opening))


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


@subroutine
def _add_size(geometry: Geometry, arcs: NDArray, region: int, sums: NDArray) -> None:
    trust, width = 1e-12, 0.0
    for arc in arcs:
        sums[LENGTH] += geometry.lengths[arc // 2, region]
        trust += geometry.within[arc // 2, region, WEIGHT]
        width += geometry.within[arc // 2, region, WIDTH]
    sums[AREA] = sums[LENGTH] * width / trust
