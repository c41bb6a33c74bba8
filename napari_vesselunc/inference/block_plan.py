"""Choose large blocks of edges that can be resampled exactly, and compile their elimination.

Node tables are joined two at a time, summing out the edges between them. Only an edge's likely
states take part. Where a table would grow too large, the least uncertain edge is left out of the
block. The result is a list of sums of products, which `block_move` evaluates.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.compiled import kernel
from napari_vesselunc.graph.model import Model
from napari_vesselunc.inference.forest import find

_BITS, _MAX_SCOPE = 3, 20  # a table row is its edges' states, packed in one integer


class Plan(NamedTuple):
    """Values are numbered: the patterns, the constant 1, and then the tables' rows."""

    moving: NDArray[np.bool_]  # edges × states: those that take part
    owner: NDArray[np.uint32]  # the node of each pattern
    factors: NDArray[np.uint32]  # two values to multiply and the value to add that to, by row
    first_factor: NDArray[np.uint32]  # by row
    first_row: NDArray[np.int64]  # by table
    blocks: NDArray[np.int64]  # the value of each block's last table, which has one row


def plan_blocks(model: Model, likely: NDArray, priority: NDArray, budget: float) -> Plan:
    """`budget` is about the most products that one join may take."""
    choices = likely.sum(axis=1)
    order = np.argsort(-priority)
    order = order[choices[order] > 1]
    # An edge that rests in an unlikely state stands in for its first likely one.
    codes = np.where(likely, np.cumsum(likely, axis=1) - 1, 0)
    free, scopes, keys = _leaves(model, order, codes)
    pairs, first_factor, first_row, blocks = _eliminate(
        model, choices.astype(float), order, free, scopes, keys, budget
    )
    rows = np.arange(len(first_factor) - 1, dtype=np.uint32) + len(model.costs) + 1
    factors = np.column_stack([pairs, rows.repeat(np.diff(first_factor))])
    owner = model.pattern_nodes.astype(np.uint32)
    return Plan(likely & free[:, None], owner, factors, first_factor, first_row, blocks)


@kernel
def _toggle(scopes: NDArray, table: int, edge: int) -> None:
    """Add an edge to a scope (its length, then its edges), or take it out if it is there."""
    for i in range(1, scopes[table, 0] + 1):
        if scopes[table, i] == edge:
            scopes[table, i] = scopes[table, scopes[table, 0]]
            scopes[table, 0] -= 1
            return
    scopes[table, 0] += 1
    scopes[table, scopes[table, 0]] = edge


@kernel
def _leaves(model: Model, order: NDArray, codes: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """The edges that may move, each node's scope, and each pattern's packed row."""
    ends, arcs, count = model.ends, 2 * model.kinds, len(model.first_pattern) - 1
    free, scopes = np.zeros(len(ends), np.bool_), np.zeros((count, 2 * _MAX_SCOPE + 1), np.int64)
    for edge in order:
        if max(scopes[ends[edge, 0], 0], scopes[ends[edge, 1], 0]) < _MAX_SCOPE:
            free[edge] = True
            _toggle(scopes, ends[edge, 0], edge)
            _toggle(scopes, ends[edge, 1], edge)
    keys, packed = np.zeros(len(model.costs), np.int64), np.zeros(len(model.weights), np.int64)
    for node in range(count):
        for i in range(scopes[node, 0]):
            for k in range(arcs):
                packed[scopes[node, i + 1] * arcs + k] = (
                    codes[scopes[node, i + 1], k + 1] << _BITS * i
                )
        for p in range(model.first_pattern[node], model.first_pattern[node + 1]):
            for k in range(3):
                keys[p] += packed[model.patterns[p, k]]
    return free, scopes, keys


@kernel
def _repacked(keys: NDArray, scope: NDArray, target: NDArray) -> NDArray:
    """The rows' states on the edges that `scope` has in common with `target`, in its layout."""
    result = np.zeros(len(keys), np.int64)
    for i in range(scope[0]):
        for j in range(target[0]):
            if scope[i + 1] == target[j + 1]:
                for row in range(len(keys)):
                    result[row] |= (keys[row] >> (_BITS * i) & 7) << (_BITS * j)
    return result


@kernel
def _matching(inner_a: NDArray, inner_b: NDArray, outer_a: NDArray, outer_b: NDArray) -> NDArray:
    """The pairs of rows that agree on the shared edges: (packed result, row of a, row of b)."""
    count = 0
    for key in inner_a:
        for j in range(len(inner_b)):
            count += key == inner_b[j]
    pairs, count = np.empty((3, count), np.int64), 0
    for i in range(len(inner_a)):
        for j in range(len(inner_b)):
            if inner_a[i] == inner_b[j]:
                pairs[0, count], pairs[1, count], pairs[2, count] = outer_a[i] | outer_b[j], i, j
                count += 1
    return pairs


@kernel
def _add_table(sums: tuple, results: NDArray, lefts: NDArray, rights: NDArray) -> NDArray:
    """Append a table whose rows add up the products with equal results. Returns those results."""
    factors, first_factor, first_row = sums
    keys, count = np.empty(len(results), np.int64), 0
    for i in np.argsort(results):
        if not count or results[i] != keys[count - 1]:
            keys[count] = results[i]
            count += 1
            first_factor.append(len(factors) // 2)
        factors.append(lefts[i])
        factors.append(rights[i])
    first_row.append(len(first_factor))
    return keys[:count]


@kernel
def _eliminate(
    model: Model,
    choices: NDArray,
    order: NDArray,
    free: NDArray,
    scopes: NDArray,
    leaf_keys: NDArray,
    budget: float,
) -> tuple[NDArray, NDArray, NDArray, NDArray]:
    """Join tables, cheapest first. Edges that must rest are cleared in `free`."""
    ends, first, one = model.ends, model.first_pattern, len(model.costs)
    factors, first_factor, first_row = sums = [0][:0], [0][:0], [0]
    leader, start = np.arange(len(scopes)), np.zeros(len(scopes), np.int64)  # of a table's values
    rows = [leaf_keys[first[node] : first[node + 1]] for node in range(len(scopes))]
    for node in range(len(scopes)):
        if scopes[node, 0]:
            start[node], own = one + 1 + first_row[-1], np.arange(first[node], first[node + 1])
            rows[node] = _add_table(sums, rows[node], own, np.full(len(own), one))
    pending, left, limit = order.copy(), len(order), 4.0
    shared = np.empty(scopes.shape[1], np.int64)
    while left:
        tables, waiting = len(first_row), 0
        for edge in pending[:left]:
            a, b = find(leader, ends[edge, 0]), find(leader, ends[edge, 1])
            if a == b or not free[edge]:
                continue
            work, shared[0] = float(len(rows[a]) * len(rows[b])), 0
            for i in range(1, scopes[a, 0] + 1):
                for j in range(1, scopes[b, 0] + 1):
                    if scopes[a, i] == scopes[b, j]:
                        shared[0] += 1
                        shared[shared[0]] = scopes[a, i]
                        work /= 1 + (choices[scopes[a, i]] - 1) / shared[0]
            if work > limit or scopes[a, 0] + scopes[b, 0] - 2 * shared[0] > _MAX_SCOPE:
                pending[waiting] = edge
                waiting += 1
                continue
            before = scopes[a].copy()
            for j in range(1, scopes[b, 0] + 1):
                _toggle(scopes, a, scopes[b, j])
            pairs = _matching(
                _repacked(rows[a], before, shared),
                _repacked(rows[b], scopes[b], shared),
                _repacked(rows[a], before, scopes[a]),
                _repacked(rows[b], scopes[b], scopes[a]),
            )
            for k in range(pairs.shape[1]):
                pairs[1, k] += start[a]
                pairs[2, k] += start[b]
            leader[b], start[a], start[b] = a, one + 1 + first_row[-1], 0
            rows[a] = _add_table(sums, pairs[0], pairs[1], pairs[2])
        left = waiting
        if len(first_row) > tables:
            continue
        if limit < budget:
            limit = min(budget, 1.5 * limit)
            continue
        for edge in pending[max(left - 1 - left // 16, 0) : left]:
            free[edge] = False
            for side in range(2):
                a = find(leader, ends[edge, side])
                before, own = scopes[a].copy(), np.arange(start[a], start[a] + len(rows[a]))
                _toggle(scopes, a, edge)
                start[a], results = one + 1 + first_row[-1], _repacked(rows[a], before, scopes[a])
                rows[a] = _add_table(sums, results, own, np.full(len(own), one))
    first_factor.append(len(factors) // 2)
    return (
        np.array(factors, np.uint32).reshape(-1, 2),
        np.array(first_factor, np.uint32),
        np.array(first_row),
        start[start > 0],
    )
