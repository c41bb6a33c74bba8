"""Resample a plan's blocks from their exact conditional distributions.

Elimination ignores the rule against cycles, so a draw that closes one is made again. A block
that runs out of attempts keeps its old states.
"""

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.compiled import kernel
from napari_vesselunc.graph.model import Model, States
from napari_vesselunc.inference.block_plan import Plan

_ATTEMPTS = 12


@kernel
def _evaluate(model: Model, odds: NDArray, plan: Plan, states: States, greedy: bool) -> NDArray:
    """All the plan's values, given the edges that rest."""
    patterns, first, arcs = model.patterns, model.first_pattern, 2 * model.kinds
    worth, needed = np.zeros(len(model.weights), np.int8), np.zeros(len(first) - 1, np.int8)
    for edge, state in enumerate(states):
        moves = plan.moving[edge, state]
        stays_on = state > 0 and not (moves and plan.moving[edge, 0])
        for k in range(arcs):
            possible = plan.moving[edge, k + 1] if moves else k + 1 == state
            worth[edge * arcs + k] = stays_on if possible else -4
        if stays_on:
            needed[model.ends[edge, 0]] += 1
            needed[model.ends[edge, 1]] += 1
    values = np.empty(len(odds) + len(plan.first_factor))
    for node in range(len(needed)):
        for p in range(first[node], first[node + 1]):
            held = worth[patterns[p, 0]] + worth[patterns[p, 1]] + worth[patterns[p, 2]]
            values[p] = odds[p] * (held == needed[node])
    values[len(odds)] = 1
    rows, factors, first_factor = values[len(odds) + 1 :], plan.factors, plan.first_factor
    for table in range(len(plan.first_row) - 1):
        largest = 0.0
        for row in range(plan.first_row[table], plan.first_row[table + 1]):
            total = 0.0
            for f in range(first_factor[row], first_factor[row + 1]):
                product = values[factors[f, 0]] * values[factors[f, 1]]
                total = max(total, product) if greedy else total + product
            rows[row], largest = total, max(largest, total)
        if largest < 1e-20 or largest > 1e20:
            for row in range(plan.first_row[table], plan.first_row[table + 1]):
                rows[row] /= largest
    return values


@kernel
def move_blocks(
    model: Model, odds: NDArray, plan: Plan, states: States, rng: np.random.Generator, greedy: bool
) -> float:
    """Change `states` in place. Returns the share of the blocks' nodes that took their draw.

    With `greedy`, each block takes its most probable states instead, even if they hold a cycle.
    """
    values, factors = _evaluate(model, odds, plan, states, greedy), plan.factors
    one, kinds, count = len(odds), model.kinds, len(model.first_pattern) - 1
    tails, no_arc = model.ends.ravel(), len(model.weights) - 1
    incoming = np.full(count, no_arc)
    for edge, state in enumerate(states):
        if state:
            arc = 2 * kinds * edge + state - 1
            incoming[tails[arc // kinds ^ 1]] = arc
    stack, drawn = np.empty(2 * count + 2, np.int64), np.empty((count, 2), np.int64)
    walked, walk, tried, taken = np.zeros(count, np.int64), 0, 0, 0
    done = attempts = 0
    while done < len(plan.blocks):
        stack[0], depth, size = plan.blocks[done], 1, 0
        while depth:
            depth -= 1
            row = stack[depth] - one - 1
            f, total = plan.first_factor[row], 0.0
            for g in range(plan.first_factor[row], plan.first_factor[row + 1]):
                product = values[factors[g, 0]] * values[factors[g, 1]]
                if product > 0:
                    total = max(total, product) if greedy else total + product
                    if product == total or (not greedy and rng.random() * total < product):
                        f = np.uint32(g)
            if factors[f, 0] < one:
                node = plan.owner[factors[f, 0]]
                drawn[size, 0], drawn[size, 1] = node, incoming[node]
                incoming[node] = model.patterns[factors[f, 0], 0]
                size += 1
            else:
                stack[depth], stack[depth + 1] = factors[f, 0], factors[f, 1]
                depth += 1 + (factors[f, 1] != one)
        start, valid = walk, True
        for i in range(size):
            node = drawn[i, 0]
            if valid and not greedy and incoming[node] != drawn[i, 1]:
                walk += 1
                while walked[node] <= start and incoming[node] != no_arc:
                    walked[node] = walk
                    node = tails[incoming[node] // kinds]
                valid = walked[node] != walk
        for i in range(0 if valid else size):
            incoming[drawn[i, 0]] = drawn[i, 1]
        tried, taken, attempts = tried + size, taken + size * valid, attempts + 1
        if valid or attempts == _ATTEMPTS:
            done, attempts = done + 1, 0
    for edge in range(len(states)):
        states[edge] = 0
    for arc in incoming:
        if arc != no_arc:
            states[arc // (2 * kinds)] = arc % (2 * kinds) + 1
    return taken / tried if tried else 1.0
