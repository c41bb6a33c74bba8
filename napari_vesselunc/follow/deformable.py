"""Deformable registration (Komodakis 2013, 3.2), and a last fit to a fraction of a pixel.

Each control point of a grid takes one of a few displacements. It pays for how far the vessels
about it then lie from the other photograph's, and for differing from its neighbours. Grid and
displacements go from coarse to fine. Lengths are in pixels of the standard frame.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import solveh_banded

from napari_vesselunc.follow.fastpd import Labelling, Mrf, fast_pd
from napari_vesselunc.follow.tracing import Tracing
from napari_vesselunc.follow.warp import Grid, Warp, monomials, normal

LEVELS = ((128.0, 5.0), (80.0, 2.5), (56.0, 1.2))  # the grid's spacing, and a displacement's step
PARALLEL = 0.87  # the cosine within which two lines may be one vessel
_STEPS = np.array(
    sorted(
        ((r, c) for r in range(-3, 4) for c in range(-3, 4) if r * r + c * c <= 10),
        key=lambda step: np.hypot(*step),
    )
)
_UNIT = 1000  # of energy, for a point that finds no vessel
_SMOOTHNESS = 0.35  # such points, for one step between neighbours
_SPACING, _STIFFNESS, _ANCHOR = 40.0, 1.0, 1e-4
_LEAST_BEND = np.diag(np.tile([1e-6, 1e-6, 1e-6, 0.05, 0.05, 0.05], 2))


def fit_quadratic(warp: Warp, points: NDArray, tangents: NDArray, fixed: Tracing) -> Warp:
    """Draw (n, 2) points onto the nearest vessels with a quadratic, which a sphere calls for."""
    terms, quadratic = monomials(points), warp.quadratic
    tangents = warp.along(points, tangents)[1]
    for reach in 8, 6, 4, 3, 2:
        across, miss, weight = _pull(terms @ quadratic, tangents, fixed, reach)
        rows = (across[:, :, None] * terms[:, None]).reshape(len(points), -1)
        weighted = rows.T * weight
        step = np.linalg.solve(
            weighted @ rows + _LEAST_BEND, weighted @ miss - _LEAST_BEND @ quadratic.T.ravel()
        )
        quadratic = quadratic + step.reshape(2, -1).T
    return Warp(quadratic)


def displace(
    points: NDArray, tangents: NDArray, fixed: Tracing, solve: Callable[[Mrf], Labelling] = fast_pd
) -> tuple[NDArray[np.float64], list[Labelling]]:
    """Move (n, 2) points that are roughly in place onto the vessels, one MRF for each level."""
    steps = np.linalg.norm(_STEPS[:, None] - _STEPS, axis=2)
    distance = np.ceil(_UNIT * _SMOOTHNESS * steps).astype(np.int64)  # rounded up, still a metric
    solved = []
    for spacing, step in LEVELS:
        grid = Grid.over(points, spacing)
        weights = grid.weights(points)
        _, gap, cosine = fixed.offsets(points + step * _STEPS[:, None], tangents)
        cost = np.where(cosine > PARALLEL, np.minimum(gap / (step + 1), 1), 1)
        unary = np.ascontiguousarray(_UNIT * (cost @ weights), np.int64)
        solved.append(solve(Mrf(unary - unary.min(axis=0), grid.edges, distance)))
        points = points + weights @ (step * _STEPS[solved[-1].labels])
    return points, solved


def fit_splines(
    warp: Warp, points: NDArray, moved: NDArray, tangents: NDArray, fixed: Tracing
) -> Warp:
    """Add to a quadratic the least bent field that puts `points` on the vessels near `moved`."""
    grid, start = Grid.over(points, _SPACING), warp(points)
    weights, bending = grid.weights(points), _bending(grid)
    band = 2 * (3 * grid.shape[1] + 3) + 1
    columns = (2 * weights.indices[:, None] + np.arange(2)).ravel()
    for reach in 2.5, 1.5, 1.0:
        across, miss, weight = _pull(moved, tangents, fixed, reach)
        root = np.sqrt(weight)
        values = weights.data[:, None] * (across * root[:, None]).repeat(16, axis=0)
        rows = sparse.csr_array(
            (values.ravel(), columns, 2 * weights.indptr), (len(points), bending.shape[0])
        )
        wanted = root * (miss + ((moved - start) * across).sum(axis=1))
        lower = sparse.tril(rows.T @ rows + bending)
        banded = np.zeros((band + 1, bending.shape[0]))
        banded[lower.row - lower.col, lower.col] = lower.data
        shifts = solveh_banded(banded, rows.T @ wanted, lower=True).reshape(-1, 2)
        moved = start + weights @ shifts
    return Warp(warp.quadratic, grid, shifts)


def _pull(points: NDArray, tangents: NDArray, fixed: Tracing, reach: float) -> tuple[NDArray, ...]:
    """Give the nearest vessel's normal, the way to it along that, and a robust weight."""
    nearest, gap, cosine = fixed.offsets(points, tangents)
    across = normal(fixed.tangents[nearest])
    weight = (cosine > PARALLEL) / (1 + (gap / reach) ** 2) ** 2 * (gap < 3 * reach)
    return across, ((fixed.points[nearest] - points) * across).sum(axis=1), weight


def _bending(grid: Grid) -> sparse.csr_array:
    """The energy of a field's third differences. Far from any vessel, it fades to nothing."""

    def squared(size: int, order: int) -> sparse.csr_array:
        differences = np.diff(np.eye(size), order, axis=0)
        return sparse.csr_array(differences.T @ differences)

    rows, columns = grid.shape
    terms = [
        _STIFFNESS * count * sparse.kron(squared(rows, k), squared(columns, 3 - k), "csr")
        for k, count in enumerate((1, 3, 3, 1))
    ]
    energy = sum(terms, _ANCHOR * sparse.eye_array(rows * columns))
    return sparse.kron(energy, sparse.eye_array(2), "csr")
