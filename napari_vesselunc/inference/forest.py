"""Energies of given states, and the best states within a given forest."""

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from napari_vesselunc.compiled import kernel, subroutine
from napari_vesselunc.graph.model import Model
from napari_vesselunc.graph.states import States

_IMPOSSIBLE = 1e6  # finite, so that differences between messages stay defined


@subroutine
def find(leader: NDArray, item: int) -> int:
    """Union-find look-up with path halving."""
    while leader[item] != item:
        leader[item] = leader[leader[item]]
        item = leader[item]
    return item


def spanning_forest(model: Model, order: NDArray) -> tuple[NDArray[np.bool_], NDArray[np.int64]]:
    """Mark the edges of `order` that close no cycle with earlier ones; label each node's tree."""
    kept, leader = np.zeros(len(model.ends), bool), np.arange(model.node_count)
    _kruskal(model.ends, order, kept, leader)
    return kept, leader


@kernel
def _kruskal(ends: NDArray, order: NDArray, kept: NDArray, leader: NDArray) -> None:
    for edge in order:
        a, b = find(leader, ends[edge, 0]), find(leader, ends[edge, 1])
        leader[a], kept[edge] = b, kept[edge] | (a != b)
    for node in range(len(leader)):
        leader[node] = find(leader, node)


def has_cycle(model: Model, states: States) -> bool:
    on = (states > 0).nonzero()[0]
    return not spanning_forest(model, on)[0][on].all()


def matched_patterns(model: Model, states: States) -> NDArray[np.int64]:
    """The table row that each node is in, or -1 if it has none for these states."""
    matched = np.zeros(model.node_count, np.int64)
    _match(model, states, np.full(len(model.weights), -4, np.int8), matched)
    return matched


@kernel
def _match(model: Model, states: States, worth: NDArray, matched: NDArray) -> None:
    patterns, first = model.patterns, model.first_pattern
    worth[-1] = 0
    for edge in range(len(states)):  # `matched` holds the degrees at first
        if states[edge]:
            worth[edge * 2 * model.kinds + states[edge] - 1] = 1
            matched[model.ends[edge, 0]] += 1
            matched[model.ends[edge, 1]] += 1
    for node in range(len(matched)):
        degree, matched[node] = matched[node], -1
        for p in range(uint64(first[node]), uint64(first[node + 1])):
            if worth[patterns[p, 0]] + worth[patterns[p, 1]] + worth[patterns[p, 2]] == degree:
                matched[node] = p
                break


def node_energies(model: Model, states: States) -> NDArray[np.float64]:
    """Each node's pattern cost plus the weight of its incoming arc."""
    rows = matched_patterns(model, states)
    if not len(model.costs):
        return np.full(len(rows), np.inf)
    energies = model.costs.take(rows) + model.weights.take(model.patterns[:, 0][rows])
    energies[rows < 0] = np.inf
    return energies


def energy(model: Model, states: States) -> float:
    """Infinite where the states break a rule."""
    return np.inf if has_cycle(model, states) else float(node_energies(model, states).sum())


def _rooted_forest(model: Model, order: NDArray) -> tuple[NDArray, NDArray]:
    """Kruskal's forest as nodes, parents first, and each node's edge to its parent."""
    nodes, upward = np.full((2, model.node_count), -1)
    _walk_down(model, *spanning_forest(model, order), nodes, upward)
    return nodes, upward


@kernel
def _walk_down(
    model: Model, kept: NDArray, leader: NDArray, nodes: NDArray, upward: NDArray
) -> None:
    ends, first, size = model.ends, model.first_incident, 0
    for root in range(len(nodes)):
        if leader[root] == root:
            nodes[size], done = root, size
            size += 1
            while done < size:
                node = nodes[done]
                done += 1
                for slot in range(first[node], first[node + 1]):
                    edge = model.incident[slot]
                    if kept[edge] and edge != upward[node]:
                        nodes[size] = ends[edge, 0] + ends[edge, 1] - node
                        upward[nodes[size]] = edge
                        size += 1


def cheapest_first(model: Model) -> NDArray[np.int64]:
    by_arc = model.weights[:-1].reshape(-1, 2 * model.kinds)
    return np.argsort(np.minimum.reduce(list(by_arc.T)))


def sweep_order(model: Model) -> NDArray[np.int64]:
    """Nodes along the likely trees, so that one sweep carries a message a long way."""
    return _rooted_forest(model, cheapest_first(model))[0]


def best_within(model: Model, weights: NDArray, order: NDArray) -> States:
    """The exact optimum among the edges of `order` that close no cycle with earlier ones.

    Dynamic programming on that forest settles presence, direction and kind together.
    """
    states, choice = np.zeros(len(model.ends) + 1, np.int8), np.full((model.node_count, 5), -1)
    work = np.full(len(weights), np.inf), np.zeros(len(weights), np.uint8), np.empty(5)
    _solve_forest(model, weights, *_rooted_forest(model, order), choice, *work, states)
    return states[:-1]


@kernel
def _solve_forest(
    model: Model,
    weights: NDArray,
    nodes: NDArray,
    upward: NDArray,
    choice: NDArray,  # by node and state of the edge to its parent: the best pattern
    price: NDArray,  # of an arc and all below it, against leaving it off
    state_of: NDArray,  # of the arcs to the present node's parent
    best: NDArray,
    states: States,
) -> None:
    patterns, first, arcs = model.patterns, model.first_pattern, 2 * model.kinds
    price[-1] = 0
    for i in range(len(nodes)):
        node = nodes[-1 - i]
        low = upward[node] * arcs
        for k in range(arcs + 1):
            best[k] = np.inf
            if k and low >= 0:
                price[low + k - 1], state_of[low + k - 1] = 0, k
        for p in range(uint64(first[node]), uint64(first[node + 1])):
            a, b, c = patterns[p, 0], patterns[p, 1], patterns[p, 2]
            cost = model.costs[p] + price[a] + price[b] + price[c]
            state = state_of[a] | state_of[b] | state_of[c]
            if cost < best[state]:
                best[state], choice[node, state] = cost, p
        if low >= 0:
            off = min(best[0], 1e300)
            for k in range(arcs):
                off = min(off, best[k + 1] + _IMPOSSIBLE)
            for k in range(arcs):
                price[low + k], state_of[low + k] = weights[low + k] + best[k + 1] - off, 0
    for node in nodes:
        row = choice[node, states[upward[node]] if upward[node] >= 0 else 0]
        for k in range(3 if row >= 0 else 0):  # "no arc" lands on a spare last edge
            states[patterns[row, k] >> model.kinds] = (patterns[row, k] & (arcs - 1)) + 1


def keep_where_no_better(model: Model, old: States, new: States) -> States:
    """Go back from valid `new` states to `old` in each connected patch that gains nothing."""
    changed = (old != new).nonzero()[0]
    patch_of = spanning_forest(model, changed)[1]
    with np.errstate(invalid="ignore"):
        gain = np.bincount(patch_of, node_energies(model, old) - node_energies(model, new))
    patches = patch_of[model.ends[changed, 0]]
    is_idle, merged = gain[patches] <= 1e-9, new.copy()
    merged[changed[is_idle]] = old[changed[is_idle]]
    if not has_cycle(model, merged):
        return merged
    merged = new  # two patches close a cycle together: take them one at a time
    for patch in np.unique(patches[is_idle]):
        trial, edges = merged.copy(), changed[patches == patch]
        trial[edges] = old[edges]
        if not has_cycle(model, trial):
            merged = trial
    return merged
