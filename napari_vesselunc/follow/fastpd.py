"""FastPD (Komodakis 2013, 2.1): primal-dual graph cuts for an MRF whose pair cost is a metric.

Each edge (p, q) has a balance for each label. It adds to that label's height at p, and takes from
it at q. The balances are kept such that the energy is the sum of the chosen labels' heights. A cut
is then needed only where a label lies lower than the chosen one, and its flow stays in the
balances, so that later rounds have almost nothing left to push.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_flow

from napari_vesselunc.compiled import inlined, kernel

_PASSES = 8


class Mrf(NamedTuple):
    """All are int64, as the max-flow takes whole numbers."""

    unary: NDArray  # (labels, nodes)
    edges: NDArray  # (edges, 2), each pair of nodes at most once
    distance: NDArray  # (labels, labels): a metric, which every edge pays

    def energy(self, labels: NDArray) -> int:
        pairs = self.distance[tuple(labels[self.edges].T)]
        return int(self.unary[labels, np.arange(len(labels))].sum() + pairs.sum())


class Labelling(NamedTuple):
    labels: NDArray[np.int64]  # by node
    energy: int
    lower_bound: float


class _State(NamedTuple):
    labels: NDArray  # by node
    heights: NDArray  # (labels, nodes)
    balances: NDArray  # (labels, edges)
    room: NDArray  # (edges, 2): how far the label at hand's balance may rise, and fall
    excess: NDArray  # by node: how far that label lies below the chosen one


def fast_pd(mrf: Mrf) -> Labelling:
    """Find a labelling that no expansion move improves, starting with label 0 everywhere."""
    (label_count, nodes), edges = mrf.unary.shape, len(mrf.edges)
    shapes = ((label_count, edges), (edges, 2), nodes)
    state = _State(
        np.zeros(nodes, np.int64), mrf.unary.copy(), *(np.zeros(s, np.int64) for s in shapes)
    )
    network, arcs = flow_network(mrf.edges, nodes)
    label, unchanged = 0, 0
    while unchanged < label_count:
        label, unchanged = (label + 1) % label_count, unchanged + 1
        if _prepare(mrf, state, label):
            if _has_outlet(mrf, state):
                sides = state.excess.clip(0), (-state.excess).clip(0)
                network.data[:] = np.concatenate([state.room.ravel(), *sides])[arcs]
                flow = maximum_flow(network, nodes, nodes + 1).flow
                _absorb(mrf, state, label, flow.indptr, flow.indices, flow.data)
            unchanged = 0 if _expand(mrf, state, label) else unchanged
    return Labelling(state.labels, mrf.energy(state.labels), _lower_bound(mrf, state.balances))


def flow_network(edges: NDArray, nodes: int) -> tuple[csr_array, NDArray]:
    """Give a network whose source and sink follow the nodes, and which arc each entry is.

    Arcs are numbered: each edge forwards and backwards, then from the source, then to the sink.
    """
    each = np.arange(nodes)
    tails = np.r_[edges.ravel(), np.full(nodes, nodes), each].astype(np.int32)
    heads = np.r_[edges[:, ::-1].ravel(), each, np.full(nodes, nodes + 1)].astype(np.int32)
    numbers = np.arange(len(tails), dtype=np.int32)
    network = csr_array((numbers, (tails, heads)), shape=(nodes + 2, nodes + 2))
    return network, network.data.copy()


@inlined
def _push(mrf: Mrf, state: _State, label: int, edge: int, amount: int) -> None:
    p, q = mrf.edges[edge, 0], mrf.edges[edge, 1]
    state.balances[label, edge] += amount
    state.heights[label, p] += amount
    state.heights[label, q] -= amount
    state.excess[p] -= amount
    state.excess[q] += amount
    state.room[edge, 0] -= amount
    state.room[edge, 1] += amount


@kernel
def _prepare(mrf: Mrf, state: _State, label: int) -> bool:
    """Bring the label's balances within their limits. Returns whether any excess is left."""
    labels, balances, excess, room = state.labels, state.balances, state.excess, state.room
    for node in range(len(labels)):
        excess[node] = state.heights[labels[node], node] - state.heights[label, node]
    for edge in range(len(mrf.edges)):
        a, b, now = labels[mrf.edges[edge, 0]], labels[mrf.edges[edge, 1]], balances[label, edge]
        rise = room[edge, 0] = balances[b, edge] + mrf.distance[label, b] - now
        fall = room[edge, 1] = now - balances[a, edge] + mrf.distance[a, label]
        if rise < 0 or fall < 0:
            _push(mrf, state, label, edge, rise if rise < 0 else -fall)
    # Any balances within the limits will do, and those that level neighbours spare most cuts.
    for turn in range(_PASSES):
        if excess.max() <= 0:
            return False
        for k in range(len(mrf.edges)):
            edge = len(mrf.edges) - 1 - k if turn % 2 else k
            here, there = excess[mrf.edges[edge, 0]], excess[mrf.edges[edge, 1]]
            if here > 0 and here > there:
                _push(mrf, state, label, edge, min(here, room[edge, 0]))
            elif there > 0:
                _push(mrf, state, label, edge, -min(there, room[edge, 1]))
    return excess.max() > 0


@kernel
def _reached(mrf: Mrf, state: _State) -> NDArray[np.bool_]:
    """The nodes to which some excess could still flow."""
    reached, growing = state.excess > 0, True
    while growing:
        growing = False
        for edge in range(len(mrf.edges)):
            p, q = mrf.edges[edge, 0], mrf.edges[edge, 1]
            if reached[p] != reached[q] and state.room[edge, 0 if reached[p] else 1] > 0:
                reached[p] = reached[q] = growing = True
    return reached


@kernel
def _has_outlet(mrf: Mrf, state: _State) -> bool:
    return (_reached(mrf, state) & (state.excess < 0)).any()


@kernel
def _absorb(
    mrf: Mrf, state: _State, label: int, first: NDArray, heads: NDArray, flow: NDArray
) -> None:
    for edge in range(len(mrf.edges)):
        p, q = mrf.edges[edge, 0], mrf.edges[edge, 1]
        for entry in range(first[p], first[p + 1]):
            if heads[entry] == q:
                _push(mrf, state, label, edge, flow[entry])


@kernel
def _expand(mrf: Mrf, state: _State, label: int) -> bool:
    """Give the label to the source's side of the cut. Returns whether that holds any node."""
    reached = _reached(mrf, state)
    for node in range(len(reached)):
        if reached[node]:
            state.labels[node] = label
    return reached.any()


@kernel
def _lower_bound(mrf: Mrf, balances: NDArray) -> float:
    """Shrink each edge's balances until they are feasible. The lowest heights are then a bound."""
    heights = mrf.unary.astype(np.float64)
    for edge in range(len(mrf.edges)):
        shrink = 1.0
        for a in range(len(heights)):
            for b in range(a):
                load = abs(balances[a, edge] - balances[b, edge])
                if shrink * load > mrf.distance[a, b]:
                    shrink = mrf.distance[a, b] / load
        for a in range(len(heights)):
            heights[a, mrf.edges[edge, 0]] += shrink * balances[a, edge]
            heights[a, mrf.edges[edge, 1]] -= shrink * balances[a, edge]
    bound = 0.0
    for node in range(heights.shape[1]):
        bound += heights[:, node].min()
    return bound
