"""Expert labels of one photograph, as masks and as networks of skeleton pixels."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.io import loadmat
from scipy.sparse import csr_array, eye_array, triu
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree
from skimage.morphology import skeletonize

from napari_vesselunc.graph.polylines import Polylines


class Web:
    """Points, and the straight links between some of them."""

    def __init__(self, points: NDArray, pairs: NDArray | None = None) -> None:
        """Without `pairs`, the points are pixels and touch their eight neighbours."""
        self.points, self.tree = points, KDTree(points)
        a, b = (self.tree.query_pairs(1.5, output_type="ndarray") if pairs is None else pairs).T
        lengths = np.linalg.norm(points[a] - points[b], axis=1) + 1e-9
        one_way = csr_array((lengths, (a, b)), shape=(len(points),) * 2)
        self.links = one_way + one_way.T

    @classmethod
    def of_mask(cls, mask: NDArray) -> Web:
        return cls(np.argwhere(skeletonize(mask)))

    def smooth_links(self) -> NDArray:
        """Links × ends × (row, column), without the steps of the pixel grid."""
        near, points = self.links.sign() + eye_array(len(self.points)), self.points
        for _ in range(4):
            points = near @ points / near.sum(axis=1)[:, None]
        return points[np.column_stack(triu(self.links).nonzero())]

    def nearest(self, points: NDArray, radius: float) -> NDArray[np.int64]:
        """-1 where there is none within `radius`."""
        distance, index = self.tree.query(points, distance_upper_bound=radius + 1e-6)
        return np.where(np.isfinite(distance), index, -1)

    def distances(self, sources: NDArray, targets: NDArray, snap: float, limit: float) -> NDArray:
        """Along the links; infinite if off the web or beyond `limit`."""
        rows, columns = self.nearest(sources, snap), self.nearest(targets, snap)
        table = np.full((len(rows), len(columns)), np.inf)
        found = np.flatnonzero(rows >= 0)
        for start in range(0, len(found), 64):
            some = found[start : start + 64]
            table[some] = dijkstra(self.links, indices=rows[some], limit=limit)[:, columns]
        return np.where(columns < 0, np.inf, table)


@dataclass(frozen=True, eq=False)
class Labels:
    vessels: NDArray[np.bool_]
    colours: NDArray[np.bool_] | None = None  # RGB: red artery, blue vein, green both
    forks: NDArray | None = None
    crossings: NDArray | None = None
    disc: tuple[float, float, float] | None = None  # row, column and radius of what is left out

    @classmethod
    def read(cls, vessels: Path, av: Path | None = None, junctions: Path | None = None) -> Labels:
        def channels(path: Path) -> NDArray[np.bool_]:
            return np.asarray(Image.open(path).convert("RGB")) > 127

        marks = loadmat(junctions) if junctions else {}
        points = [marks[key].reshape(-1, 2) - 1.0 for key in ("BiffPos", "CrossPos") if marks]
        return cls(channels(vessels).max(axis=2), channels(av) if av else None, *points)

    @cached_property
    def unit(self) -> float:
        """Tolerances are multiples of this, which is a pixel on DRIVE."""
        return max(float(np.ptp(np.argwhere(self.vessels), axis=0).max() + 1) / 530, 1.0)

    @cached_property
    def skeleton(self) -> Web:
        pixels = np.argwhere(skeletonize(self.vessels))
        return Web(pixels[self.radii(pixels) > 1])

    def off_the_disc(self, disc: tuple[float, float, float] | None) -> Labels:
        """Leave out the disc, where graders cannot follow vessels and no protocol measures."""
        labels = replace(self, disc=disc)
        if self.colours is None:
            return labels
        outside = labels.radii(np.moveaxis(np.indices(self.vessels.shape), 0, 2)) > 1
        return replace(labels, colours=self.colours & outside[..., None])

    def radii(self, points: NDArray) -> NDArray[np.float64]:
        """Give the distance of (..., 2) points from the disc's centre, in its radii."""
        *centre, radius = self.disc or (-1e6, -1e6, 1)
        return np.linalg.norm(points - centre, axis=-1) / radius

    @cached_property
    def pure(self) -> list[NDArray[np.bool_]]:
        """Masks of arteries alone, veins alone, and both."""
        assert self.colours is not None
        alone = self.colours.sum(axis=2, dtype=np.uint8) == 1
        return [self.colours[..., channel] & alone for channel in (0, 2, 1)]

    @cached_property
    def trees(self) -> list[Web]:
        return [Web.of_mask(mask | self.pure[2]) for mask in self.pure[:2]]

    def pixels(self, points: NDArray) -> NDArray[np.int64]:
        return np.clip(np.floor(points + 0.5), 0, np.subtract(self.vessels.shape, 1)).astype(int)

    def is_off_vessel(self, points: NDArray) -> NDArray[np.bool_]:
        """Whether (n, 2) points are outside the label, and over two units from its skeleton."""
        pixels = self.pixels(points)
        return (self.skeleton.nearest(pixels, 2 * self.unit) < 0) & ~self.vessels[tuple(pixels.T)]

    def share_off_vessel(self, lines: Polylines) -> NDArray[np.float64]:
        return lines.mean(self.is_off_vessel(lines.points))
