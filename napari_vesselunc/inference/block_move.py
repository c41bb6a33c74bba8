"""Resample a plan's blocks from their exact conditional distributions.

Elimination ignores the rule against cycles, so a draw that closes one is made again. A block
that runs out of attempts keeps its old states.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint32
from numpy.typing import NDArray

from napari_vesselunc.compiled import kernel
from napari_vesselunc.graph.model import Model
from napari_vesselunc.graph.states import States
from napari_vesselunc.inference.block_plan import Plan

_ATTEMPTS = 12


class Luck(NamedTuple):
    """How draws fell, against their known chances. Taking that from a count leaves less noise.

    With no redraws, what is left is the sum of the conditional probabilities (Rao-Blackwell).
    """

    excess: NDArray[np.float64]  # by arc: the times it was drawn, less the times expected
    redraws: NDArray[np.float64]  # by node

    @classmethod
    def none(cls, model: Model) -> Luck:
        return cls(np.zeros(len(model.weights)), np.zeros(model.node_count))

    def by_state(self, model: Model, moves: int) -> NDArray[np.float64]:
        """Give the (edges, states) counts that so many moves owe to luck. Its mean is zero."""
        kept = moves / (moves + self.redraws[model.ends[:, ::-1].repeat(model.kinds, axis=1)])
        on = kept * self.excess[:-1].reshape(kept.shape)
        return np.column_stack([-on.sum(axis=1), on])


def move_blocks(
    model: Model, odds: NDArray, plan: Plan, states: States, rng: np.random.Generator, luck: Luck
) -> None:
    """Draw new `states` in place, and add to `luck`."""
    values, scales = _evaluated(model, odds, plan, states, False)
    slopes, work = np.zeros(len(values)), np.zeros((5, len(scales) + model.node_count), uint32)
    _draw(model, plan, values, states, rng, False, luck, slopes, work)
    _expect(model.patterns, plan, values, scales, slopes, luck.excess)


def best_blocks(model: Model, odds: NDArray, plan: Plan, states: States) -> None:
    """Give each block its most probable `states` in place, even if they hold a cycle."""
    values, scales = _evaluated(model, odds, plan, states, True)
    slopes, work = np.zeros(len(values)), np.zeros((5, len(scales) + model.node_count), uint32)
    _draw(
        model, plan, values, states, np.random.default_rng(0), True, Luck.none(model), slopes, work
    )


def _evaluated(
    model: Model, odds: NDArray, plan: Plan, states: States, greedy: bool
) -> tuple[NDArray, NDArray]:
    """All the plan's values, given the edges that rest, and the factor that scaled each table."""
    values, scales = np.zeros(plan.first_row[-1]), np.ones(len(plan.first_row))
    worth, needed = np.zeros(len(model.weights), np.int8), np.zeros(model.node_count, np.int8)
    _evaluate(model, odds, plan, states, greedy, worth, needed, values, scales)
    return values, scales


@kernel
def _evaluate(
    model: Model,
    odds: NDArray,
    plan: Plan,
    states: States,
    greedy: bool,
    worth: NDArray,
    needed: NDArray,
    values: NDArray,
    scales: NDArray,
) -> None:
    """Unsigned indices and flat loops matter here: this is much of the cost of sampling."""
    moving, owner, factors, first_factor, first_row, _ = plan
    patterns, arcs = model.patterns, 2 * model.kinds
    for edge in range(len(states)):
        state = states[edge]
        moves = moving[edge, state]
        stays_on = (state > 0) & (not (moves & moving[edge, 0]))
        for k in range(arcs):
            possible = (moves & moving[edge, k + 1]) | (k + 1 == state)
            worth[edge * arcs + k] = possible * (stays_on + 4) - 4
        needed[model.ends[edge, 0]] += stays_on
        needed[model.ends[edge, 1]] += stays_on
    for p in range(len(odds)):
        held = worth[patterns[p, 0]] + worth[patterns[p, 1]] + worth[patterns[p, 2]]
        values[p] = odds[p] * (held == needed[owner[p]])
    values[len(odds)] = 1
    for table in range(len(first_row) - 1):
        low, high, total = first_row[table], first_row[table + 1], 0.0
        for f in range(first_factor[low], first_factor[high]):
            product, at = values[factors[f, 0]] * values[factors[f, 1]], factors[f, 2]
            values[at] = max(values[at], product) if greedy else values[at] + product
            total += product
        if total < 1e-30 or total > 1e30:
            scales[table] = 1 / total
            for row in range(low, high):
                values[row] /= total


@kernel
def _draw(
    model: Model,
    plan: Plan,
    values: NDArray,
    states: States,
    rng: np.random.Generator,
    greedy: bool,
    luck: Luck,
    slopes: NDArray,
    work: NDArray,
) -> None:
    """Choose from each block's last table down to its patterns. Starts `slopes` for `_expect`."""
    _, owner, factors, first_factor, _, blocks = plan
    one, kinds, ends, no_arc = len(owner), model.kinds, model.ends, len(model.weights) - 1
    incoming, queue, drawn, before, walked = work[0], work[1], work[2], work[3], work[4]
    for node in range(len(luck.redraws)):
        incoming[node] = no_arc
    for edge in range(len(states)):
        if states[edge]:
            incoming[ends[edge, 1 * (states[edge] <= kinds)]] = 2 * kinds * edge + states[edge] - 1
        states[edge] = 0
    done = attempts = walk = 0
    while done < len(blocks):
        slopes[blocks[done]] += 1 / values[blocks[done]]
        queue[0], head, tail, size = blocks[done], 0, 1, 0
        while head < tail:  # breadth first, so that the memory of several rows loads at once
            f, stop = first_factor[queue[head]], first_factor[queue[head] + 1]
            head += 1
            if stop - f > 1:
                total = largest = 0.0
                for g in range(f, stop):
                    product = values[factors[g, 0]] * values[factors[g, 1]]
                    total += product
                    if greedy and product > largest:
                        largest, f = product, g
                goal, total = total * (1 - rng.random()), 0.0
                for g in range(stop if greedy else f, stop):
                    total += values[factors[g, 0]] * values[factors[g, 1]]
                    f = uint32(f + (total < goal))
            if factors[f, 0] < one:
                node = owner[factors[f, 0]]
                drawn[size], before[size] = node, incoming[node]
                incoming[node] = model.patterns[factors[f, 0], 0]
                luck.excess[incoming[node]] += 1
                luck.redraws[node] += attempts > 0
                size += 1
            else:
                queue[tail], queue[tail + 1] = factors[f, 0], factors[f, 1]
                tail += 1 + (factors[f, 1] != one)
        start, valid = walk, True
        for i in range(0 if greedy else size):
            node = drawn[i]
            if valid and incoming[node] != before[i]:
                walk += 1
                while walked[node] <= start and incoming[node] != no_arc:
                    walked[node], way = walk, incoming[node] >> (kinds - 1)  # kinds is 1 or 2
                    node = uint32(ends[way >> 1, way & 1])  # type: ignore[assignment]
                valid = walked[node] != walk
        for i in range(0 if valid else size):
            incoming[drawn[i]] = before[i]
        attempts += 1
        if valid or attempts == _ATTEMPTS:
            done, attempts = done + 1, 0
    for node in range(len(luck.redraws)):
        if incoming[node] != no_arc:
            states[incoming[node] >> kinds] = (incoming[node] & (2 * kinds - 1)) + 1


@kernel
def _expect(
    patterns: NDArray,
    plan: Plan,
    values: NDArray,
    scales: NDArray,
    slopes: NDArray,
    excess: NDArray,
) -> None:
    """Take from `excess` how often the draws should have given each arc.

    A value's chance is itself times the slope of the log of its block's total, found backwards.
    """
    _, owner, factors, first_factor, first_row, _ = plan
    for table in range(len(first_row) - 2, -1, -1):
        low, high = first_factor[first_row[table]], first_factor[first_row[table + 1]]
        scale = scales[table]
        if factors[low, 1] == len(owner):  # times the constant, whose slope nobody needs
            for f in range(low, high):
                slopes[factors[f, 0]] = slopes[factors[f, 2]] * scale
        else:
            for f in range(low, high):
                a, b, slope = factors[f, 0], factors[f, 1], slopes[factors[f, 2]] * scale
                slopes[a] += slope * values[b]
                slopes[b] += slope * values[a]
    for p in range(len(owner)):
        excess[patterns[p, 0]] -= slopes[p] * values[p]
