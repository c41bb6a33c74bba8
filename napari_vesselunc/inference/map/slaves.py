"""The two subproblems of the dual decomposition, and the steps that make them agree.

`multipliers[0, arc]` is the part of an arc's weight that the table at its head pays, and
`multipliers[1, arc]` the part at its tail. The branching pays the rest. However that is split,
the subproblems' minima add up to a lower bound.
"""

import numpy as np
from numpy import uint32, uint64
from numpy.typing import NDArray

from napari_vesselunc.compiled import kernel, subroutine
from napari_vesselunc.graph.model import APPEARANCE, BIFURCATION, TERMINATION, Model
from napari_vesselunc.inference.map.branching import minimum_branching

_LARGEST_MESSAGE = 300.0  # fixed variables make some infinite
_BINDING = 1e5  # earned by a required edge, so that every best pattern holds it


@subroutine
def _price(patterns: NDArray, costs: NDArray, multipliers: NDArray, p: int) -> float:
    tails = multipliers[1, patterns[p, 1]] + multipliers[1, patterns[p, 2]]
    return costs[p] + multipliers[0, patterns[p, 0]] + tails


def prices_of(model: Model, multipliers: NDArray) -> NDArray[np.float64]:
    """By pattern: its cost with the shares of its arcs."""
    incoming, *outgoing = model.patterns.T
    return model.costs + multipliers[0].take(incoming) + sum(map(multipliers[1].take, outgoing))


def reduced_costs(model: Model, multipliers: NDArray) -> NDArray[np.float64]:
    """By pattern: no solution that uses it comes closer than this to the lower bound."""
    return model.above_least(prices_of(model, multipliers))


def solve_slaves(model: Model, multipliers: NDArray) -> tuple[float, NDArray, NDArray]:
    """For the paper's model: the lower bound, its subgradient, and the votes for each edge."""
    slope, rest = np.zeros(multipliers.shape), np.empty(model.no_arc)
    bound = _choose_at_nodes(model, multipliers, slope, rest)
    votes = np.empty(len(model.ends), np.int8)
    bound += _disagree(minimum_branching(model.ends, model.node_count, rest), rest, slope, votes)
    return bound, slope, votes


@kernel
def _choose_at_nodes(model: Model, multipliers: NDArray, chosen: NDArray, rest: NDArray) -> float:
    """Add up the tables' minima, mark their arcs, and leave the `rest` of each weight.

    Only counts of arcs matter, so the best pattern is among the three cheapest outgoing arcs.
    """
    ends, allowed, first, no_arc = model.ends, model.allowed, model.first_incident, len(rest)
    total = 0.0
    for node in range(len(first) - 1):
        a = b = c = no_arc
        a_price = b_price = c_price = np.inf
        for slot in range(uint64(first[node]), uint64(first[node + 1])):
            edge = uint32(model.incident[slot])
            side, bonus = ends[edge, 1] == node, _BINDING * (not allowed[edge, 0])
            arc, total = 2 * edge + side, total + bonus
            price = multipliers[1, arc] - bonus if allowed[edge, 1 + side] else np.inf
            shared = multipliers[0, arc] + multipliers[1, arc]
            rest[arc] = model.weights[arc] - shared if allowed[edge, 1 + side] else 0.0
            a, a_price, arc, price = _ordered(a, a_price, arc, price)
            b, b_price, arc, price = _ordered(b, b_price, arc, price)
            c, c_price, arc, price = _ordered(c, c_price, arc, price)
        least, best = _leaving(0.0, APPEARANCE, a, a_price, b, b_price, no_arc), no_arc
        for slot in range(uint64(first[node]), uint64(first[node + 1])):
            edge = uint32(model.incident[slot])
            side, bonus = ends[edge, 0] == node, _BINDING * (not allowed[edge, 0])
            arc = 2 * edge + side
            price = multipliers[0, arc] - bonus if allowed[edge, 1 + side] else np.inf
            one, one_price = (b, b_price) if a == arc ^ 1 else (a, a_price)
            two, two_price = (c, c_price) if (a == arc ^ 1) | (b == arc ^ 1) else (b, b_price)
            found = _leaving(price + TERMINATION, price, one, one_price, two, two_price, no_arc)
            least, best = (found, arc) if found[0] < least[0] else (least, best)
        total += least[0]
        chosen[0, best] = chosen[1, least[1]] = chosen[1, least[2]] = 1
    chosen[0, no_arc] = chosen[1, no_arc] = 0
    return total


@subroutine
def _ordered(a: int, a_price: float, b: int, b_price: float) -> tuple[int, float, int, float]:
    return (b, b_price, a, a_price) if b_price < a_price else (a, a_price, b, b_price)


@subroutine
def _leaving(
    alone: float, going_on: float, a: int, a_price: float, b: int, b_price: float, no_arc: int
) -> tuple[float, int, int]:
    """The least price with no outgoing arc, with `a`, or with both; and those arcs."""
    fork = b_price + BIFURCATION
    price, b = (going_on + a_price + fork, b) if fork < 0 else (going_on + a_price, no_arc)
    return (price, a, b) if price < alone else (alone, no_arc, no_arc)


@kernel
def _disagree(incoming: NDArray, rest: NDArray, slope: NDArray, votes: NDArray) -> float:
    """Take the branching's arcs from those that the tables chose. Returns its weight."""
    total = 0.0
    for edge in range(len(votes)):
        votes[edge] = slope[0, 2 * edge] + slope[0, 2 * edge + 1]
        votes[edge] += slope[1, 2 * edge] + slope[1, 2 * edge + 1]
    for arc in incoming:
        if arc >= 0:
            total += rest[arc]
            slope[0, arc] -= 1
            slope[1, arc] -= 1
            votes[arc >> 1] += 3
    return total


@kernel
def adaptive_step(multipliers: NDArray, slope: NDArray, strides: NDArray) -> None:
    """Move flat `multipliers` in place, each by a stride of its own, as in Rprop.

    A stride grows while its slope keeps its sign, and shrinks when that turns. One length for all
    would suit neither the small disputes about events nor the large ones about a node's degree.
    """
    for i in range(len(slope)):
        change = 1.45 if slope[i] * strides[i] > 0 else -0.27
        stride = strides[i] * change if strides[i] else 0.2 * slope[i]
        strides[i] = stride if slope[i] else strides[i]
        multipliers[i] += stride if slope[i] else 0.0


def pass_messages(
    model: Model, multipliers: NDArray, nodes: NDArray, passes: int
) -> tuple[float, NDArray]:
    """Coordinate ascent among the tables alone, which must hold all the weight. In place.

    Sweeping `nodes` to and fro, each table hands its min-marginals to the neighbours still to
    come. Returns the lower bound and, by edge, an estimate of what selecting it costs.
    """
    least, prices = np.empty(len(model.weights)), np.empty(len(model.costs))
    dearness = np.zeros(len(model.ends))
    _pass_messages(model, multipliers, nodes, np.argsort(nodes), passes, least, prices, dearness)
    minima = np.minimum.reduceat(prices_of(model, multipliers), model.first_pattern[:-1])
    return float(minima.sum()), dearness


@kernel
def _pass_messages(
    model: Model,
    multipliers: NDArray,
    nodes: NDArray,
    rank: NDArray,
    passes: int,
    least: NDArray,
    prices: NDArray,
    dearness: NDArray,
) -> None:
    patterns, costs, first, ends = model.patterns, model.costs, model.first_pattern, model.ends
    kinds, arcs = model.kinds, 2 * model.kinds
    for sweep in range(2 * passes):
        sign = 1 - 2 * (sweep & 1)
        for i in range(len(nodes)):
            node = nodes[-1 - i if sweep & 1 else i]
            low, high = model.first_incident[node], model.first_incident[node + 1]
            ahead = 0
            for slot in range(low, high):
                edge = model.incident[slot]
                ahead += sign * (rank[ends[edge, 0] + ends[edge, 1] - node] - rank[node]) > 0
                for k in range(arcs):
                    least[edge * arcs + k] = np.inf
            if not ahead:
                continue
            lowest, best = np.inf, 0
            for p in range(first[node], first[node + 1]):
                prices[p] = price = _price(patterns, costs, multipliers, p)
                least[patterns[p, 0]] = min(least[patterns[p, 0]], price)
                least[patterns[p, 1]] = min(least[patterns[p, 1]], price)
                least[patterns[p, 2]] = min(least[patterns[p, 2]], price)
                if price < lowest:
                    lowest, best = price, p
            for slot in range(low, high):
                edge = model.incident[slot]
                if sign * (rank[ends[edge, 0] + ends[edge, 1] - node] - rank[node]) < 0:
                    continue
                off = lowest
                if _holds(patterns, best, edge, kinds):
                    off = lowest + _LARGEST_MESSAGE
                    for p in range(first[node], first[node + 1]):
                        if prices[p] < off and not _holds(patterns, p, edge, kinds):
                            off = prices[p]
                dearness[edge] = np.inf
                for k in range(arcs):
                    arc = edge * arcs + k
                    margin = min(least[arc], lowest + _LARGEST_MESSAGE) - off
                    dearness[edge] = min(dearness[edge], margin)
                    here = int((k < kinds) == (ends[edge, 0] == node))
                    multipliers[here, arc] -= margin / ahead
                    multipliers[1 - here, arc] += margin / ahead


@subroutine
def _holds(patterns: NDArray, p: int, edge: int, kinds: int) -> bool:
    a, b, c = patterns[p, 0] >> kinds, patterns[p, 1] >> kinds, patterns[p, 2] >> kinds
    return (a == edge) | (b == edge) | (c == edge)
