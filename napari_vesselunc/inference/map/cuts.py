"""Find sets of nodes whose edges, even in fractions, hold more than a forest can.

    Σ selected(e), e within S   ≤   Σ used(v), v in S but for one node

This is the pebble game with divisible pebbles: a node owns `used(v)` of them, an edge must be
covered from its ends, and one node's worth must stay free in every set.
"""

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.compiled import kernel
from napari_vesselunc.graph.model import Model
from napari_vesselunc.inference.forest import cheapest_first

_TINY, _LOCAL = 1e-7, 8


def edges_within(model: Model, nodes: NDArray) -> NDArray[np.int64]:
    member = np.zeros(model.node_count, bool)
    member[nodes] = True
    return np.flatnonzero(member[model.ends[:, 0]] & member[model.ends[:, 1]])


def crowded_sets(model: Model, selected: NDArray, used: NDArray) -> list[NDArray]:
    """Each with its most used node first.

    Edges come in Kruskal's order, and long cycles that overlap make one set. Ruling out single
    long cycles takes ten times the rounds, as the LP just moves on to the next.
    """
    order = cheapest_first(model)
    order = order[np.argsort(-selected[order].round(3), kind="stable")]
    group, sets = np.full(len(used), -1), {}
    for number, nodes in enumerate(_pebble(model, selected, used, order[selected[order] > 1e-6])):
        if len(nodes) > _LOCAL:
            met, shared = np.unique(group[nodes], return_counts=True)
            group[np.isin(group, met[(met >= 0) & (shared > 1)])] = group[nodes] = number
            merged = np.flatnonzero(group == number)
            room = used[merged].sum() - used[merged].max()
            if selected[edges_within(model, merged)].sum() > room + 1e-3:
                nodes = merged
        sets[np.sort(nodes).tobytes()] = nodes[np.argsort(-used[nodes], kind="stable")]
    return list(sets.values())


@kernel
def _pebble(model: Model, selected: NDArray, used: NDArray, order: NDArray) -> list[NDArray]:
    ends, incident, first = model.ends, model.incident, model.first_incident
    free, cover = used.copy(), np.zeros((len(ends), 2))
    seen, via, queue = np.full(len(used), -1), np.empty(len(used), np.int64), np.arange(len(used))
    sets, search = [], 0
    for edge in order:
        a, b = ends[edge, 0], ends[edge, 1]
        reserve = min(used[a], used[b])
        wanted, size = selected[edge] + reserve, 0
        while free[a] + free[b] < wanted - _TINY:
            search += 1
            seen[a] = seen[b] = search
            queue[0], queue[1], size, done, donor = a, b, 2, 0, -1
            while done < size and donor < 0:
                node = queue[done]
                done += 1
                for slot in range(first[node], first[node + 1]):
                    link = incident[slot]
                    side = int(ends[link, 1] == node)
                    other = ends[link, 1 - side]
                    if cover[link, side] > _TINY and seen[other] != search:
                        seen[other], via[other], queue[size] = search, link, other
                        size += 1
                        if free[other] > _TINY:
                            donor = other
            if donor < 0:
                break
            amount = min(free[donor], wanted - free[a] - free[b])
            for moving in (False, True):
                node = donor
                while node != a and node != b:
                    link = via[node]
                    side = int(ends[link, 0] == node)
                    if moving:
                        cover[link, side] -= amount
                        cover[link, 1 - side] += amount
                    amount = amount if moving else min(amount, cover[link, side])
                    node = ends[link, side]
            free[donor] -= amount
            free[node] += amount
        room = min(selected[edge], max(free[a] + free[b] - reserve, 0))
        if room < selected[edge] - 1e-3 and size:
            sets.append(queue[:size].copy())
        cover[edge, 0] = min(free[a], room)
        cover[edge, 1] = room - cover[edge, 0]
        free[a] -= cover[edge, 0]
        free[b] -= cover[edge, 1]
    return sets
