"""One visit's vessels as a cloud of points, which is all that is compared between visits."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.calibres import edge_widths
from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.polylines import Polylines
from napari_vesselunc.graph.states import States
from napari_vesselunc.imaging.centrelines import smoothed


@dataclass(frozen=True, eq=False)
class Tracing:
    """Points about a pixel apart. Lengths are in pixels of the standard frame."""

    points: NDArray[np.float64]  # (n, 2)
    tangents: NDArray[np.float64]  # (n, 2)
    widths: NDArray[np.float64]  # (n,), typical of the edge
    candidates: Candidates

    @classmethod
    def of(cls, candidates: Candidates, states: States) -> Tracing:
        """Take the selected segments. Links are left out, as junctions bend them."""
        chosen = (states > 0) & ~candidates.is_link
        paths, scale = candidates.paths.taking(chosen), candidates.scale
        widths = edge_widths(candidates) if candidates.anatomy else np.full(len(chosen), 3 * scale)
        widths = widths[chosen][paths.owner]
        return cls(paths.points / scale, directions(paths), widths / scale, candidates)

    @property
    def size(self) -> NDArray[np.float64]:
        return np.divide(self.candidates.shape, self.candidates.scale)

    def sees(self, points: NDArray) -> NDArray[np.bool_]:
        """Whether the photograph is gradable at each of (n, 2) points."""
        return is_gradable(self.candidates, points * self.candidates.scale)

    def nearest(self, points: NDArray) -> NDArray[np.int32]:
        """Give the traced point that is about the nearest to each of (..., 2) points."""
        low, table = self._nearest
        rows, columns = (
            (points[..., k] + (0.5 - low[k])).astype(np.int32).clip(0, table.shape[k] - 1)
            for k in range(2)
        )
        return table[rows, columns]

    def offsets(self, points: NDArray, tangents: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        """Give each point's nearest, its distance from that line, and the cosine between them."""
        nearest = self.nearest(points)
        gap, along = points - self.points[nearest], self.tangents[nearest]
        aside = gap[..., 0] * along[..., 1] - gap[..., 1] * along[..., 0]
        beyond = np.abs(gap[..., 0] * along[..., 0] + gap[..., 1] * along[..., 1]) - 1
        cosine = along[..., 0] * tangents[..., 0] + along[..., 1] * tangents[..., 1]
        return nearest, np.sqrt(aside**2 + beyond.clip(0) ** 2), np.abs(cosine)

    @cached_property
    def _nearest(self) -> tuple[NDArray, NDArray]:
        low = np.floor(self.points.min(axis=0)) - 20
        cells = tuple(np.round(self.points - low).astype(int).T)
        blank = np.ones(np.max(cells, axis=1) + 20, np.uint8)
        blank[cells] = 0
        labels = cv2.distanceTransformWithLabels(
            blank, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
        )[1]
        points = np.zeros(int(labels.max()) + 1, np.int32)
        points[labels[cells]] = np.arange(len(self.points))
        return low, points[np.asarray(labels, np.int32)]


def directions(paths: Polylines) -> NDArray[np.float64]:
    """Give (points, 2) tangents that are free of the pixel grid's steps."""
    return smoothed(paths, 3).tangents if len(paths) else paths.points


def runs(paths: Polylines, marked: NDArray) -> tuple[Polylines, NDArray[np.int64]]:
    """Give the unbroken stretches of `marked` points, and the line that each is part of."""
    places = np.flatnonzero(marked)
    owner = paths.owner[places]
    starts = np.flatnonzero((np.diff(places, prepend=-2) > 1) | (np.diff(owner, prepend=-1) > 0))
    return Polylines(paths.points[places], np.append(starts, len(places))), owner[starts]


def is_gradable(candidates: Candidates, points: NDArray) -> NDArray[np.bool_]:
    """Whether vessels would be seen at each of (n, 2) points of the photograph."""
    shares = (points + 0.5) / candidates.shape
    inside = ((shares >= 0) & (shares < 1)).all(axis=1)
    if not candidates.anatomy or (grid := candidates.anatomy.gradable) is None:
        return inside
    cells = (np.where(inside[:, None], shares, 0) * grid.shape).astype(int)
    return inside & (grid[tuple(cells.T)] > 0.5)
