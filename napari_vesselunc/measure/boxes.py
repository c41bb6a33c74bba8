"""The box-counting dimension of the centrelines.

The count on one grid depends on how the image lies on it, so it is averaged over many. Growing
a bitmap of small cells by a box's side marks the boxes of all shifted grids at once.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.compiled import kernel, subroutine
from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.measure.chains import Chains
from napari_vesselunc.measure.zones import REGIONS, disc_radii, within

# In pixels of the standard frame.
_CELL, _SPACING = 4, 0.7
SIDES = _CELL * 2 ** np.arange(1, 6)
_LARGEST = np.array([128, 32, 64])  # by region: a box wider than a ring sees only the ring

_TURNS = 3
_FEWEST = 16  # of the smallest boxes


class Boxes(NamedTuple):
    """One string of bits holds a bitmap for each region and each turn of the grid, row by row."""

    cells: NDArray[np.uint32]  # the bits that the edges touch, grouped by edge
    first_cell: NDArray[np.int64]
    first_word: NDArray[np.int64]  # by region, then the total
    row_words: NDArray[np.int64]  # by region


def boxes(candidates: Candidates) -> Boxes:
    scale = candidates.scale
    lines = candidates.paths.resampled(_SPACING * scale)
    inside = within(disc_radii(lines.points, candidates.anatomy))
    points = (lines.points[:, 0] + 1j * lines.points[:, 1]) / (scale * _CELL)
    cells, owners, first_word, row_words = [], [], [0], []
    for region, margin in enumerate(_LARGEST // _CELL):  # the margin is room to grow into
        owner, places = lines.owner[inside[:, region]], points[inside[:, region]]
        turned = np.outer(1j ** (np.arange(_TURNS) / _TURNS), places)
        rows, columns = (
            (axis - axis.min(axis=1, keepdims=True, initial=np.inf)).astype(int) + margin
            for axis in (turned.real, turned.imag)
        )
        height, words = rows.max(initial=0) + 1, columns.max(initial=0) // 64 + 1
        bits = (
            64 * (first_word[-1] + (rows + height * np.arange(_TURNS)[:, None]) * words) + columns
        )
        is_new = (np.diff(bits, prepend=-1) != 0) | (np.diff(owner, prepend=-1) != 0)
        cells.append(bits[is_new])
        owners.append(np.broadcast_to(owner, bits.shape)[is_new])
        first_word.append(first_word[-1] + _TURNS * height * words)
        row_words.append(words)
    edges = np.concatenate(owners)
    return Boxes(
        np.concatenate(cells).astype(np.uint32)[np.argsort(edges, kind="stable")],
        np.r_[0, np.cumsum(np.bincount(edges, minlength=len(lines)))],
        np.array(first_word),
        np.array(row_words),
    )


def count_boxes(boxes: Boxes, chains: Chains, counts: NDArray) -> None:
    """Sets groups × regions × sides to the mean number of boxes that hold a centreline."""
    _count(boxes, chains, counts, np.zeros((3, boxes.first_word[-1] + 1), np.uint64))


@kernel
def _count(boxes: Boxes, chains: Chains, counts: NDArray, marks: NDArray) -> None:
    spare = marks[2]  # after one row for each kind
    for arc in chains.arcs:
        kind = chains.kind[chains.of_edge[arc // 2]]
        for i in range(boxes.first_cell[arc // 2], boxes.first_cell[arc // 2 + 1]):
            marks[kind, boxes.cells[i] >> 6] |= np.uint64(1) << np.uint64(boxes.cells[i] & 63)
    for region in range(len(REGIONS)):
        start, stop = boxes.first_word[region], boxes.first_word[region + 1]
        arteries, veins = marks[0, start:stop], marks[1, start:stop]
        for side in range(len(SIDES)):
            if SIDES[side] <= _LARGEST[region]:
                _grow(arteries, 1 << side, boxes.row_words[region], spare)
                _grow(veins, 1 << side, boxes.row_words[region], spare)
                artery = vein = either = 0
                for i in range(len(veins)):
                    artery += _ones(arteries[i])
                    vein += _ones(veins[i])
                    either += _ones(arteries[i] | veins[i])
                for group, count in enumerate((artery, vein, either)):
                    counts[group, region, side] = count / (_TURNS * (SIDES[side] / _CELL) ** 2)


def dimension(counts: NDArray) -> NDArray[np.float64]:
    """The least-squares slope of log count on −log side. NaN where the lines are too short."""
    used, fineness = _LARGEST[:, None] >= SIDES, -np.log(SIDES)
    centred = used * (fineness - (used @ fineness / used.sum(axis=1))[:, None])
    slope = (np.log(np.maximum(counts, 1)) * centred).sum(axis=-1) / (centred**2).sum(axis=1)
    return np.where(counts[..., 0] >= _FEWEST, slope, np.nan)


@subroutine
def _grow(words: NDArray, cells: int, row_words: int, spare: NDArray) -> None:
    """Copy every mark up and to the left. Passing through `spare` lets both loops vectorise."""
    below, following = words[cells * row_words :], spare[1:]
    for i in range(len(below)):
        spare[i] = words[i] | below[i]
    for i in range(len(below), len(words)):
        spare[i] = words[i]
    spare[len(words)] = 0
    for i in range(len(words)):
        words[i] = spare[i] | spare[i] >> np.uint64(cells) | following[i] << np.uint64(64 - cells)


@subroutine
def _ones(word: np.uint64) -> np.int64:
    """The bits that are set. The compiler knows this idiom, and makes it one instruction."""
    word -= word >> np.uint64(1) & np.uint64(0x5555555555555555)
    pairs = np.uint64(0x3333333333333333)
    word = (word & pairs) + (word >> np.uint64(2) & pairs)
    word = word + (word >> np.uint64(4)) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64(word * np.uint64(0x0101010101010101) >> np.uint64(56))
