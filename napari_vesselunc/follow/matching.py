"""Visits in the pixels of the first photograph, and which point of one is which of another."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from napari_vesselunc.follow.tracing import directions, is_gradable
from napari_vesselunc.follow.warp import Warp
from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.states import undirected
from napari_vesselunc.review.snapshot import Snapshot

NEAR, PARALLEL = 2.5, 0.85  # frame pixels and a cosine, within which two lines are one vessel


@dataclass(frozen=True, eq=False)
class Placed:
    """A visit of the retina model, laid on the first photograph. Arrays are by point of a path."""

    snapshot: Snapshot
    warp: Warp
    candidates: Candidates  # with their courses and widths as the first photograph would show them
    tangents: NDArray[np.float64]
    magnification: NDArray[np.float64]  # across the vessel

    @classmethod
    def of(cls, snapshot: Snapshot, warp: Warp, first: Candidates) -> Placed:
        own, last = snapshot.candidates, np.subtract(first.shape, 1)
        assert own.anatomy
        points, tangents, magnification = warp.along(own.paths.points, directions(own.paths))
        edges, nodes = own.anatomy.edges.copy(), own.anatomy.nodes.copy()
        edges["width"] *= warp.zoom
        nodes["rim"] *= warp.zoom
        widths = own.profile * magnification[:, None]
        candidates = replace(
            own,
            shape=first.shape,
            positions=warp(own.positions).clip(-1, last + 1),
            paths=replace(own.paths, points=points.clip(-1, last + 1)),
            anatomy=replace(
                own.anatomy, edges=edges, nodes=nodes, widths=widths, scale=first.scale
            ),
        )
        return cls(snapshot, warp, candidates, tangents, magnification)

    @property
    def points(self) -> NDArray[np.float64]:
        return self.candidates.paths.points

    @property
    def owner(self) -> NDArray[np.int64]:
        return self.candidates.paths.owner

    @property
    def readings(self) -> NDArray[np.int8]:
        """By edge: 0 for off, 1 for an artery and 2 for a vein."""
        return undirected(self.snapshot.reconstruction.states, 2)

    @cached_property
    def is_clear(self) -> NDArray[np.bool_]:
        """Whether its own photograph is gradable there."""
        own = self.snapshot.candidates
        return is_gradable(own, own.paths.points)

    def sees(self, points: NDArray) -> NDArray[np.bool_]:
        """Whether this visit is gradable at (n, 2) points of the first photograph."""
        inside = ((points >= 0) & (points <= np.subtract(self.candidates.shape, 1))).all(axis=1)
        return inside & is_gradable(self.snapshot.candidates, self.warp.back(points))

    def counterparts(
        self,
        other: Placed,
        ours: NDArray,
        theirs: NDArray,
        near: float = NEAR,
        parallel: float = PARALLEL,
    ) -> NDArray[np.int64]:
        """Give each point the nearest of the other's that runs its way, or -1.

        Only the points that `ours` and `theirs` mark take part.
        """
        partners, reach = np.full(len(ours), -1), near * self.candidates.scale
        if ours.any() and theirs.any():
            tree = KDTree(other.points[theirs], balanced_tree=False)
            nearest = tree.query(self.points[ours], 4, distance_upper_bound=reach)[1]
            found = np.append(np.flatnonzero(theirs), -1)[nearest]
            cosine = np.einsum("ij,ikj->ik", self.tangents[ours], other.tangents[found])
            found[np.abs(cosine) < parallel] = -1
            partners[ours] = found[np.arange(len(found)), (found >= 0).argmax(axis=1)]
        return partners


def objection(snapshot: Snapshot, to_measure: bool = False) -> str:
    """Why a visit's vessels are not to be used, or an empty string."""
    anatomy = snapshot.candidates.anatomy
    if not anatomy:
        return "the paper's model does not measure widths"
    if snapshot.draft.status == "ungradable":
        return "one of the photographs is marked as ungradable"
    if to_measure and snapshot.pixels is None:
        return "the photograph of one of the reviews was not found"
    return anatomy.unusual
