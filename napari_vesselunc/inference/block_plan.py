"""Choose large blocks of edges that can be resampled exactly, and compile their elimination.

Node tables are joined two at a time, summing out the edges between them. Only an edge's likely
states take part. Where a table would grow too large, the least uncertain edge is left out of the
block. The result is a list of sums of products, which `block_move` evaluates.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.compiled import inlined, kernel
from napari_vesselunc.graph.model import Model
from napari_vesselunc.inference.forest import find

_BITS, _MAX_SCOPE = 3, 20  # a table row is its edges' states, packed in one integer


class Plan(NamedTuple):
    """Values are numbered: the patterns, the constant 1, and then the tables' rows."""

    moving: NDArray[np.bool_]  # edges × states: those that take part
    owner: NDArray[np.int64]  # the node of each pattern
    factors: NDArray[np.uint32]  # pairs of values to multiply, grouped by row
    first_factor: NDArray[np.uint32]  # by row
    first_row: NDArray[np.int64]  # by table
    blocks: NDArray[np.int64]  # the single row of each block's last table


def plan_blocks(model: Model, likely: NDArray, priority: NDArray, budget: float) -> Plan:
    """`budget` is about the most products that one join may take."""
    choices = likely.sum(axis=1)
    order = np.argsort(-priority)
    order = order[choices[order] > 1]
    usable = np.append(likely[:, 1:], True)[model.patterns].all(axis=1)
    owner = model.pattern_nodes
    sizes = np.bincount(owner, usable, model.node_count) + 1.0
    free, joins = _choose_joins(model, choices.astype(float), order, sizes, budget)
    moving = likely & free[:, None]
    # An edge that rests in an unlikely state stands in for its first likely one.
    codes = np.where(moving, np.cumsum(moving, axis=1) - 1, 0)
    return Plan(moving, owner, *_compile(model, *_leaves(model, free, codes), joins))


@inlined
def _weigh(scopes: NDArray, a: int, b: int, choices: NDArray) -> tuple[float, float, int]:
    """State counts of the edges that two tables share and of the others, and how many others."""
    shared, outer, count = 1.0, 1.0, scopes[a, 0] + scopes[b, 0]
    for j in range(1, scopes[b, 0] + 1):
        outer *= choices[scopes[b, j]]
    for i in range(1, scopes[a, 0] + 1):
        outer *= choices[scopes[a, i]]
        for j in range(1, scopes[b, 0] + 1):
            if scopes[a, i] == scopes[b, j]:
                shared *= choices[scopes[a, i]]
                count -= 2
    return shared, outer / shared**2, count


@inlined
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
def _choose_joins(
    model: Model, choices: NDArray, order: NDArray, sizes: NDArray, budget: float
) -> tuple[NDArray, NDArray]:
    """The edges in the blocks, and the pairs of tables to join, cheapest first."""
    ends, leader = model.ends, np.arange(len(sizes))
    free, scopes = (
        np.zeros(len(ends), np.bool_),
        np.zeros((len(sizes), 2 * _MAX_SCOPE + 1), np.int64),
    )
    for edge in order:
        if max(scopes[ends[edge, 0], 0], scopes[ends[edge, 1], 0]) < _MAX_SCOPE:
            free[edge] = True
            _toggle(scopes, ends[edge, 0], edge)
            _toggle(scopes, ends[edge, 1], edge)
    joins, count, limit = np.empty((len(sizes), 2), np.int64), 0, 2.0
    pending, left = order.copy(), len(order)
    while left:
        before, waiting = count, 0
        for edge in pending[:left]:
            a, b = find(leader, ends[edge, 0]), find(leader, ends[edge, 1])
            if a == b or not free[edge]:
                continue
            shared, outer, width = _weigh(scopes, a, b, choices)
            work = sizes[a] * sizes[b] / shared
            if width <= _MAX_SCOPE and work <= limit:
                for i in range(1, scopes[b, 0] + 1):
                    _toggle(scopes, a, scopes[b, i])
                leader[b], sizes[a] = a, min(work, outer)
                joins[count, 0], joins[count, 1] = a, b
                count += 1
            else:
                pending[waiting] = edge
                waiting += 1
        left = waiting
        if count == before and limit < budget:
            limit = min(budget, 1.5 * limit)
        elif count == before and left:
            for edge in pending[left - 1 - left // 24 : left]:
                free[edge] = False
                for node in (ends[edge, 0], ends[edge, 1]):
                    table = find(leader, node)
                    _toggle(scopes, table, edge)
                    sizes[table] = min(sizes[table], _weigh(scopes, table, table, choices)[0])
    return free, joins[:count]


@kernel
def _leaves(model: Model, free: NDArray, codes: NDArray) -> tuple[NDArray, NDArray]:
    """Each node's scope, and each pattern's packed row."""
    arcs, count = 2 * model.kinds, len(model.first_pattern) - 1
    scopes, keys = (
        np.zeros((count, 2 * _MAX_SCOPE + 1), np.int64),
        np.zeros(len(model.costs), np.int64),
    )
    packed = np.zeros(len(model.weights), np.int64)
    for node in range(count):
        for edge in model.incident[model.first_incident[node] : model.first_incident[node + 1]]:
            for k in range(arcs):
                packed[edge * arcs + k] = codes[edge, k + 1] << (_BITS * scopes[node, 0])
            if free[edge]:
                _toggle(scopes, node, edge)
        for p in range(model.first_pattern[node], model.first_pattern[node + 1]):
            for k in range(3):
                keys[p] += packed[model.patterns[p, k]]
    return scopes, keys


@inlined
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
def _join(
    keys_a: NDArray, keys_b: NDArray, scope_a: NDArray, scope_b: NDArray, joined: NDArray
) -> NDArray:
    """The pairs of rows that agree on the shared edges: (packed result, row of a, row of b)."""
    shared = np.zeros_like(scope_a)
    for i in range(1, scope_a[0] + 1):
        for j in range(1, scope_b[0] + 1):
            if scope_a[i] == scope_b[j]:
                shared[0] += 1
                shared[shared[0]] = scope_a[i]
    inner_a, inner_b = _repacked(keys_a, scope_a, shared), _repacked(keys_b, scope_b, shared)
    outer_a, outer_b = _repacked(keys_a, scope_a, joined), _repacked(keys_b, scope_b, joined)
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
def _compile(
    model: Model, scopes: NDArray, leaf_keys: NDArray, joins: NDArray
) -> tuple[NDArray, NDArray, NDArray, NDArray]:
    one, nodes = len(model.costs), np.flatnonzero(scopes[:, 0])
    factors, first_factor, first_row, blocks = [0][:0], [0][:0], [0], [0][:0]
    keys, table_of = [0][:0], np.zeros(len(scopes), np.int64)
    for table in range(len(nodes) + len(joins)):
        if table < len(nodes):
            a = nodes[table]
            left, right = model.first_pattern[a], one
            pairs = np.zeros((3, model.first_pattern[a + 1] - left), np.int64)
            for i in range(pairs.shape[1]):
                pairs[0, i], pairs[1, i] = leaf_keys[left + i], i
        else:
            a, b = joins[table - len(nodes), 0], joins[table - len(nodes), 1]
            left, right = first_row[table_of[a]], first_row[table_of[b]]
            rows_a = np.array(keys[left : first_row[table_of[a] + 1]])
            rows_b = np.array(keys[right : first_row[table_of[b] + 1]])
            before = scopes[a].copy()
            for i in range(1, scopes[b, 0] + 1):
                _toggle(scopes, a, scopes[b, i])
            pairs = _join(rows_a, rows_b, before, scopes[b], scopes[a])
            left, right = left + one + 1, right + one + 1
        previous = -1
        for i in np.argsort(pairs[0]):
            if pairs[0, i] != previous:
                previous = pairs[0, i]
                keys.append(previous)
                first_factor.append(len(factors) // 2)
            factors.append(left + pairs[1, i])
            factors.append(right + pairs[2, i])
        first_row.append(len(keys))
        table_of[a] = table
        if not scopes[a, 0]:
            blocks.append(len(keys) - 1)
    first_factor.append(len(factors) // 2)
    return (
        np.array(factors, np.uint32).reshape(-1, 2),
        np.array(first_factor, np.uint32),
        np.array(first_row),
        np.array(blocks),
    )
