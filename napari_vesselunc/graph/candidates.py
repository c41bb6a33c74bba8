"""The overcomplete graph that a reconstruction is chosen from."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_vesselunc.graph.polylines import Polylines
from napari_vesselunc.graph.results import Marginals

KINDS = ("artery", "vein")
LEAST_PROBABILITY = 1e-6
SURE_LANDMARK = 0.5  # with less confidence, a person should look
_FAR = 10.0  # disc radii: beyond every zone

SEGMENT_OR_LINK = np.dtype(
    [
        ("is_link", bool),
        ("width", float),  # as the network saw it, for the costs; `calibres.py` has the measured
        ("forward", float),  # log-odds of source → target against the reverse
        ("artery", float),  # log-odds against vein
        ("overlap", float),  # of a link: the length that it runs along a segment
    ]
)
SEGMENT_END = np.dtype(
    [
        ("root", float),  # log-odds that a tree starts here, wherever the disc is
        ("tip", float),  # log-odds that a vessel which arrives here goes no further
        ("fork", float),  # log-odds of a bifurcation here
        ("arms", float),  # segments that meet at its junction
        ("rim", float),  # distance to the edge of the field of view
    ]
)


@dataclass(frozen=True, eq=False)
class Anatomy:
    """What the retina model knows beyond the paper's. Lengths are in photograph pixels."""

    edges: NDArray  # of SEGMENT_OR_LINK
    nodes: NDArray  # of SEGMENT_END
    disc: tuple[float, float, float] | None  # row, column, radius
    fovea: tuple[float, float] | None
    scale: float  # photograph pixels to one pixel of the standard frame
    widths: NDArray | None = None  # (points of the paths, 2): width and error, or NaN
    confidence: tuple[float, float] | None = None  # that the disc, and the fovea, are where given
    gradable: NDArray | None = None  # a coarse grid over the photograph: 0..1, NaN off the field
    blur: float | None = None  # of the photograph, in pixels of the standard frame
    unusual: str = ""  # why it is no ordinary photograph, such as an angiogram


@dataclass(frozen=True, eq=False)
class Candidates:
    shape: tuple[int, int]
    positions: NDArray[np.float64]  # nodes × (row, column)
    ends: NDArray[np.int64]  # edges × (source, target), as rows of `positions`
    paths: Polylines  # from source to target
    probability: NDArray[np.float64]
    anatomy: Anatomy | None = None
    ids: tuple[Hashable, ...] | None = None  # of the nodes, if an input file named them

    def __len__(self) -> int:
        return len(self.ends)

    @property
    def kinds(self) -> int:
        return len(KINDS) if self.anatomy else 1

    @property
    def is_link(self) -> NDArray[np.bool_]:
        return self.anatomy.edges["is_link"] if self.anatomy else np.zeros(len(self), bool)

    @property
    def scale(self) -> float:
        """Photograph pixels to one pixel of the standard frame."""
        return self.anatomy.scale if self.anatomy else max(self.shape) / 768

    @property
    def profile(self) -> NDArray[np.float64]:
        """(points of the paths, 2): width and error; NaN wherever none was measured."""
        widths = self.anatomy.widths if self.anatomy else None
        return np.full(self.paths.points.shape, np.nan) if widths is None else widths

    def artery_chance(self, marginals: Marginals | None) -> NDArray[np.float64]:
        """Give each edge's, if it is a vessel. Local evidence stands in where no sample has it."""
        assert self.anatomy
        local = 1 / (1 + np.exp(-self.anatomy.edges["artery"]))
        if marginals is None:
            return local
        present = marginals.present
        return np.divide(marginals.by_kind[:, 0], present, out=local, where=present > 0)

    def node_id(self, node: int) -> Hashable:
        return self.ids[node] if self.ids and node < len(self.ids) else int(node)

    def edge_name(self, edge: int) -> str:
        return "({}, {})".format(*map(self.node_id, self.ends[edge]))


def disc_radii(points: NDArray, disc: ArrayLike | None) -> NDArray[np.float64]:
    """Give the distances of (..., 2) points from a disc's centre, in its radii.

    `disc` is its row, column and radius. With none, every point is far from it.
    """
    if disc is None:
        return np.full(points.shape[:-1], _FAR)
    row, column, radius = np.asarray(disc)
    return np.hypot(points[..., 0] - row, points[..., 1] - column) / radius


def clipped(probability: NDArray) -> NDArray[np.float64]:
    return np.clip(probability, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
