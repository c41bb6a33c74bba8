"""Cut a large graph of the paper's model at its bridges, since an LP's time outgrows its size.

No cycle crosses a bridge. Each side gets a copy of it, at half its price, so the parts' lower
bounds add up to one for the whole. That bound is tight if the copies agree.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, depth_first_order

from napari_vesselunc.graph.junctions import groups
from napari_vesselunc.graph.model import APPEARANCE, TERMINATION, Model, paper_model

LEAST_NODES = 1200
_CLEAR = 2.0  # a bridge of at least this weight, for or against, is decided alike on both sides


class Part(NamedTuple):
    model: Model
    edges: NDArray[np.int64]  # of the whole


def parts(model: Model, least: int = LEAST_NODES) -> Iterator[Part]:
    """For a model whose weights and edits do not tell directions apart."""
    weights, part_of = model.weights[:-1:2], _partition(model, least)[model.ends]
    # The far end of a copy is a new leaf, which the events charge for one tree.
    halved = (weights - APPEARANCE - TERMINATION) / 2
    weights = np.where(part_of[:, 0] == part_of[:, 1], weights, halved)
    for part in np.unique(part_of):
        edges = np.flatnonzero((part_of == part).any(axis=1))
        leaves = model.node_count + edges[:, None]
        nodes, ends = np.unique(
            np.where(part_of[edges] == part, model.ends[edges], leaves), return_inverse=True
        )
        free = paper_model(ends.reshape(-1, 2), len(nodes), 1 / (1 + np.exp(weights[edges])))
        yield Part(free.restricted(model.allowed[edges]), edges)


def _partition(model: Model, least: int) -> NDArray[np.int64]:
    from scipy.cluster.hierarchy import DisjointSet  # slow to import

    pairs = model.ends.tolist()
    can_cut = (np.abs(model.weights[:-1:2]) > _CLEAR) & bridges(model.ends, model.node_count)
    sets = DisjointSet(range(model.node_count))
    for edge in np.argsort(can_cut, kind="stable"):
        if not can_cut[edge] or min(map(sets.subset_size, pairs[edge])) < least:
            sets.merge(*pairs[edge])
    part_of, filled = np.empty(model.node_count, int), 0
    for nodes in sorted(sets.subsets(), key=len, reverse=True):  # small ones share a part
        part_of[list(nodes)] = filled // least
        filled += len(nodes)
    return part_of


def bridges(ends: NDArray, node_count: int) -> NDArray[np.bool_]:
    """With a depth-first tree pointing down and the other edges up, these lie on no cycle.

    networkx's leaves enough garbage to stall the window when it is collected.
    """

    def graph(*arcs: NDArray) -> csr_array:
        pairs = np.vstack(arcs)
        return csr_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(node_count, node_count))

    _, firsts = np.unique(groups(node_count, *ends.T), return_index=True)
    joined = np.vstack([ends, np.column_stack([firsts[:-1], firsts[1:]])])  # for a single search
    order, parent = depth_first_order(graph(joined, joined[:, ::-1]), 0)
    up = np.take_along_axis(joined, np.argsort(-np.argsort(order)[joined]), axis=1)
    to_parent = np.flatnonzero(parent[up[:, 0]] == up[:, 1])
    tree = to_parent[np.unique(up[to_parent, 0], return_index=True)[1]]  # one of parallel edges
    arcs = graph(up[tree, ::-1], np.delete(up, tree, axis=0))
    _, cycle = connected_components(arcs, connection="strong")
    return cycle[ends[:, 0]] != cycle[ends[:, 1]]
