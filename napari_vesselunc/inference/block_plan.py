"""Choose large blocks of edges that can be resampled exactly, and compile their elimination.

Node tables are joined two at a time, summing out the edges between them. Only an edge's likely
states take part. Where a table would grow too large, the least uncertain edge rests: it is left
out of the block. The result is a list of sums of products, which `block_move` evaluates.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.compiled import kernel, subroutine
from napari_vesselunc.graph.model import Model
from napari_vesselunc.inference.forest import find

_BITS, _MAX_SCOPE = 3, 20  # a row's key is its edges' states, packed in one integer
_FACTORS, _TABLES = range(2)


class Plan(NamedTuple):
    """Values are numbered: the patterns, the constant 1, and then the tables' rows."""

    moving: NDArray[np.bool_]  # edges × states: those that take part
    owner: NDArray[np.uint32]  # the node of each pattern
    factors: NDArray[np.uint32]  # two values to multiply and the value to add that to, by row
    first_factor: NDArray[np.uint32]  # by value, then the total
    first_row: NDArray[np.int64]  # by table, as a value; then the number of values
    blocks: NDArray[np.int64]  # the value of each block's last table, which has one row


class _Tables(NamedTuple):
    """The tables so far. Each node starts with one, and a last one holds just the constant."""

    scopes: NDArray[np.int64]  # by table: the number of its edges, and then those
    spans: NDArray[np.int64]  # (tables, 2): the range of its values
    keys: NDArray[np.int64]  # by value
    factors: NDArray[np.uint32]
    first_row: NDArray[np.int64]
    used: NDArray[np.int64]  # of `factors` and of `first_row`
    work: NDArray[np.int64]  # (3, room): keys of the shared edges and of the rest; a hash table


def plan_blocks(model: Model, likely: NDArray, worth: NDArray) -> Plan:
    """Plan a move of the (edges, states) that are `likely`.

    `worth` is by edge about the most products that summing it out may take.
    """
    choices, one = likely.sum(axis=1), len(model.costs)
    order = np.argsort(-worth)
    order = order[choices[order] > 1]
    order = order[(_places(model.ends[order]) < _MAX_SCOPE).all(axis=1)]
    room = 16 * one + 1024
    while True:
        tables, free = _leaves(model, likely, order, room), np.zeros(len(choices), bool)
        free[order], leader = True, np.arange(model.node_count)
        _eliminate(tables, model.ends, choices, worth, order.copy(), free, leader)
        if tables.used[_FACTORS] <= room:
            break
        room *= 4
    factors, first_row = tables.factors[: tables.used[_FACTORS]], tables.first_row
    first_row, rows = first_row[: tables.used[_TABLES] + 1].copy(), factors[:, 2].astype(np.int64)
    by_row = np.sort(rows << 32 | np.arange(len(rows))) & 0xFFFFFFFF  # faster than argsort
    return Plan(
        likely & free[:, None],
        model.pattern_nodes.astype(np.uint32),
        factors.take(by_row, axis=0),
        np.bincount(rows + 1, minlength=first_row[-1] + 1).cumsum().astype(np.uint32),
        first_row,
        tables.spans[tables.spans[:, 0] > one, 0],
    )


def _places(ends: NDArray) -> NDArray[np.int64]:
    """For each of (edges, 2) ends, count the earlier ones at its node."""
    order, places = np.argsort(ends.ravel(), kind="stable"), np.empty(ends.size, np.int64)
    nodes = ends.ravel()[order]
    places[order] = np.arange(len(nodes)) - np.searchsorted(nodes, nodes)
    return places.reshape(-1, 2)


def _leaves(model: Model, likely: NDArray, edges: NDArray, room: int) -> _Tables:
    """The nodes' own tables, over those `edges`, with `room` for so many factors."""
    ends, one, count = model.ends[edges], len(model.costs), model.node_count
    places, scopes = _places(ends), np.zeros((count + 1, 2 * _MAX_SCOPE + 2), np.int64)
    scopes[:, 0] = np.bincount(ends.ravel(), minlength=count + 1)
    scopes[ends, places + 1] = edges[:, None]
    # An edge that rests in an unlikely state stands in for its first likely one.
    codes = np.where(likely, np.cumsum(likely, axis=1) - 1, 0)[edges, 1:]
    at_tail, at_head = np.zeros((2, len(model.ends) + 1, 2 * model.kinds), np.int64)
    at_tail[edges] = codes << _BITS * places.repeat(model.kinds, axis=1)
    at_head[edges] = codes << _BITS * places[:, ::-1].repeat(model.kinds, axis=1)
    keys, (incoming, *outgoing) = np.zeros(one + 1 + room, np.int64), model.patterns.T
    keys[:one] = at_head.take(incoming) + sum(map(at_tail.take, outgoing))
    return _Tables(
        scopes,
        np.column_stack([model.first_pattern, np.append(model.first_pattern[1:], one + 1)]),
        keys,
        np.empty((room, 3), np.uint32),
        np.full(2 * (count + len(edges)) + 1, one + 1),
        np.zeros(2, np.int64),
        np.zeros((3, 4 * len(keys)), np.int64),
    )


@kernel
def _eliminate(
    tables: _Tables,
    ends: NDArray,
    choices: NDArray,
    worth: NDArray,
    pending: NDArray,
    free: NDArray,
    leader: NDArray,
) -> None:
    """Join tables, cheapest first. Edges that must rest are cleared in `free`."""
    scopes, spans, constant = tables.scopes, tables.spans, len(leader)
    left, limit, no_edge = len(pending), 0.01, len(ends)
    for node in range(len(leader)):
        if scopes[node, 0]:
            _join(tables, node, constant, no_edge)
    while left and tables.used[_FACTORS] <= len(tables.factors):
        made, waiting, is_stuck = tables.used[_TABLES], 0, True
        for k in range(left):
            edge = pending[k]
            a, b = find(leader, ends[edge, 0]), find(leader, ends[edge, 1])
            if a == b or not free[edge]:
                continue
            work = 1.0 * (spans[a, 1] - spans[a, 0]) * (spans[b, 1] - spans[b, 0])
            shared, gain = 0, 0.0
            for i in range(1, scopes[a, 0] + 1):
                for j in range(1, scopes[b, 0] + 1):
                    if scopes[a, i] == scopes[b, j]:
                        shared, gain = shared + 1, gain + worth[scopes[a, i]]
                        work /= 1 + (choices[scopes[a, i]] - 1) / shared
            fits = work <= gain and scopes[a, 0] + scopes[b, 0] - 2 * shared <= _MAX_SCOPE
            if fits and work <= limit * gain:
                _join(tables, a, b, no_edge)
                leader[b], spans[b, 0] = a, 0
            else:
                pending[waiting], is_stuck = edge, is_stuck and not fits
                waiting += 1
        left = waiting
        if left == 0 or tables.used[_TABLES] > made:
            continue
        if not is_stuck:
            limit *= 2
            continue
        for k in range(2 * (left - 1 - left // 16), 2 * left):
            edge = pending[k // 2]
            free[edge] = False
            _join(tables, find(leader, ends[edge, k % 2]), constant, edge)


@subroutine
def _join(tables: _Tables, a: int, b: int, resting: int) -> None:
    """Put the product of tables `a` and `b` in place of `a`.

    It is summed over the edges that they share, and over the one `resting`.
    """
    scopes, spans, keys, factors, first_row, used, work = tables
    for table in (a, b):
        for value in range(spans[table, 0], spans[table, 1]):
            work[0, value] = work[1, value] = 0
    size, length = 0, scopes[a, 0]
    for i in range(length + scopes[b, 0]):
        table, place = (a, i) if i < length else (b, i - length)
        edge, other = scopes[table, place + 1], a + b - table
        line, target = 1, size
        for j in range(scopes[other, 0]):
            if scopes[other, j + 1] == edge:
                line, target = 0, j if table == b else place
        if edge != resting:
            for value in range(spans[table, 0], spans[table, 1]):
                work[line, value] |= (keys[value] >> _BITS * place & 7) << _BITS * target
            scopes[a, -1 - size] = edge  # the far end of the scope is spare
            size += line
    scopes[a, 0] = size
    for i in range(size):
        scopes[a, i + 1] = scopes[a, -1 - i]
    start = stop = used[_FACTORS]
    for i in range(spans[a, 0], spans[a, 1]):
        if stop + spans[b, 1] - spans[b, 0] > len(factors):
            used[_FACTORS] = len(factors) + 1
            return
        for j in range(spans[b, 0], spans[b, 1]):
            factors[stop, 0], factors[stop, 1] = i, j
            stop += work[0, i] == work[0, j]
    # Products with equal keys go to one row. What earlier tables left in the hash counts as empty.
    first = row = first_row[used[_TABLES]]
    for f in range(start, stop):
        key = work[1, factors[f, 0]] | work[1, factors[f, 1]]
        slot = (key * 0x5851F42D4C957F2D >> 32 & 0xFFFFFFFF) * (2 * (stop - start)) >> 32
        while work[2, slot] >= first and keys[work[2, slot]] != key:
            slot += 1
        if work[2, slot] < first:
            work[2, slot], keys[row] = row, key
            row += 1
        factors[f, 2] = work[2, slot]
    used[_FACTORS], used[_TABLES] = stop, used[_TABLES] + 1
    spans[a, 0], spans[a, 1], first_row[used[_TABLES]] = first, row, row
