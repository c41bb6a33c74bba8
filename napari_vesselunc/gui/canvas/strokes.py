"""What each layer draws, as straight strokes with colours. Plain arrays: no napari here."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import KDTree

from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.edits import FREE, PRESENT
from napari_vesselunc.graph.junctions import junctions
from napari_vesselunc.graph.polylines import Polylines, unit
from napari_vesselunc.graph.states import States, is_backward
from napari_vesselunc.io.exports.overlay import edge_colours
from napari_vesselunc.measure import ZONES
from napari_vesselunc.review.snapshot import Snapshot

WHITE, GREY, CHANGED, REJECTED = (255, 255, 255), (205, 205, 205), (255, 120, 255), (15, 15, 15)
DOUBT = (255, 255, 255)
PROBABILITY = ((60, 20, 140), (30, 130, 200), (60, 220, 170), (250, 255, 150))
DIFFERENCE = ((170, 110, 255), (235, 235, 235), (60, 230, 120))


class Strokes(NamedTuple):
    vectors: NDArray[np.float32]  # strokes × (start, step) × (row, column)
    colours: NDArray[np.float32]  # RGBA in 0..1


def painted(vectors: NDArray, rgb: ArrayLike, alpha: ArrayLike = 1.0) -> Strokes:
    colours = np.empty((len(vectors), 4), np.float32)
    colours[:, :3], colours[:, 3] = np.divide(rgb, 255), alpha
    return Strokes(vectors.astype(np.float32), colours)


NOTHING = painted(np.empty((0, 2, 2)), WHITE)


def together(*parts: Strokes) -> Strokes:
    return Strokes(*(np.concatenate(arrays) for arrays in zip(NOTHING, *parts, strict=True)))


def chain(points: NDArray) -> NDArray:
    """Strokes along the second-last axis of `points`."""
    return np.stack([points[..., :-1, :], np.diff(points, axis=-2)], axis=-2).reshape(-1, 2, 2)


def rings(centres: ArrayLike, radius: float, sides: int = 8) -> NDArray:
    angles = np.linspace(0, 2 * np.pi, sides + 1)
    return chain(
        np.reshape(centres, (-1, 1, 2)) + radius * np.column_stack([np.cos(angles), np.sin(angles)])
    )


def outline(box: NDArray) -> NDArray:
    return chain(box[[[0, 0], [0, 1], [1, 1], [1, 0], [0, 0]], [0, 1]])


def ramp(stops: tuple, values: NDArray) -> NDArray:
    places = np.linspace(0, 1, len(stops))
    return np.column_stack([np.interp(values, places, channel) for channel in np.transpose(stops)])


class Drawing:
    """One set of candidates, cut into strokes once."""

    def __init__(self, candidates: Candidates) -> None:
        self.candidates, self.scale = candidates, candidates.scale
        lines = candidates.paths.resampled(4 * self.scale)
        self._coarse = replace(candidates, paths=lines)
        inner = np.flatnonzero(np.diff(lines.owner) == 0)
        self._vectors = np.stack([lines.points[inner], lines.steps[inner]], axis=1)
        self._owner = lines.owner[inner]
        self._is_link = candidates.is_link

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

    def edges(self, shown: NDArray, rgb: ArrayLike, alpha: ArrayLike = 1.0) -> Strokes:
        """`shown` is a mask or a list of edges; `rgb` and `alpha` are one value, or one by edge."""
        mask = np.zeros(len(self.candidates), bool)
        mask[shown] = True
        owner = self._owner[kept := mask[self._owner]]
        rgb, alpha = np.broadcast_to(rgb, (len(mask), 3)), np.broadcast_to(alpha, len(mask))
        return painted(self._vectors[kept], rgb[owner], alpha[owner])

    def reconstruction(self, states: States) -> Strokes:
        return self.edges(states > 0, edge_colours(self.candidates, states))

    def leftovers(self, snapshot: Snapshot) -> Strokes:
        rejected = snapshot.draft.values[:, PRESENT] == 0
        shown = ~snapshot.reconstruction.selected & ~self._is_link
        return self.edges(
            shown, np.where(rejected[:, None], REJECTED, GREY), np.where(rejected, 0.8, 0.4)
        )

    def heat(self, snapshot: Snapshot, mode: str) -> Strokes:
        needed = {"doubt": [snapshot.settings.sampler], "difference": ["gibbs", "perturb"]}.get(
            mode, [mode]
        )
        if not all(name in snapshot.by_sampler for name in needed):
            return NOTHING
        marginals = [snapshot.by_sampler[name] for name in needed]
        present = marginals[0].present
        if mode == "doubt":
            doubt = 1 - np.maximum(1 - present, marginals[0].by_kind.max(axis=1))
            return self.edges(doubt > 0.05, DOUBT, np.minimum(0.9 * doubt, 0.45))
        shown = ~self._is_link | (present > 0.05)
        if mode == "difference":
            return self.edges(shown, ramp(DIFFERENCE, 0.5 + 2 * (present - marginals[1].present)))
        return self.edges(shown, ramp(PROBABILITY, present))

    def markers(self, snapshot: Snapshot, detailed: bool, zones: bool) -> Strokes:
        """Junctions and directions would clutter the whole image, so they need a close-up."""
        anatomy, states, size = self.candidates.anatomy, snapshot.reconstruction.states, self.scale
        parts = []
        if anatomy and anatomy.disc:
            radii = {
                1,
                *(
                    radius
                    for zone in ZONES.values()
                    for radius in zone
                    if zones and np.isfinite(radius)
                ),
            }
            parts += [
                painted(
                    rings(anatomy.disc[:2], r * anatomy.disc[2], 64), WHITE, 0.9 if r == 1 else 0.6
                )
                for r in radii
            ]
        if anatomy and anatomy.fovea:
            arms = 7 * size * np.array([[[-1, 0], [1, 0]], [[0, -1], [0, 1]]])
            parts.append(painted(chain(np.add(anatomy.fovea, arms)), WHITE))
        if anatomy and (grid := anatomy.gradable) is not None:  # hatching
            cell = np.divide(self.candidates.shape, grid.shape)
            corners = np.argwhere(grid <= 0.5)[:, None] * cell - 0.5
            parts.append(painted(chain(corners + cell * [[0, 1], [1, 0]]), WHITE, 0.22))
        decided = (snapshot.draft.values != FREE).any(axis=1) & (states > 0)
        parts.append(self.edges(decided, REJECTED, 0.75))
        if detailed:
            forks, crossings = junctions(self._coarse, states, 3 * size)
            parts += [
                painted(rings(forks, 1.2 * size, 6), WHITE),
                painted(rings(crossings, 3.5 * size, 4), WHITE),
            ]
            parts.append(self._arrows(self.candidates.paths, states))
        return together(*parts)

    def _arrows(self, paths: Polylines, states: States) -> Strokes:
        edges = np.flatnonzero((states > 0) & (paths.lengths > 22 * self.scale))
        middle = (paths.first[edges] + paths.first[edges + 1] - 1) // 2
        ahead = (
            unit(paths.steps[middle])
            * np.where(is_backward(states[edges], self.candidates.kinds), -1, 1)[:, None]
        )
        tip, aside = paths.points[middle], ahead[:, ::-1] * [1, -1]
        barbs = [tip + self.scale * (side * 2.2 * aside - 3 * ahead) for side in (1, -1)]
        colours = edge_colours(self.candidates, states)[edges].repeat(2, axis=0)
        return painted(chain(np.stack([barbs[0], tip, barbs[1]], axis=1)), colours)
