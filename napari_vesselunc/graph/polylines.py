"""Many polylines in one array, so that work on all of them is a few array operations."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Polylines:
    points: NDArray[np.float64]  # (row, column); every line has at least two
    first: NDArray[np.int64]  # by line, then the total

    @classmethod
    def of(cls, lines: Iterable[NDArray]) -> Polylines:
        lines = list(lines)
        points = np.concatenate([np.empty((0, 2)), *lines])
        return cls(points, np.cumsum([0, *map(len, lines)]))

    def __len__(self) -> int:
        return len(self.first) - 1

    def __getitem__(self, line: int | np.integer) -> NDArray[np.float64]:
        return self.points[self.first[line] : self.first[line + 1]]

    def __iter__(self) -> Iterator[NDArray[np.float64]]:
        return (self[line] for line in range(len(self)))

    def __add__(self, other: Polylines) -> Polylines:
        first = np.r_[self.first, self.first[-1] + other.first[1:]]
        return Polylines(np.vstack([self.points, other.points]), first)

    @cached_property
    def owner(self) -> NDArray[np.int64]:
        """The line of each point."""
        return np.repeat(np.arange(len(self)), np.diff(self.first))

    @cached_property
    def steps(self) -> NDArray[np.float64]:
        """From each point to the next of its line; zero at a line's last."""
        steps = np.diff(self.points, axis=0, append=self.points[-1:])
        steps[self.first[1:] - 1] = 0
        return steps

    @cached_property
    def tangents(self) -> NDArray[np.float64]:
        return unit(self.steps + np.roll(self.steps, 1, axis=0))

    @property
    def normals(self) -> NDArray[np.float64]:
        return self.tangents[:, ::-1] * [1, -1]

    @cached_property
    def lengths(self) -> NDArray[np.float64]:
        return self.sum(np.hypot(*self.steps.T))

    @cached_property
    def boxes(self) -> NDArray[np.float64]:
        """Lines × (low, high) × (row, column)."""
        corners = [side.reduceat(self.points, self.first[:-1]) for side in (np.minimum, np.maximum)]
        return np.stack(corners, axis=1)

    @property
    def tips(self) -> NDArray[np.float64]:
        """Lines × (first, last) × (row, column)."""
        return self.points[np.column_stack([self.first[:-1], self.first[1:] - 1])]

    @property
    def chords(self) -> NDArray[np.float64]:
        return np.linalg.norm(np.diff(self.tips, axis=1)[:, 0], axis=1)

    def reaching(self, low: NDArray, high: NDArray) -> NDArray[np.bool_]:
        """By line: whether its box meets this one."""
        return np.logical_and.reduce((self.boxes[:, 1] >= low) & (self.boxes[:, 0] <= high), axis=1)

    def sum(self, values: NDArray) -> NDArray[np.float64]:
        return np.bincount(self.owner, values, len(self)).astype(float)

    def mean(self, values: NDArray) -> NDArray[np.float64]:
        return self.sum(values) / np.diff(self.first)

    def quantile(self, values: NDArray, share: float) -> NDArray[np.float64]:
        """Of each line's values; 0 is the least and 1 the greatest."""
        if share in (0, 1):
            return (np.maximum if share else np.minimum).reduceat(values, self.first[:-1])
        rank = np.round(share * (np.diff(self.first) - 1)).astype(int)
        return values[np.lexsort((values, self.owner))[self.first[:-1] + rank]]

    def resampled(self, spacing: float) -> Polylines:
        """The same lines with evenly spread points, at most `spacing` apart."""
        counts = np.maximum(np.ceil(self.lengths / spacing).astype(int), 1) + 1
        even = Polylines(self.points, np.r_[0, np.cumsum(counts)])
        if not len(self):
            return even
        share = (np.arange(counts.sum()) - even.first[even.owner]) / (counts - 1)[even.owner]
        along = np.r_[0, np.cumsum(np.hypot(*self.steps.T))[:-1]] + self.owner
        start, stop = along[self.first[:-1]][even.owner], along[self.first[1:] - 1][even.owner]
        at = start + share * (stop - start)
        points = np.column_stack([np.interp(at, along, axis) for axis in self.points.T])
        return Polylines(points, even.first)

    def between(self, start: int, stop: int) -> Polylines:
        first = self.first[min(start, len(self)) : min(stop, len(self)) + 1]
        return Polylines(self.points[first[0] : first[-1]], first - first[0])

    def taking(self, lines: NDArray) -> Polylines:
        """Those lines for which `lines` is true."""
        counts = np.diff(self.first)[lines]
        return Polylines(self.points[lines[self.owner]], np.r_[0, np.cumsum(counts)])


def unit(vectors: NDArray) -> NDArray[np.float64]:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12)
