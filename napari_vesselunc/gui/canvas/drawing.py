"""One set of candidates as strokes: the trees, the candidate graph and the heat maps."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import KDTree

from napari_vesselunc.editor.view import SAMPLERS_SHOWN
from napari_vesselunc.graph.calibres import edge_widths
from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.edits import PRESENT
from napari_vesselunc.graph.states import States, undirected
from napari_vesselunc.gui.canvas import strokes
from napari_vesselunc.gui.canvas.strokes import NOTHING, Strokes, painted, together
from napari_vesselunc.io.exports.overlay import edge_colours
from napari_vesselunc.review.snapshot import Snapshot
from napari_vesselunc.review.trees import LARGE

_STROKE = 4.0  # frame pixels


class Drawing:
    def __init__(self, candidates: Candidates) -> None:
        self.candidates, self.scale = candidates, candidates.scale
        lines = candidates.paths.resampled(_STROKE * self.scale)
        self.coarse = replace(candidates, paths=lines)
        inner = np.flatnonzero(np.diff(lines.owner) == 0)
        self._vectors = np.stack([lines.points[inner], lines.steps[inner]], axis=1)
        self._owner, self._is_link = lines.owner[inner], candidates.is_link
        plain = np.full(len(candidates), 3 * self.scale)
        self.widths = edge_widths(candidates) if candidates.anatomy else plain

    @cached_property
    def _tree(self) -> KDTree:
        """Of three points on each stroke."""
        starts, steps = self._vectors[:, None, 0], self._vectors[:, None, 1]
        thirds = starts + np.outer([1 / 6, 1 / 2, 5 / 6], [1, 1]) * steps
        return KDTree(thirds.reshape(-1, 2), balanced_tree=False)

    def edge_at(self, point: NDArray, reach: float, states: States) -> int:
        """Pick an edge, or -1. Unselected links crowd every junction, and must be clearly meant."""
        distance, index = self._tree.query(point, 32, distance_upper_bound=reach)
        edges = self._owner[index[np.isfinite(distance)] // 3]
        if not len(edges):
            return -1
        handicap = (states[edges] == 0) * np.where(self._is_link[edges], 2.0, 0.3) * self.scale
        return int(edges[np.argmin(distance[: len(edges)] + handicap)])

    def mask(self, edges: ArrayLike) -> NDArray[np.bool_]:
        """`edges` is a mask already, or a list of edges."""
        edges, mask = np.asarray(edges), np.zeros(len(self.candidates), bool)
        mask[edges if len(edges) else []] = True
        return mask

    def edges(
        self, shown: ArrayLike, rgb: ArrayLike, alpha: ArrayLike = 1.0, aside: ArrayLike = 0.0
    ) -> Strokes:
        """Draw some edges. `rgb`, `alpha` and `aside` are each one value, or one by edge."""
        owner, count = self._owner[kept := self.mask(shown)[self._owner]], len(self.candidates)
        rgb, alpha = np.broadcast_to(rgb, (count, 3)), np.broadcast_to(alpha, count)
        vectors = self._vectors[kept]
        if np.any(aside):
            vectors = strokes.aside(vectors, np.broadcast_to(aside, count)[owner])
        return painted(vectors, rgb[owner], alpha[owner])

    def trees(
        self,
        states: States,
        zoom: float,
        alpha: ArrayLike = 1.0,
        detached: NDArray | bool = False,
        confirmed: NDArray | bool = False,
        carried: NDArray | bool = False,
    ) -> Strokes:
        """Draw a reconstruction: heavier by calibre and when confirmed, and broken if detached.

        What is carried from another visit is paler. A layer has one line width, so a heavy line is
        several side by side. `zoom` is screen pixels to one of the photograph.
        """
        colours, on = edge_colours(self.candidates, states), (states > 0) & (np.asarray(alpha) > 0)
        colours = np.where(np.reshape(carried, (-1, 1)), (colours + strokes.CARRIED) / 2, colours)
        weight = 0.6 * np.clip(self.widths / self.scale / 5 - 0.6, 0, 1) + 0.4 * confirmed
        solid, heavy = on & ~np.asarray(detached), (weight > 0.1) & (np.asarray(alpha) == 1)
        sides = [self.edges(solid & heavy, colours, 1, side * weight / zoom) for side in (-1, 1)]
        dashes = self.edges(on & detached, colours, alpha)
        dashes.colours[2::3, 3] = 0
        return together(self.edges(solid, colours, alpha), *sides, dashes)

    def rails(self, edges: NDArray, rgb: ArrayLike) -> Strokes:
        """Draw a line on either side of some vessels, clear of their walls and of the disc."""
        away, anatomy = self.widths / 2 + 4 * self.scale, self.candidates.anatomy
        rails = together(*(self.edges(edges, rgb, 1, side * away) for side in (-1, 1)))
        *centre, radius = (anatomy and anatomy.disc) or (0, 0, 0)
        off_disc = np.linalg.norm(rails.vectors[:, 0] - centre, axis=1) > radius
        return Strokes(*(part[off_disc] for part in rails)) if off_disc.any() else rails

    def leftovers(self, snapshot: Snapshot) -> Strokes:
        """Draw the segments that were left out, the fainter the less likely."""
        shown = ~snapshot.reconstruction.selected & ~self._is_link
        alpha = 0.15 + 0.45 * self.candidates.probability
        return self.edges(shown & (snapshot.draft.values[:, PRESENT] != 0), strokes.GREY, alpha)

    def candidate_graph(self) -> Strokes:
        """Draw every segment and link, whether chosen or not, with the nodes."""
        colours = np.where(self._is_link[:, None], strokes.CHANGED, strokes.WHITE)
        nodes = painted(
            strokes.rings(self.candidates.positions, 0.6 * self.scale, 4), strokes.DOUBT
        )
        return together(
            self.edges(self._is_link, colours, 0.6), self.edges(~self._is_link, colours), nodes
        )

    def doubt(self, snapshot: Snapshot) -> Strokes:
        """Draw a glow on vessels in doubt, the brighter the more hangs on them."""
        if not (marginals := snapshot.marginals):
            return NOTHING
        trees, shown = (
            snapshot.trees,
            undirected(snapshot.reconstruction.states, self.candidates.kinds),
        )
        chances = np.column_stack([1 - marginals.present, marginals.by_kind])
        doubt = 1 - chances[np.arange(len(shown)), shown]
        if self.candidates.anatomy:
            doubt *= np.minimum(trees.carried / (5 * LARGE), 1) * (trees.from_disc[:, 0] > 1)
            doubt *= np.where(trees.on, 1, 0.5)
        return self.edges((doubt > 0.15) & ~self._is_link, strokes.DOUBT, np.minimum(doubt, 0.5))

    def heat(self, snapshot: Snapshot, display: str) -> Strokes:
        if not all(name in snapshot.by_sampler for name in SAMPLERS_SHOWN[display]):
            return NOTHING
        present, *other = (snapshot.by_sampler[name].present for name in SAMPLERS_SHOWN[display])
        shown = ~self._is_link | (present > 0.05)
        if not other:
            return self.edges(shown, strokes.ramp(strokes.PROBABILITY, present))
        difference = present - other[0]
        colours = strokes.ramp(strokes.DIFFERENCE, 0.5 + 2 * difference)
        return self.edges(shown, colours, np.clip(8 * np.abs(difference), 0.3, 1))
