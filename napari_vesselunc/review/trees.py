"""A reconstruction as people see it: vessels that run from a root to their tips."""

from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import depth_first_order

from napari_vesselunc.graph.calibres import edge_widths
from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.results import Reconstruction

LARGE = 150.0
"""Square frame pixels of vessel, with all that hangs on it. Less is a twig."""

AT_THE_DISC = 1.3  # disc radii
_SIDE_BRANCH = 0.4  # of its sister's area: with less, a branch is a vessel of its own
_LIKELY_LINK = 0.5


class Trees:
    """Arrays are by edge, and sizes in frame pixels. An unselected edge stands alone."""

    def __init__(self, candidates: Candidates, reconstruction: Reconstruction) -> None:
        self.candidates, self.on, count = candidates, reconstruction.selected, len(candidates)
        self.tail, self.head = np.where(
            reconstruction.backward[:, None], candidates.ends[:, ::-1], candidates.ends
        ).T
        widths = edge_widths(candidates) if candidates.anatomy else np.full(count, candidates.scale)
        self.width, self.length = np.divide([widths, candidates.paths.lengths], candidates.scale)
        self.area = self.width * self.length
        arriving, selected = np.full(len(candidates.positions), -1), np.flatnonzero(self.on)
        arriving[self.head[selected]] = selected
        self.parent = np.where(self.on, arriving[self.tail], -1)

        # In depth-first order, all that hangs on an edge follows it in one run.
        above = np.where(self.parent < 0, count, self.parent)
        links = csr_array((np.ones(count), (above, np.arange(count))), shape=(count + 1,) * 2)
        self.order = depth_first_order(links, count, return_predecessors=False)[1:]
        self.start, sizes, parents = np.argsort(self.order), [1] * (count + 1), above.tolist()
        for edge in self.order[::-1].tolist():
            sizes[parents[edge]] += sizes[edge]
        self.stop = self.start + sizes[:-1]
        self.carried = self.sum_hanging(self.area)
        is_top = self.parent[self.order] < 0
        top = self.order[is_top][np.cumsum(is_top) - 1][self.start]
        self.root = np.where(self.on, self.tail[top], -1)  # a node, shared by a whole tree

    @cached_property
    def from_disc(self) -> NDArray[np.float64]:
        """(edges, 2): the least and the greatest distance, in disc radii; infinite with no disc."""
        anatomy, paths = self.candidates.anatomy, self.candidates.paths
        if not (anatomy and anatomy.disc and len(paths)):
            return np.full((len(paths), 2), np.inf)
        radii = np.hypot(*(paths.points - anatomy.disc[:2]).T) / anatomy.disc[2]
        return np.column_stack(
            [side.reduceat(radii, paths.first[:-1]) for side in (np.minimum, np.maximum)]
        )

    @cached_property
    def rooted(self) -> NDArray[np.bool_]:
        """Whether it is in a tree that reaches the disc."""
        reaching = self.on & (self.from_disc[:, 0] < AT_THE_DISC)
        return np.isin(self.root, self.root[reaching])

    @cached_property
    def degree(self) -> NDArray[np.int64]:
        """By node: its selected edges."""
        ends = self.candidates.ends[self.on].ravel()
        return np.bincount(ends, minlength=len(self.candidates.positions))

    @cached_property
    def daughter(self) -> NDArray[np.int64]:
        """The edge that carries most of it on, or -1 at a tip."""
        daughter, children = np.full(len(self.on), -1), np.flatnonzero(self.parent >= 0)
        children = children[np.argsort(self.carried[children], kind="stable")]
        daughter[self.parent[children]] = children
        return daughter

    def sum_hanging(self, values: NDArray) -> NDArray:
        """Sum (..., edges) `values` over each edge and all that hangs on it."""
        totals = np.insert(np.cumsum(values[..., self.order], axis=-1), 0, 0, axis=-1)
        return totals[..., self.stop] - totals[..., self.start]

    def hanging(self, *edges: int) -> NDArray[np.int64]:
        """List these edges and all that hangs on them."""
        runs = [self.order[self.start[edge] : self.stop[edge]] for edge in edges]
        return np.unique(np.concatenate([self.order[:0], *runs]))

    def with_sisters(self, edges: NDArray) -> NDArray[np.int64]:
        """Add the branches that fork at the very start of these segments, and so depend on them."""
        is_link = self.candidates.is_link
        starts = self.tail[edges[self.on[edges] & ~is_link[edges]]]
        sisters = np.flatnonzero(self.on & is_link & np.isin(self.tail, starts))
        return np.union1d(edges, self.hanging(*sisters))

    def course(self, edge: int) -> list[int]:
        """List the edges from this one back to its root."""
        return _followed(self.parent, edge)

    def onwards(self, edge: int) -> list[int]:
        """List the edges from this one to a tip, by the larger branch at each fork."""
        return _followed(self.daughter, edge)

    def tree(self, edge: int) -> NDArray[np.int64]:
        return np.flatnonzero(self.root == self.root[edge]) if self.on[edge] else np.array([edge])

    def origin(self, edge: int) -> int:
        """Give the first edge of its vessel: at the root, or where it leaves a larger one."""
        for step in self.course(edge):
            parent = self.parent[step]
            can_leave = parent >= 0 and (
                self.candidates.is_link[step] or not self.candidates.anatomy
            )
            if (
                can_leave
                and self.carried[step] < _SIDE_BRANCH * self.carried[self.daughter[parent]]
            ):
                break
        return step

    def last_fork(self, edge: int) -> int:
        """Give the first edge after the fork or crossing that lies before this one."""
        parent, is_link = self.parent[edge], self.candidates.is_link
        return int(parent if parent >= 0 and is_link[parent] and not is_link[edge] else edge)

    def vessels_at(self, nodes: ArrayLike) -> list[NDArray[np.int64]]:
        touching = self.on & np.isin(self.candidates.ends, nodes).any(axis=1)
        return [self.vessel(edge) for edge in np.flatnonzero(touching).tolist()]

    def vessel(self, edge: int) -> NDArray[np.int64]:
        """List its vessel from end to end, with its branches, and across gaps likely to be none."""
        found, pending = np.zeros(len(self.on), bool), [edge]
        while pending:
            first = self.origin(pending.pop())
            found[self.tree(first) if self.parent[first] < 0 else self.hanging(first)] = True
            near, far = self._gaps
            pending = far[found[near] & ~found[far]][:1].tolist()
            if pending and self.rooted[found].any():  # two that reach the disc are two vessels
                pending = far[found[near] & ~found[far] & ~self.rooted[far]][:1].tolist()
        return np.flatnonzero(found)

    @cached_property
    def _gaps(self) -> NDArray[np.int64]:
        """(2, n): edges whose loose ends a likely link would join, each pair both ways."""
        candidates, at_node = self.candidates, np.zeros(len(self.degree), int)
        at_node[candidates.ends[self.on]] = np.flatnonzero(self.on)[:, None]
        likely = candidates.is_link & ~self.on & (candidates.probability > _LIKELY_LINK)
        ends = candidates.ends[likely & (self.from_disc[:, 0] > AT_THE_DISC)]
        pairs = at_node[ends[(self.degree[ends] == 1).all(axis=1)]]
        return np.vstack([pairs, pairs[:, ::-1]]).T


@lru_cache(4)
def trees_of(candidates: Candidates, reconstruction: Reconstruction) -> Trees:
    return Trees(candidates, reconstruction)


def _followed(following: NDArray, edge: int) -> list[int]:
    edges = [int(edge)]
    while (step := int(following[edges[-1]])) >= 0:
        edges.append(step)
    return edges
