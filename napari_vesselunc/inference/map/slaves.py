"""The two subproblems of the dual decomposition, and the steps that make them agree.

`multipliers[0, arc]` is the part of an arc's weight that the table at its head pays, and
`multipliers[1, arc]` the part at its tail. The branching pays the rest. However that is split,
the subproblems' minima add up to a lower bound.
"""

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.compiled import inlined, kernel
from napari_vesselunc.graph.model import Model
from napari_vesselunc.inference.map.branching import minimum_branching

_LARGEST_MESSAGE = 300.0  # fixed variables make some infinite


@inlined
def _price(patterns: NDArray, costs: NDArray, multipliers: NDArray, p: int) -> float:
    tails = multipliers[1, patterns[p, 1]] + multipliers[1, patterns[p, 2]]
    return costs[p] + multipliers[0, patterns[p, 0]] + tails


@kernel
def reduced_costs(model: Model, multipliers: NDArray) -> NDArray[np.float64]:
    """By pattern: no solution that uses it comes closer than this to the lower bound."""
    first, prices = model.first_pattern, np.empty(len(model.costs))
    for node in range(len(first) - 1):
        least = np.inf
        for p in range(first[node], first[node + 1]):
            prices[p] = _price(model.patterns, model.costs, multipliers, p)
            least = min(least, prices[p])
        for p in range(first[node], first[node + 1]):
            prices[p] -= least
    return prices


@kernel
def solve_slaves(model: Model, multipliers: NDArray) -> tuple[float, NDArray, NDArray]:
    """The lower bound, its subgradient, and how many of the three choosers want each edge."""
    patterns, costs, first = model.patterns, model.costs, model.first_pattern
    kinds, count, no_arc = model.kinds, len(first) - 1, len(model.weights) - 1
    bound, slope = 0.0, np.zeros(multipliers.shape)
    wanted = np.zeros(len(model.weights), np.int8)
    for node in range(count):
        least, best = np.inf, 0
        for p in range(first[node], first[node + 1]):
            price = _price(patterns, costs, multipliers, p)
            if price < least:
                least, best = price, p
        bound += least
        for k in range(3):
            slope[min(k, 1), patterns[best, k]] += 1
            wanted[patterns[best, k]] += 1
    rest, cheapest = np.zeros(2 * len(model.ends)), np.zeros(2 * len(model.ends), np.int64)
    for way in range(len(rest)):
        for kind in range(kinds):
            arc = way * kinds + kind
            weight = model.weights[arc] - multipliers[0, arc] - multipliers[1, arc]
            if weight < rest[way] and model.allowed[way >> 1, 1 + (way & 1) * kinds + kind]:
                rest[way], cheapest[way] = weight, arc
    for way in minimum_branching(model.ends, count, rest):
        if way >= 0:
            bound += rest[way]
            slope[0, cheapest[way]] -= 1
            slope[1, cheapest[way]] -= 1
            wanted[cheapest[way]] += 3
    slope[0, no_arc] = slope[1, no_arc] = 0
    votes = np.zeros(len(model.ends), np.int8)
    for edge in range(len(votes)):
        for k in range(2 * kinds):
            votes[edge] += wanted[edge * 2 * kinds + k]
    return bound, slope, votes


@kernel
def pass_messages(model: Model, multipliers: NDArray, nodes: NDArray, passes: int) -> NDArray:
    """Coordinate ascent among the tables alone, sweeping `nodes` to and fro. In place.

    Each table hands its min-marginals to the neighbours still to come. Returns, by edge, an
    estimate of what selecting it costs.
    """
    patterns, costs, first, ends = model.patterns, model.costs, model.first_pattern, model.ends
    kinds, arcs = model.kinds, 2 * model.kinds
    rank = np.empty(len(nodes), np.int64)
    for position, node in enumerate(nodes):
        rank[node] = position
    least, prices = np.empty(len(model.weights)), np.empty(len(costs))
    off, dearness = np.empty(len(ends)), np.zeros(len(ends))
    for sweep in range(2 * passes):
        sign = 1 - 2 * (sweep & 1)
        for node in nodes[::sign]:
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
                off[edge] = lowest
                if _holds(patterns, best, edge * arcs, arcs):
                    off[edge] = lowest + _LARGEST_MESSAGE
                    for p in range(first[node], first[node + 1]):
                        if prices[p] < off[edge] and not _holds(patterns, p, edge * arcs, arcs):
                            off[edge] = prices[p]
                dearness[edge] = np.inf
                for k in range(arcs):
                    arc = edge * arcs + k
                    margin = min(least[arc], lowest + _LARGEST_MESSAGE) - off[edge]
                    dearness[edge] = min(dearness[edge], margin)
                    here = int((k < kinds) == (ends[edge, 0] == node))
                    multipliers[here, arc] -= margin / ahead
                    multipliers[1 - here, arc] += margin / ahead
    return dearness


@inlined
def _holds(patterns: NDArray, p: int, low: int, arcs: int) -> bool:
    high = low + arcs
    return (
        low <= patterns[p, 0] < high or low <= patterns[p, 1] < high or low <= patterns[p, 2] < high
    )
