"""Cut a large graph of the paper's model at its bridges, since an LP's time outgrows its size.

No cycle crosses a bridge. Each side gets a copy of it, at half its price, so the parts' lower
bounds add up to one for the whole. That bound is tight if the copies agree.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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
    can_cut = (np.abs(model.weights[:-1:2]) > _CLEAR) & bridges(model.ends)
    sets = DisjointSet(range(model.node_count))
    for edge in np.argsort(can_cut, kind="stable"):
        if not can_cut[edge] or min(map(sets.subset_size, pairs[edge])) < least:
            sets.merge(*pairs[edge])
    part_of, filled = np.empty(model.node_count, int), 0
    for nodes in sorted(sets.subsets(), key=len, reverse=True):  # small ones share a part
        part_of[list(nodes)] = filled // least
        filled += len(nodes)
    return part_of


def bridges(ends: NDArray) -> NDArray[np.bool_]:
    """Tell which of the (edges, 2) `ends` lie on no cycle."""
    import networkx as nx  # slow to import

    found = set(map(frozenset, nx.bridges(nx.MultiGraph(ends.tolist()))))
    return np.array([frozenset(pair) in found for pair in ends.tolist()], bool)
