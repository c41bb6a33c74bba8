"""Sub-pixel centrelines and widths."""

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.polylines import Polylines
from napari_vesselunc.imaging.network import at


def smoothed(lines: Polylines, passes: int) -> Polylines:
    """Ends stay. Each pass is Taubin's pair of steps, which does not shrink a bend."""
    points, inner = lines.points.copy(), np.ones((len(lines.points), 1))
    inner[lines.first[:-1]] = inner[lines.first[1:] - 1] = 0
    for rate in [0.25, 0.25, -0.35] * passes:
        points[1:-1] += rate * inner[1:-1] * np.diff(points, 2, axis=0)
    return Polylines(points, lines.first)


def across(lines: Polylines, offsets: NDArray) -> NDArray:
    """Points × offsets × (row, column), along each point's normal."""
    # The long axis innermost is several times faster.
    planes = lines.points.T[..., None] + np.ascontiguousarray(lines.normals.T)[..., None] * offsets
    return np.moveaxis(planes, 0, 2)


def centred(lines: Polylines, score: NDArray) -> Polylines:
    """Pixel chains moved onto the crest of the centreline score."""
    lines = smoothed(lines, 4)
    probes = across(lines, np.linspace(-2, 2, 5))
    weights = (at(score, probes) ** 2 + 1e-6) * [0.5, 1, 1, 1, 0.5]
    crest = np.einsum("ij,ijk->ik", weights / weights.sum(axis=1, keepdims=True), probes)
    return smoothed(Polylines(crest, lines.first), 12)


def map_widths(lines: Polylines, vessel: NDArray, reach: float = 12.0) -> NDArray[np.float64]:
    """At each point: the area under the vessel map's cross-section, up to any neighbour."""
    offsets = np.linspace(0, reach, 17)
    total = np.zeros(len(lines.points))
    for side in (offsets, -offsets):
        profile = np.minimum.accumulate(at(vessel, across(lines, side)), axis=1)
        total += np.trapezoid(profile, offsets, axis=1)
    return total
