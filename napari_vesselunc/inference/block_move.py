"""Resample a plan's blocks from their exact conditional distributions.

Elimination ignores the rule against cycles, so a draw that closes one is made again. A block
that runs out of attempts keeps its old states.
"""

import numpy as np
from numpy import uint32
from numpy.typing import NDArray

from napari_vesselunc.compiled import kernel
from napari_vesselunc.graph.model import Model
from napari_vesselunc.graph.states import States
from napari_vesselunc.inference.block_plan import Plan

_ATTEMPTS = 12


@kernel
def _evaluate(model: Model, odds: NDArray, plan: Plan, states: States, greedy: bool) -> NDArray:
    """All the plan's values, given the edges that rest.

    Unsigned indices and flat loops matter here: this is most of the cost of sampling.
    """
    patterns, first, arcs = model.patterns, model.first_pattern, 2 * model.kinds
    worth, needed = np.zeros(len(model.weights), np.int8), np.zeros(len(first) - 1, np.int8)
    for edge, state in enumerate(states):
        moves = plan.moving[edge, state]
        stays_on = (state > 0) & (not (moves & plan.moving[edge, 0]))
        for k in range(arcs):
            possible = (moves & plan.moving[edge, k + 1]) | (k + 1 == state)
            worth[edge * arcs + k] = possible * (stays_on + 4) - 4
        needed[model.ends[edge, 0]] += stays_on
        needed[model.ends[edge, 1]] += stays_on
    values = np.zeros(len(odds) + len(plan.first_factor))
    for p in range(len(odds)):
        held = worth[patterns[p, 0]] + worth[patterns[p, 1]] + worth[patterns[p, 2]]
        values[p] = odds[p] * (held == needed[plan.owner[p]])
    values[len(odds)] = 1
    rows, factors = values[len(odds) + 1 :], plan.factors
    for table in range(len(plan.first_row) - 1):
        low, high, largest = plan.first_row[table], plan.first_row[table + 1], 0.0
        for f in range(plan.first_factor[low], plan.first_factor[high]):
            product, at = values[factors[f, 0]] * values[factors[f, 1]], factors[f, 2]
            values[at] = max(values[at], product) if greedy else values[at] + product
            largest = max(largest, product)
        if largest < 1e-30 or largest > 1e30:
            for row in range(low, high):
                rows[row] /= largest
    return values


@kernel
def move_blocks(
    model: Model, odds: NDArray, plan: Plan, states: States, rng: np.random.Generator, greedy: bool
) -> None:
    """Change `states` in place.

    With `greedy`, each block takes its most probable states instead, even if they hold a cycle.
    """
    values = _evaluate(model, odds, plan, states, greedy)
    one, kinds, count = len(odds), model.kinds, len(model.first_pattern) - 1
    factors, tails, no_arc = plan.factors, model.ends.ravel(), len(model.weights) - 1
    above = np.zeros(len(model.weights), uint32)
    for way in range(len(tails)):
        for kind in range(kinds):
            above[way * kinds + kind] = tails[way]
    incoming = np.full(count, no_arc, uint32)
    for edge, state in enumerate(states):
        if state:
            way = 2 * edge + (state <= kinds)
            incoming[tails[way]] = 2 * kinds * edge + state - 1
    queue, drawn = np.empty(len(plan.first_row) + 1, uint32), np.empty((count + 1, 2), uint32)
    walked, walk = np.zeros(count, np.int64), 0
    done = attempts = 0
    while done < len(plan.blocks):
        queue[0], head, tail, size = plan.blocks[done], 0, 1, 0
        while head < tail:  # breadth first, so that the memory of several rows loads at once
            row = uint32(queue[head] - one - 1)
            head += 1
            f, stop = plan.first_factor[row], plan.first_factor[row + 1]
            if stop - f > 1:
                total = 0.0
                for g in range(f, stop):
                    product = values[factors[g, 0]] * values[factors[g, 1]]
                    total = max(total, product) if greedy else total + product
                goal, total = total if greedy else total * (1 - rng.random()), 0.0
                for g in range(f, stop):
                    product = values[factors[g, 0]] * values[factors[g, 1]]
                    total = max(total, product) if greedy else total + product
                    f = uint32(f + (total < goal))
            if factors[f, 0] < one:
                node = plan.owner[factors[f, 0]]
                drawn[size, 0], drawn[size, 1] = node, incoming[node]
                incoming[node] = model.patterns[factors[f, 0], 0]
                size += 1
            else:
                queue[tail], queue[tail + 1] = factors[f, 0], factors[f, 1]
                tail += 1 + (factors[f, 1] != one)
        start, valid = walk, True
        for i in range(0 if greedy else size):
            node = drawn[i, 0]
            if valid and incoming[node] != drawn[i, 1]:
                walk += 1
                while walked[node] <= start and incoming[node] != no_arc:
                    walked[node] = walk
                    node = above[incoming[node]]
                valid = walked[node] != walk
        for i in range(0 if valid else size):
            incoming[drawn[i, 0]] = drawn[i, 1]
        attempts += 1
        if valid or attempts == _ATTEMPTS:
            done, attempts = done + 1, 0
    for edge in range(len(states)):
        states[edge] = 0
    for arc in incoming:
        if arc != no_arc:
            states[arc >> kinds] = (arc & (2 * kinds - 1)) + 1  # kinds is 1 or 2
