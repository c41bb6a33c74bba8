"""The one model type that every solver and sampler works on.

Each candidate edge is in one state (see `states.py`), which selects one of its arcs or none.
Each node must match one row of its pattern table, and the arcs may form no cycle.
The energy is the sum of the selected arcs' weights and the matched patterns' costs.
"""

from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MAX_DEGREE = 24
"""Candidates at one node. The pattern table grows with the cube of this."""

APPEARANCE, TERMINATION, BIFURCATION = 0.5, 0.1, 0.1


class Model(NamedTuple):
    kinds: int
    ends: NDArray[np.int32]  # edges × (source, target)
    allowed: NDArray[np.bool_]  # edges × states
    weights: NDArray[np.float64]  # by arc, `edge * 2 * kinds + state - 1`, then 0 for "no arc"
    patterns: NDArray[np.uint32]  # rows of (incoming, outgoing, outgoing), grouped by node
    costs: NDArray[np.float64]  # by pattern
    first_pattern: NDArray[np.int64]  # by node, then the total
    incident: NDArray[np.int32]  # edges, grouped by node
    first_incident: NDArray[np.int64]
    counts_only: bool  # the tables hold just the paper's three event costs

    @property
    def no_arc(self) -> int:
        return len(self.weights) - 1

    @property
    def node_count(self) -> int:
        return len(self.first_pattern) - 1

    @property
    def pattern_nodes(self) -> NDArray[np.int64]:
        return np.repeat(np.arange(self.node_count), np.diff(self.first_pattern))

    @property
    def energies(self) -> NDArray[np.float64]:
        """By pattern: its cost with the weight of its incoming arc."""
        return self.costs + self.weights[self.patterns[:, 0]]

    def above_least(self, prices: NDArray) -> NDArray[np.float64]:
        """Take from each pattern's price the least at its node."""
        least = np.minimum.reduceat(prices, self.first_pattern[:-1])
        return prices - least.repeat(np.diff(self.first_pattern))

    @property
    def is_undirected(self) -> bool:
        """The paper's model, with no weight or edit that tells two directions apart."""
        return self.counts_only and bool(
            (self.weights[:-1:2] == self.weights[1::2]).all()
            and (self.allowed[:, 1] == self.allowed[:, 2]).all()
        )

    def keeping(self, rows: NDArray[np.bool_]) -> Model:
        """The model with only some of its patterns."""
        return self._replace(
            patterns=self.patterns.compress(rows, axis=0),
            costs=self.costs[rows],
            first_pattern=np.r_[0, np.cumsum(rows)][self.first_pattern],
        )

    def restricted(self, allowed: NDArray[np.bool_]) -> Model:
        """The model conditioned on each edge being in one of its `allowed` states."""
        allowed = allowed & self.allowed
        required = ~allowed[:, 0]
        # A pattern stays if it holds all the required edges of its node and no forbidden arc.
        worth = np.append(np.where(allowed[:, 1:], required[:, None], -4), 0)
        needed = np.bincount(self.ends[required].ravel(), minlength=self.node_count)
        held = worth[self.patterns.T].sum(axis=0)
        return self.keeping(held == needed[self.pattern_nodes])._replace(allowed=allowed)


def free_model(ends: NDArray, node_count: int, kinds: int) -> Model:
    """Zero costs, and every pattern of one kind with at most one arc in and two out."""
    ends = np.ascontiguousarray(ends, np.int32).reshape(-1, 2)
    half_edges = np.argsort(ends.ravel(), kind="stable")  # 2 * edge + (the node is its target)
    degree = np.bincount(ends.ravel(), minlength=node_count)
    first_incident = np.r_[0, np.cumsum(degree)]
    no_arc = 2 * kinds * len(ends)
    rows, nodes = [np.full((node_count, 3), no_arc)], [np.arange(node_count)]
    for count in np.unique(degree[degree > 0]):
        members, slots = np.flatnonzero(degree == count), _slots(int(count))
        leaving = half_edges[first_incident[members, None, None] + slots]
        leaving[..., 0] ^= 1
        for kind in range(kinds):
            rows.append(np.where(slots < 0, no_arc, leaving * kinds + kind).reshape(-1, 3))
            nodes.append(members.repeat(len(slots)))
    owner = np.concatenate(nodes)
    return Model(
        kinds=kinds,
        ends=ends,
        allowed=np.ones((len(ends), 1 + 2 * kinds), bool),
        weights=np.zeros(no_arc + 1),
        patterns=np.vstack(rows).astype(np.uint32)[np.argsort(owner, kind="stable")],
        costs=np.zeros(len(owner)),
        first_pattern=np.r_[0, np.cumsum(np.bincount(owner, minlength=node_count))],
        incident=(half_edges // 2).astype(np.int32),
        first_incident=first_incident,
        counts_only=False,
    )


@cache
def _slots(degree: int) -> NDArray[np.int64]:
    """Non-empty patterns as positions among a node's edges; -1 is none."""
    singles = [(slot, -1) for slot in range(degree)]
    outgoing = [(-1, -1), *singles, *combinations(range(degree), 2)]
    rows = [(i, *out) for i in range(-1, degree) for out in outgoing if i < 0 or i not in out]
    return np.array(rows[1:])


def paper_model(ends: NDArray, node_count: int, probability: NDArray) -> Model:
    """The model of Rempfler et al. 2017."""
    model = free_model(ends, node_count, kinds=1)
    entered, leaves, forks = (model.patterns != model.no_arc).T
    return model._replace(
        weights=np.append(np.log(1 / probability - 1).repeat(2), 0),
        costs=APPEARANCE * (leaves & ~entered)
        + TERMINATION * (entered & ~leaves)
        + BIFURCATION * forks,
        counts_only=True,
    )
