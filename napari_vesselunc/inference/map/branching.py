"""The minimum branching: at most one arc into each node, and no cycle.

Edmonds' algorithm in Tarjan's form, with skew heaps.
"""

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.compiled import kernel, subroutine
from napari_vesselunc.inference.forest import find


@subroutine
def _meld(key: NDArray, child: NDArray, a: int, b: int) -> int:
    """Join two heaps. A key is held relative to its parent's, so a heap shifts in one step."""
    if a < 0 or b < 0:
        return max(a, b)
    if key[b] < key[a]:
        a, b = b, a
    top = a
    while True:
        key[b] -= key[a]
        rest = child[a, 1]
        child[a, 1] = child[a, 0]
        if rest < 0:
            child[a, 0] = b
            return top
        if key[b] < key[rest]:
            rest, b = b, rest
        child[a, 0] = rest
        a = rest


@kernel
def minimum_branching(ends: NDArray, node_count: int, weights: NDArray) -> NDArray[np.int32]:
    """The arc into each node, or -1. Arc `2 * edge + k` leaves `ends[edge, k]`."""
    tails = ends.ravel()
    key, child = weights.copy(), np.full((len(weights), 2), -1, np.int32)
    size = 2 * node_count  # nodes, then contracted cycles
    heap, entering = np.full(size, -1, np.int32), np.full(size, -1, np.int32)
    for arc in range(len(weights)):
        if weights[arc] < 0:
            heap[tails[arc ^ 1]] = _meld(key, child, heap[tails[arc ^ 1]], arc)
    leader, cycle_of = np.arange(size), np.full(size, -1, np.int32)
    visit, path = np.full(size, -1, np.int32), np.empty(size, np.int32)
    as_root = np.zeros(size)  # reduced cost of having no incoming arc, and the node that does
    root = np.arange(size)
    made = node_count
    for start in range(node_count):
        part, depth = start, 0
        while visit[part] < 0:
            visit[part], path[depth] = start, part
            depth += 1
            arc, price = -1, 0.0
            while arc < 0 and heap[part] >= 0 and key[heap[part]] < as_root[part]:
                top = heap[part]
                price = key[top]
                rest = _meld(key, child, child[top, 0], child[top, 1])
                heap[part] = rest
                if rest >= 0:
                    key[rest] += price
                if find(leader, tails[top]) != part:
                    arc = top
            if arc < 0:
                break
            entering[part] = arc
            as_root[part] -= price
            if heap[part] >= 0:
                key[heap[part]] -= price
            part = find(leader, tails[arc])
            if visit[part] == start:
                as_root[made], member = np.inf, -1
                while member != part:
                    depth -= 1
                    member = path[depth]
                    leader[member] = cycle_of[member] = made
                    heap[made] = _meld(key, child, heap[made], heap[member])
                    if as_root[member] < as_root[made]:
                        as_root[made], root[made] = as_root[member], root[member]
                part = made
                made += 1
    incoming, opened = np.full(node_count, -1, np.int32), np.zeros(size, np.bool_)
    for part in range(made - 1, -1, -1):
        if not opened[part]:
            arc = entering[part]
            inner = tails[arc ^ 1] if arc >= 0 else root[part]
            incoming[inner] = arc
            while inner != part:
                opened[inner] = True
                inner = cycle_of[inner]
    return incoming
