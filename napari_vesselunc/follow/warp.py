"""A smooth map from one photograph to another: a quadratic, plus B-splines on a grid."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from napari_vesselunc.graph.polylines import unit

_CUBIC = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6
_REACH = 400.0  # keeps the quadratic's terms near 1


@dataclass(frozen=True, eq=False)
class Grid:
    """Control points in rows, which cover a box."""

    corner: NDArray[np.float64]
    spacing: float
    shape: tuple[int, int]

    @classmethod
    def over(cls, points: NDArray, spacing: float) -> Grid:
        low, span = points.min(axis=0), np.ptp(points, axis=0)
        rows, columns = cells = (span // spacing).astype(int) + 1
        return cls(low - (cells * spacing - span) / 2, spacing, (rows + 3, columns + 3))

    @property
    def edges(self) -> NDArray[np.int64]:
        """(n, 2) neighbours."""
        nodes = np.arange(np.prod(self.shape)).reshape(self.shape)
        pairs = ((nodes[:-1], nodes[1:]), (nodes[:, :-1], nodes[:, 1:]))
        return np.vstack([np.column_stack([a.ravel(), b.ravel()]) for a, b in pairs])

    def weights(self, points: NDArray) -> csr_array:
        """Give the (points, control points) weights. Beyond the box they stay as at its edge."""
        at = np.clip((points - self.corner) / self.spacing, 0, np.subtract(self.shape, 3 + 1e-9))
        cell = at.astype(int)
        t = (at - cell).T
        down, across = np.stack([np.ones_like(t), t, t * t, t * t * t], axis=2) @ _CUBIC
        patch = (np.arange(4)[:, None] * self.shape[1] + np.arange(4)).ravel()
        nodes = (cell @ [self.shape[1], 1])[:, None] + patch
        values = down[:, :, None] * across[:, None, :]
        return csr_array(
            (values.ravel(), nodes.ravel(), 16 * np.arange(len(points) + 1)),
            shape=(len(points), np.prod(self.shape)),
        )


@dataclass(frozen=True, eq=False)
class Warp:
    """Call it with (n, 2) rows and columns."""

    quadratic: NDArray[np.float64]  # (6, 2), on `monomials`
    grid: Grid | None = None
    shifts: NDArray | None = None  # (control points, 2)
    scales: tuple[float, float] = (1.0, 1.0)  # pixels to one unit of the above: before, and after

    @classmethod
    def affine(cls, matrix: NDArray) -> Warp:
        """From a (2, 3) matrix."""
        linear = matrix[:, :2].T * _REACH
        return cls(np.vstack([matrix[:, 2] + linear.sum(axis=0), linear, np.zeros((3, 2))]))

    def __call__(self, points: NDArray) -> NDArray[np.float64]:
        points = points / self.scales[0]
        moved = monomials(points) @ self.quadratic
        if self.grid:
            moved += self.grid.weights(points) @ self.shifts
        return moved * self.scales[1]

    @property
    def zoom(self) -> float:
        """The magnification about the middle of the field."""
        area = abs(np.linalg.det(self.quadratic[1:3] / _REACH))
        return float(np.sqrt(area)) * self.scales[1] / self.scales[0]

    def between(self, before: float, after: float) -> Warp:
        """The same map for photographs that have so many pixels to one of each frame."""
        return replace(self, scales=(before, after))

    def back(self, points: NDArray) -> NDArray[np.float64]:
        """Find the (n, 2) points that map to these; far off for those that have none."""
        inverse = np.linalg.pinv(self.quadratic[1:3] / _REACH) * self.scales[0] / self.scales[1]
        found = np.full(points.shape, _REACH * self.scales[0])
        for _ in range(12):
            miss = points - self(found)
            found = np.clip(found + miss @ inverse, -1e6, 1e6)
            if (error := np.hypot(*miss.T) / self.scales[1]).max(initial=0) < 0.02:
                break
        return np.where(error[:, None] < 1, found, -1e6)

    def along(self, points: NDArray, tangents: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        """Map (n, 2) points of lines and their tangents. Also gives the magnification across."""
        moved = self(points)
        ahead, aside = (self(points + step) - moved for step in (tangents, normal(tangents)))
        ahead = unit(ahead)
        return moved, ahead, np.abs((aside * normal(ahead)).sum(axis=1))


def monomials(points: NDArray) -> NDArray[np.float64]:
    row, column = points.T / _REACH - 1
    return np.column_stack([np.ones(len(points)), row, column, row**2, row * column, column**2])


def normal(tangents: NDArray) -> NDArray[np.float64]:
    return tangents[:, ::-1] * [1, -1]
