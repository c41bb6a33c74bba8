"""Two ways to write a model's variables and node constraints for SCIP."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyscipopt as scip
from numpy.typing import NDArray
from pyscipopt import quicksum

from napari_vesselunc.graph.model import APPEARANCE, BIFURCATION, TERMINATION, Model
from napari_vesselunc.graph.states import States
from napari_vesselunc.inference.forest import matched_patterns
from napari_vesselunc.inference.map.dual import Decomposition
from napari_vesselunc.inference.map.slaves import reduced_costs

_TREE, _FORK = APPEARANCE + TERMINATION, BIFURCATION + TERMINATION


@dataclass
class Formulation:
    """`selected` (by edge) and `used` (by node) hold variables, or numbers where decided."""

    program: scip.Model
    selected: list[Any]
    used: list[Any]
    others: list[Any]
    others_of: Callable[[States, NDArray], NDArray]  # their values, from states and node degrees
    ends: NDArray

    def __post_init__(self) -> None:
        terms = self.selected + self.used
        self.variables = {k: t for k, t in enumerate(terms) if isinstance(t, scip.Variable)}
        self.decided = np.array([0.0 if k in self.variables else t for k, t in enumerate(terms)])
        self.all_variables = [*self.variables.values(), *self.others]
        self._open = np.array(list(self.variables), int)

    def values(self, solution: Any) -> list[NDArray]:
        """Of `selected` and `used`; None stands for the current LP solution."""
        values, read = self.decided.copy(), self.program.getSolVal
        values[self._open] = [read(solution, variable) for variable in self.variables.values()]
        return np.split(values.clip(0, 1), [len(self.selected)])

    def solution(self, states: States) -> Any:
        degree = np.bincount(self.ends[states > 0].ravel(), minlength=len(self.used))
        values = np.r_[np.r_[states > 0, degree > 0][self._open], self.others_of(states, degree)]
        solution = self.program.createOrigSol()
        for index in np.flatnonzero(values):
            self.program.setSolVal(solution, self.all_variables[index], 1)
        return solution


def by_patterns(program: scip.Model, model: Model, start: Decomposition) -> Formulation:
    """One binary for each pattern that the dual bound has not ruled out."""
    slack = start.best.energy - start.best.lower_bound + 1e-6
    kept = reduced_costs(model, start.multipliers) <= slack
    model = _consistent(model.keeping(kept))
    arcs, nodes = 2 * model.kinds, model.pattern_nodes
    prices = model.energies
    is_open = np.diff(model.first_pattern)[nodes] > 1
    program.addObjoffset(float(prices[~is_open].sum()))
    decided = model.patterns[~is_open].ravel()
    is_on = np.isin(np.arange(len(model.ends)), decided // arcs)
    selected: list[Any] = is_on.astype(float).tolist()
    used: list[Any] = [1.0] * model.node_count
    for node in nodes[~is_open & (model.patterns == model.no_arc).all(axis=1)]:
        used[node] = 0.0

    rows = np.flatnonzero(is_open)
    variables = [program.addVar(vtype="B", obj=price) for price in prices[rows].tolist()]
    no_arc = model.no_arc
    tables: dict[int, list] = {}
    at_arc: dict[int, tuple[list, list]] = {}
    for variable, node, pattern in zip(
        variables, nodes[rows], model.patterns[rows].tolist(), strict=True
    ):
        tables.setdefault(node, []).append(variable)
        if min(pattern) == no_arc:
            used[node] = program.addVar(vtype="B")
            program.addCons(used[node] + variable == 1)
        for position, arc in enumerate(pattern):
            if arc != no_arc:
                at_arc.setdefault(arc, ([], []))[position > 0].append(variable)
    for table in tables.values():
        program.addCons(quicksum(table) == 1)
    at_edge: dict[int, list] = {}
    for arc, (head, tail) in at_arc.items():
        if not is_on[arc // arcs]:
            program.addCons(quicksum(head) == quicksum(tail))  # both ends agree on the arc
            at_edge.setdefault(arc // arcs, []).extend(head)
    for edge, heads in at_edge.items():
        selected[edge] = program.addVar(vtype="B")
        program.addCons(quicksum(heads) == selected[edge])

    def chosen(states: States, _: NDArray) -> NDArray:
        return np.isin(rows, matched_patterns(model, states))

    return Formulation(program, selected, used, variables, chosen, model.ends)


def _consistent(model: Model) -> Model:
    """Drop, again and again, the patterns that a neighbour's table cannot go along with."""
    while True:
        possible = np.zeros((2, model.no_arc + 1), bool)
        possible[0, model.patterns[:, 0]] = possible[1, model.patterns[:, 1:]] = True
        edges = model.patterns.astype(np.int64) // (2 * model.kinds)
        sizes, nodes = np.diff(model.first_pattern), model.pattern_nodes
        allowed = np.ones_like(model.allowed)
        allowed[:, 1:] = (possible[0] & possible[1])[:-1].reshape(len(allowed), -1)
        for ends in model.ends.T:  # an edge that all of a node's patterns hold cannot be off
            here = np.append(ends, -1)[edges] == nodes[:, None]
            allowed[:, 0] &= np.bincount(edges[here], minlength=len(ends)) < sizes[ends]
        smaller = model.restricted(allowed)
        if len(smaller.costs) == len(model.costs):
            return model
        model = smaller


def by_counts(program: scip.Model, model: Model) -> Formulation:
    """The paper's model without directions.

    Branch and bound would otherwise try every way to root each tree. Rooted at a leaf, a tree
    costs one appearance and one termination, each fork costs a bifurcation and one more
    termination, and there are as many trees as used nodes less selected edges.
    """
    on, off, is_used = _settled(model)
    weights, degree = model.weights[:-1:2] - _TREE, _degrees(model, ~off)
    program.addObjoffset(float(weights[on].sum() + _TREE * is_used.sum()))

    def terms(values: NDArray, is_open: NDArray, prices: NDArray) -> list[Any]:
        rows = zip(values.tolist(), is_open.tolist(), prices.tolist(), strict=True)
        return [program.addVar(vtype="B", obj=p) if free else 1.0 * v for v, free, p in rows]

    selected = terms(on, ~(on | off), weights)
    used = terms(is_used, ~is_used & (degree > 0), np.full(len(degree), _TREE))
    for edge, side in np.argwhere(~off[:, None] & ~is_used[model.ends]).tolist():
        program.addCons(selected[edge] <= used[model.ends[edge, side]])
    hubs, forks = np.flatnonzero(degree > 2), []
    for node in hubs.tolist():
        edges = model.incident[model.first_incident[node] : model.first_incident[node + 1]]
        forks.append(program.addVar(vtype="B", obj=_FORK))
        program.addCons(quicksum(selected[e] for e in edges) - forks[-1] <= 2 * used[node])
        if not is_used[node]:
            program.addCons(forks[-1] <= used[node])
    return Formulation(program, selected, used, forks, lambda _, d: d[hubs] > 2, model.ends)


def _degrees(model: Model, edges: NDArray[np.bool_]) -> NDArray[np.int64]:
    return np.bincount(model.ends[edges].ravel(), minlength=model.node_count)


def _settled(model: Model) -> tuple[NDArray[np.bool_], ...]:
    """The edges that every optimum selects, those that none does, and the nodes that all use.

    Each rule names a change of one or two edges that would otherwise lower the energy.
    """
    weights, ends, required = model.weights[:-1:2], model.ends, ~model.allowed[:, 0]
    off = ~model.allowed[:, 1] | (~required & (weights > _TREE))  # dropping it may split a tree
    degree = _degrees(model, ~off)
    # (edges, 2): it pays to attach this end, if unused, as the other always has room.
    attaches = (~off & (weights < -_TREE))[:, None] & (degree[ends[:, ::-1]] <= 3)
    is_used = _degrees(model, required) > 0
    is_used[ends[attaches]] = True
    # A node of two candidates that hung on the other alone would rather hang on this one.
    total = np.bincount(ends[~off].ravel(), weights[~off].repeat(2), model.node_count)
    rival = np.where(degree[ends] == 2, total[ends] - weights[:, None], np.inf)
    events = np.where(is_used, _FORK * (degree > 2), _TREE)[ends[:, ::-1]]
    wins = (degree[ends] <= 2) & (_degrees(model, required)[ends] == 0)
    wins &= weights[:, None] + events < rival - 1e-9
    on = required | (attaches & wins).any(axis=1)
    is_used[ends[on]] = True
    return on, off, is_used
