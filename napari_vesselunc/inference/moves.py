"""Local moves of the Gibbs sampler: change a node's parent, a tree's root, or a tree's kind.

A chain's state is a row for each node: its kind, and the slots (1-based places among its edges,
0 for none) of its incoming and its two outgoing arcs. Those four numbers index a dense table of
exp(-energy), so each move costs a few look-ups.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.compiled import kernel, subroutine
from napari_vesselunc.graph.model import MAX_DEGREE, Model
from napari_vesselunc.graph.states import States

KIND, IN, OUT, OTHER_OUT = range(4)


class Tables(NamedTuple):
    """In small types: once they outgrow the cache, a move takes three times as long."""

    kinds: int
    odds: NDArray[np.float32]
    layout: NDArray[np.int32]  # by node: start in `odds`, degree + 1, and its slot 0 in `slots`
    slots: NDArray[np.int32]  # neighbour, the edge's slot there, edge, first state pointing here


def pattern_odds(model: Model) -> NDArray[np.float64]:
    """exp(-energy) of each pattern with its incoming arc, scaled to at most 1 at each node."""
    return np.exp(-np.minimum(model.above_least(model.energies), 80.0))


@subroutine
def _at(layout: NDArray, node: int, kind: int, incoming: int, out: int, other: int) -> int:
    side = layout[node, 1]
    return np.uint64(layout[node, 0] + ((kind * side + incoming) * side + out) * side + other)  # type: ignore[return-value]


def dense_tables(model: Model, odds: NDArray) -> Tables:
    kinds, first, edges = model.kinds, model.first_incident, model.incident
    side, nodes = np.diff(first) + 1, np.arange(model.node_count).repeat(np.diff(first))
    start, far = np.r_[0, np.cumsum(kinds * side**3)], (model.ends[edges, 0] == nodes) * 1
    slot_of = np.zeros((len(model.ends) + 1, 2), np.int64)
    slot_of[edges, 1 - far] = np.arange(len(edges)) - first[nodes] + 1
    at_tail, at_head = slot_of.repeat(kinds), slot_of[:, ::-1].repeat(kinds)
    (a, b, c), owner = model.patterns.T, model.pattern_nodes
    incoming, outgoing, sides = at_head[a], (at_tail[b], at_tail[c]), side[owner]
    low, dense = ((np.minimum(a, b) % kinds) * sides + incoming) * sides, np.zeros(start[-1], "f4")
    for out, other in outgoing, outgoing[::-1]:
        dense[start[owner] + (low + out) * sides + other] = odds
    dense[start[:-1] + (kinds - 1) * side**3] = dense[start[:-1]]  # an unused node has any kind
    layout = np.column_stack([start[:-1], side, first[:-1] - 1])
    slots = np.column_stack([model.ends[edges, far], slot_of[edges, far], edges, 1 + far * kinds])
    return Tables(kinds, dense, layout.astype(np.int32), slots.astype(np.int32))


def move_locally(
    tables: Tables, states: States, order: NDArray, sweeps: int, rng: np.random.Generator
) -> NDArray[np.int32]:
    """Sweep the nodes in `order`, in place. Counts the (edges, states) after each sweep."""
    count, counts = len(order) + 1, np.zeros((len(states), 1 + 2 * tables.kinds), np.int32)
    work = np.empty((2, count), np.int64), np.empty((2, count + 2 * MAX_DEGREE + 2))
    _sweep(tables, states, np.zeros((len(order), 4), np.int8), order, sweeps, rng, *work, counts)
    return counts


@kernel
def _sweep(
    tables: Tables,
    states: States,
    rows: NDArray,
    order: NDArray,
    sweeps: int,
    rng: np.random.Generator,
    lists: NDArray,
    numbers: NDArray,
    counts: NDArray,
) -> None:
    kinds, layout, slots = tables.kinds, tables.layout, tables.slots
    for node in range(len(rows)):
        for slot in range(1, layout[node, 1]):
            at = layout[node, 2] + slot
            state = states[slots[at, 2]]
            if state:
                place = OUT + (rows[node, OUT] > 0)
                place = IN if 0 <= state - slots[at, 3] < kinds else place
                rows[node, place], rows[node, KIND] = slot, (state - 1) & (kinds - 1)
    for _ in range(sweeps):
        _change_parents(tables, rows, order, rng, lists[0], lists[1], numbers[0])
        _change_trees(tables, rows, rng, lists[0], lists[1], numbers[0], numbers[1])
        for edge in range(len(states)):
            states[edge] = 0
        for node in range(len(rows)):
            if rows[node, IN]:
                at = layout[node, 2] + rows[node, IN]
                states[slots[at, 2]] = slots[at, 3] + rows[node, KIND]
        for edge in range(len(states)):
            counts[edge, states[edge]] += 1


@subroutine
def _change_parents(
    tables: Tables,
    rows: NDArray,
    order: NDArray,
    rng: np.random.Generator,
    passed: NDArray,
    below: NDArray,
    chances: NDArray,
) -> None:
    """Metropolised Gibbs (Liu) on each node's incoming arc: none, or any neighbour and kind.

    No node may be in `order` twice. The last three are working room.
    """
    kinds, odds, layout, slots = tables
    for node in range(len(rows)):
        passed[node] = -1
    for node in order:
        kind, incoming = rows[node, KIND], rows[node, IN]
        out, other, base = rows[node, OUT], rows[node, OTHER_OUT], layout[node, 2]
        # All chances are relative to the present state.
        released = 1 / odds[_at(layout, node, kind, incoming, out, other)]
        old = place = 0
        if incoming:
            old, back = slots[base + incoming, 0], slots[base + incoming, 1]
            place = OUT if rows[old, OUT] == back else OTHER_OUT
            sibling = rows[old, OUT + OTHER_OUT - place]
            released *= odds[_at(layout, old, kind, rows[old, IN], sibling, 0)]
            released /= odds[_at(layout, old, kind, rows[old, IN], sibling, back)]
            if released == 0:
                continue
            rows[old, place] = 0
        total = released * odds[_at(layout, node, kind, 0, out, other)] if incoming else 0.0
        options = layout[node, 1] * kinds
        for k in range(kinds):
            chances[k] = total
        for slot in range(1, layout[node, 1]):
            new, back = slots[base + slot, 0], slots[base + slot, 1]
            above, child = rows[new, IN], rows[new, OUT] + rows[new, OTHER_OUT]
            has_room = above != back and rows[new, OUT] * rows[new, OTHER_OUT] == 0
            for k in range(kinds):
                if (
                    has_room
                    and (slot != incoming or k != kind)
                    and (k == kind or out + other == 0)
                    and (k == rows[new, KIND] or above + child == 0)
                ):
                    chance = released * odds[_at(layout, node, k, slot, out, other)]
                    chance *= odds[_at(layout, new, k, above, child, back)]
                    total += chance / odds[_at(layout, new, k, above, child, 0)]
                chances[slot * kinds + k] = total
        slot = -1
        if total > 0:
            draw, option = rng.random() * total, 0
            while option < options - 1 and chances[option] <= draw:
                option += 1
            before = chances[option - 1] if option else 0.0
            chance = chances[option] - before
            # What is left of the draw is uniform again, and decides acceptance.
            if (draw - before) * (total + 1 - chance) < total * chance:
                slot, kind = option >> (kinds - 1), option & (kinds - 1)  # kinds is 1 or 2
        if slot > 0 and out + other:
            # Is the new parent below the node? Three searches take turns, so that a deep tree
            # costs nothing: up from the new parent, up from the node, and down from the node.
            walker, ancestor, below[0], done, size = slots[base + slot, 0], node, node, 0, 1
            while walker != node and passed[walker] != node and rows[walker, IN] and done < size:
                passed[walker] = node
                walker = slots[layout[walker, 2] + rows[walker, IN], 0]
                if rows[ancestor, IN]:
                    ancestor = slots[layout[ancestor, 2] + rows[ancestor, IN], 0]
                    if passed[ancestor] == node:
                        break
                    passed[ancestor] = node
                for way in (rows[below[done], OUT], rows[below[done], OTHER_OUT]):
                    below[size] = slots[layout[below[done], 2] + way, 0]
                    size += way > 0
                done += 1
            if walker == node:
                slot = -1
        if slot < 0:
            if incoming:
                rows[old, place] = slots[base + incoming, 1]
            continue
        rows[node, IN] = slot
        if slot:
            new = slots[base + slot, 0]
            rows[new, OUT + (rows[new, OUT] > 0)] = slots[base + slot, 1]
            rows[new, KIND] = rows[node, KIND] = kind


@subroutine
def _change_trees(
    tables: Tables,
    rows: NDArray,
    rng: np.random.Generator,
    roots: NDArray,
    members: NDArray,
    turned: NDArray,
    sums: NDArray,
) -> None:
    """For each tree, propose another kind, and then draw its root exactly among all its nodes."""
    kinds, odds, layout, slots = tables
    count = 0
    for node in range(len(rows)):
        roots[count] = node
        count += rows[node, IN] == 0 and rows[node, OUT] + rows[node, OTHER_OUT] > 0
    for root in roots[:count]:
        kind = rows[root, KIND]
        rival = (kind + 1) % kinds
        # turned[i]: the odds of reversing the path to members[i], apart from that node's own.
        members[0], turned[0], size, done, total, rival_odds = root, 1.0, 1, 0, 0.0, 1.0
        while done < size:
            node = members[done]
            incoming, out, other = rows[node, IN], rows[node, OUT], rows[node, OTHER_OUT]
            present = odds[_at(layout, node, kind, incoming, out, other)]
            if kinds > 1:
                rival_odds *= odds[_at(layout, node, rival, incoming, out, other)] / present
            scale = turned[done] / present
            if not incoming:
                total += 1.0
            elif not (out and other):
                total += scale * odds[_at(layout, node, kind, 0, incoming, out + other)]
            sums[done] = total
            done += 1
            for slot in (out, other):
                if slot:
                    members[size] = slots[layout[node, 2] + slot, 0]
                    rest = out + other - slot
                    turned[size] = scale * odds[_at(layout, node, kind, slot, incoming, rest)]
                    size += 1
        # One of the two moves, as each changes the odds of the other.
        if kinds > 1 and rng.random() < 0.5:
            if rng.random() * (1 + rival_odds) < rival_odds:
                for node in members[:size]:
                    rows[node, KIND] = rival
            continue
        draw, chosen = rng.random() * total, 0
        while chosen < size - 1 and sums[chosen] <= draw:
            chosen += 1
        node, incoming = members[chosen], 0
        while chosen:
            upward, rows[node, IN] = rows[node, IN], incoming
            rows[node, OUT + (rows[node, OUT] != incoming)] = upward
            if not upward:
                break
            at = layout[node, 2] + upward
            node, incoming = slots[at, 0], slots[at, 1]
