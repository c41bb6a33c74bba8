"""The candidates as the kernels need them. Lengths are in pixels of the standard frame."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.calibres import edge_widths, trust
from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.edits import Site
from napari_vesselunc.graph.polylines import Polylines
from napari_vesselunc.measure.zones import LIMITS, disc_radii, within

ROW, COLUMN, RADIUS = range(3)
_SPACING = 2.0
WEIGHT, WIDTH, MEASURED = range(3)
USES = ("automatic", "confirmed", "excluded", "branches")
CONFIRMED, EXCLUDED, BRANCHES = range(1, 4)
_BORROWED = 1e-3  # an edge's typical width matters only where no point of a vessel was measured
_RIM = 12.0  # a vessel that ends this near the edge of the field goes on beyond it
_MARGIN = 0.5  # disc radii beyond a zone, over which a vessel's points fade out of its width


class Geometry(NamedTuple):
    kinds: int
    nodes: int
    ends: NDArray[np.int64]
    points: NDArray[np.float64]  # × (row, column, disc radii)
    first: NDArray[np.int64]  # by edge, then the total
    lengths: NDArray[np.float64]  # edges × regions
    within: NDArray[np.float64]  # (edges, regions, 3): sums of weight, weight × width and length
    around: NDArray[np.float64]  # the same, with a soft margin about each zone
    use: NDArray[np.int64]  # by edge: what a grader said of it, as a place in USES
    site_widths: NDArray[np.float64]  # (edges, 2): a grader's width and its error as a share, or 0
    in_junction: NDArray[np.bool_]  # by edge
    at_rim: NDArray[np.bool_]  # by node


def geometry(candidates: Candidates, sites: dict[int, Site]) -> Geometry:
    anatomy, scale = candidates.anatomy, candidates.scale
    lines = candidates.paths.resampled(_SPACING * scale)
    radii, steps = disc_radii(lines.points, anatomy), np.hypot(*lines.steps.T) / scale
    in_junction = np.zeros(len(lines), bool)
    if anatomy:
        in_junction = candidates.is_link & (anatomy.nodes["arms"][candidates.ends] > 2).any(axis=1)
    lengths = np.column_stack([lines.sum(steps * _shares(radii, *ring)) for ring in LIMITS]) * 1.0
    use, by_hand = np.zeros(len(lines), np.int64), np.zeros((len(lines), 2))
    for edge, site in sites.items():
        use[edge] = USES.index(site.use)
        if site.width:
            by_hand[edge] = site.width[0] / scale, site.width[1] / site.width[0]
    return Geometry(
        candidates.kinds,
        len(candidates.positions),
        np.ascontiguousarray(candidates.ends, np.int64),
        np.column_stack([lines.points / scale, radii]),
        lines.first,
        lengths,
        _width_sums(candidates, within),
        _width_sums(candidates, nearness),
        use,
        by_hand,
        in_junction,
        anatomy.nodes["rim"] < _RIM * scale
        if anatomy
        else np.zeros(len(candidates.positions), bool),
    )


def nearness(radii: NDArray) -> NDArray[np.float64]:
    """Weigh points for each region, as (points, regions): 1 within, fading to 0 just outside."""
    beyond = np.maximum(LIMITS[:, 0] - radii[:, None], radii[:, None] - LIMITS[:, 1])
    return np.clip(1 - beyond / _MARGIN, 0, 1)


def _width_sums(candidates: Candidates, counts: Callable[[NDArray], NDArray]) -> NDArray:
    anatomy, paths, scale = candidates.anatomy, candidates.paths, candidates.scale
    if not anatomy or anatomy.widths is None:
        return np.full((len(paths), len(LIMITS), 3), np.nan)
    steps = np.hypot(*paths.steps.T) / scale
    steps = (steps + np.roll(steps, 1)) / 2
    lengths = (steps * np.isfinite(anatomy.widths[:, 0])) * counts(
        disc_radii(paths.points, anatomy)
    ).T
    widths, precision = np.nan_to_num(anatomy.widths[:, 0]) / scale, trust(anatomy.widths)
    sums = [
        [paths.sum(length * values) for values in (precision, precision * widths, 1)]
        for length in lengths
    ]
    borrowed = (
        _BORROWED
        * paths.sum(steps)
        * np.array([np.ones(len(paths)), edge_widths(candidates) / scale, np.zeros(len(paths))])
    )
    return np.ascontiguousarray(np.moveaxis(sums + borrowed, 2, 0))


def lines_of(geometry: Geometry) -> Polylines:
    return Polylines(np.ascontiguousarray(geometry.points[:, :2]), geometry.first)


def _shares(radii: NDArray, inner: float, outer: float) -> NDArray[np.float64]:
    """Of the step from each point to the next: how much lies in a ring."""
    following = np.roll(radii, -1)
    low, high = np.minimum(radii, following), np.maximum(radii, following) + 1e-6
    return (high.clip(inner, outer) - low.clip(inner, outer)) / (high - low)
