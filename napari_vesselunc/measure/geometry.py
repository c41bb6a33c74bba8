"""The candidates as the kernels need them. Lengths are in pixels of the standard frame."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.polylines import Polylines
from napari_vesselunc.imaging.field import DIAMETER
from napari_vesselunc.measure.zones import LIMITS, disc_radii

ROW, COLUMN, RADIUS = range(3)
_SPACING = 2.0
_LINK_TRUST = 1e-3  # a link's width is borrowed, so it matters only where no segment gives one


class Geometry(NamedTuple):
    kinds: int
    nodes: int
    ends: NDArray[np.int64]
    points: NDArray[np.float64]  # × (row, column, disc radii)
    first: NDArray[np.int64]  # by edge, then the total
    lengths: NDArray[np.float64]  # edges × regions
    width: NDArray[np.float64]  # by edge; NaN in the paper's model
    trust: NDArray[np.float64]  # by edge: the weight of its width
    in_junction: NDArray[np.bool_]  # by edge


def frame_scale(candidates: Candidates) -> float:
    """Photograph pixels to a pixel of the standard frame, or of the frame that the image fills."""
    return candidates.anatomy.scale if candidates.anatomy else max(candidates.shape) / DIAMETER


def geometry(candidates: Candidates) -> Geometry:
    anatomy, scale = candidates.anatomy, frame_scale(candidates)
    lines = candidates.paths.resampled(_SPACING * scale)
    radii, steps = disc_radii(lines.points, anatomy), np.hypot(*lines.steps.T) / scale
    is_link = in_junction = np.zeros(len(lines), bool)
    if anatomy:
        is_link = candidates.is_link
        in_junction = is_link & (anatomy.nodes["arms"][candidates.ends] > 2).any(axis=1)
    return Geometry(
        candidates.kinds,
        len(candidates.positions),
        np.ascontiguousarray(candidates.ends, np.int64),
        np.column_stack([lines.points / scale, radii]),
        lines.first,
        np.column_stack([lines.sum(steps * _shares(radii, *ring)) for ring in LIMITS]) * 1.0,
        anatomy.edges["width"] / scale if anatomy else np.full(len(lines), np.nan),
        np.where(is_link, _LINK_TRUST, 1.0),
        in_junction,
    )


def lines_of(geometry: Geometry) -> Polylines:
    return Polylines(np.ascontiguousarray(geometry.points[:, :2]), geometry.first)


def _shares(radii: NDArray, inner: float, outer: float) -> NDArray[np.float64]:
    """Of the step from each point to the next: how much lies in a ring."""
    following = np.roll(radii, -1)
    low, high = np.minimum(radii, following), np.maximum(radii, following) + 1e-6
    return (high.clip(inner, outer) - low.clip(inner, outer)) / (high - low)
