"""Energies of given states, and the best states within a given forest."""

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.compiled import inlined, kernel
from napari_vesselunc.graph.model import Model
from napari_vesselunc.graph.states import States

_IMPOSSIBLE = 1e6  # finite, so that differences between messages stay defined


@inlined
def find(leader: NDArray, item: int) -> int:
    """Union-find look-up with path halving."""
    while leader[item] != item:
        leader[item] = leader[leader[item]]
        item = leader[item]
    return item


@kernel
def matched_patterns(model: Model, states: States) -> NDArray[np.int64]:
    """The table row that each node is in, or -1 if it has none for these states."""
    patterns, first = model.patterns, model.first_pattern
    worth = np.full(len(model.weights), -4, np.int8)
    worth[-1] = 0
    degree = np.zeros(len(first) - 1, np.int64)
    for edge in range(len(states)):
        if states[edge]:
            worth[edge * 2 * model.kinds + states[edge] - 1] = 1
            degree[model.ends[edge, 0]] += 1
            degree[model.ends[edge, 1]] += 1
    matched = np.full(len(degree), -1)
    for node in range(len(degree)):
        for p in range(first[node], first[node + 1]):
            if (
                worth[patterns[p, 0]] + worth[patterns[p, 1]] + worth[patterns[p, 2]]
                == degree[node]
            ):
                matched[node] = p
                break
    return matched


@kernel
def node_energies(model: Model, states: States) -> NDArray[np.float64]:
    """Each node's pattern cost plus the weight of its incoming arc."""
    matched = matched_patterns(model, states)
    energies = np.full(len(matched), np.inf)
    for node, p in enumerate(matched):
        if p >= 0:
            energies[node] = model.costs[p] + model.weights[model.patterns[p, 0]]
    return energies


@kernel
def has_cycle(ends: NDArray, node_count: int, states: States) -> bool:
    leader = np.arange(node_count)
    for edge in range(len(states)):
        if states[edge]:
            a, b = find(leader, ends[edge, 0]), find(leader, ends[edge, 1])
            if a == b:
                return True
            leader[a] = b
    return False


def energy(model: Model, states: States) -> float:
    """Infinite where the states break a rule."""
    if has_cycle(model.ends, model.node_count, states):
        return np.inf
    return float(node_energies(model, states).sum())


@kernel
def _rooted_forest(model: Model, order: NDArray) -> tuple[NDArray, NDArray]:
    """Kruskal's forest as nodes, parents first, and each node's edge to its parent."""
    ends, first = model.ends, model.first_incident
    count = len(first) - 1
    leader, kept = np.arange(count), np.zeros(len(ends), np.bool_)
    for edge in order:
        a, b = find(leader, ends[edge, 0]), find(leader, ends[edge, 1])
        leader[a], kept[edge] = b, kept[edge] or a != b
    nodes, upward, size = np.empty(count, np.int64), np.full(count, -1), 0
    for root in range(count):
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
    return nodes, upward


def cheapest_first(model: Model) -> NDArray[np.int64]:
    by_arc = model.weights[:-1].reshape(-1, 2 * model.kinds)
    return np.argsort(np.minimum.reduce(list(by_arc.T)))


def sweep_order(model: Model) -> NDArray[np.int64]:
    """Nodes along the likely trees, so that one sweep carries a message a long way."""
    return _rooted_forest(model, cheapest_first(model))[0]


@kernel
def best_within(model: Model, weights: NDArray, order: NDArray) -> States:
    """The exact optimum among the edges of `order` that close no cycle with earlier ones.

    Dynamic programming on that forest settles presence, direction and kind together.
    """
    patterns, first, arcs = model.patterns, model.first_pattern, 2 * model.kinds
    nodes, upward = _rooted_forest(model, order)
    price = np.full(len(weights), np.inf)  # of an arc and all below it, against leaving it off
    price[-1] = 0
    choice, best = np.full((len(nodes), arcs + 1), -1), np.empty(arcs + 1)
    for node in nodes[::-1]:
        low = upward[node] * arcs
        for k in range(arcs + 1):
            best[k] = np.inf
            if k and low >= 0:
                price[low + k - 1] = 0
        for p in range(first[node], first[node + 1]):
            cost = price[patterns[p, 0]] + price[patterns[p, 1]] + price[patterns[p, 2]]
            if cost < np.inf:
                cost += model.costs[p]
                state = 0
                for k in range(3):
                    if low <= patterns[p, k] < low + arcs:
                        state = patterns[p, k] - low + 1
                if cost < best[state]:
                    best[state], choice[node, state] = cost, p
        if low >= 0:
            off = min(best[0], best.min() + _IMPOSSIBLE, 1e300)
            for k in range(arcs):
                price[low + k] = weights[low + k] + best[k + 1] - off
    states = np.zeros(len(model.ends), np.int8)
    for node in nodes:
        p = choice[node, states[upward[node]] if upward[node] >= 0 else 0]
        for k in range(3 if p >= 0 else 0):
            arc = np.int64(patterns[p, k])
            if arc < len(weights) - 1:
                states[arc // arcs] = arc % arcs + 1
    return states


@kernel
def keep_where_no_better(model: Model, old: States, new: States) -> States:
    """Go back from valid `new` states to `old` in each connected patch that gains nothing."""
    ends, count = model.ends, len(model.first_pattern) - 1
    changed, leader = np.flatnonzero(old != new), np.arange(count)
    for edge in changed:
        leader[find(leader, ends[edge, 0])] = find(leader, ends[edge, 1])
    before, after = node_energies(model, old), node_energies(model, new)
    gain = np.zeros(count)
    for node in range(count):
        gain[find(leader, node)] += before[node] - after[node]
    undecided = np.zeros(count, np.bool_)
    merged = new.copy()
    for edge in changed:
        patch = find(leader, ends[edge, 0])
        if gain[patch] <= 1e-9:
            merged[edge], undecided[patch] = old[edge], True
    if not has_cycle(ends, count, merged):
        return merged
    merged = new.copy()  # two patches close a cycle together: take them one at a time
    for patch in np.flatnonzero(undecided):
        trial = merged.copy()
        for edge in changed:
            if find(leader, ends[edge, 0]) == patch:
                trial[edge] = old[edge]
        if not has_cycle(ends, count, trial):
            merged = trial
    return merged
