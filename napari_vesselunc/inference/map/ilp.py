"""The integer program, in SCIP, with cycle constraints added only when they are broken."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pyscipopt as scip
from numpy.typing import NDArray
from pyscipopt import SCIP_PARAMSETTING, SCIP_RESULT

from napari_vesselunc.graph.model import Model
from napari_vesselunc.graph.results import Reconstruction
from napari_vesselunc.inference.forest import energy
from napari_vesselunc.inference.map.cuts import crowded_sets, edges_within
from napari_vesselunc.inference.map.dual import Decomposition, rounded
from napari_vesselunc.inference.map.formulations import Formulation, by_counts, by_patterns

Cuts = dict[tuple[int, ...], None]
"""Node sets whose cycle constraint was once needed, in order. They hold whatever the weights."""

MAX_NODES, MAX_TERMS = 2000, 3_000_000
"""Of branch and bound, and in cycle constraints. Limits on work keep results reproducible."""


def solve_ilp(
    model: Model, start: Decomposition, gap: float, cuts: Cuts, stop: Callable[[], bool]
) -> Reconstruction:
    """Improve on `start` until `gap` is proven. New cycle constraints are added to `cuts`."""
    if stop():
        return start.best
    program = _Program()
    program.stop = stop
    program.hideOutput()
    for switch_off in (program.setPresolve, program.setHeuristics, program.setSeparating):
        switch_off(SCIP_PARAMSETTING.OFF)
    program.setParams(
        {
            "limits/absgap": gap * max(1.0, -start.best.energy, start.best.lower_bound),
            "limits/totalnodes": MAX_NODES,
            "separating/zerohalf/freq": 0,  # odd rings of half-selected edges
            "separating/zerohalf/maxroundsroot": -1,
            "separating/maxstallroundsroot": -1,  # small gaps add up, and branching multiplies them
            "branching/pscost/priority": 10**5,  # strong branching costs more than it saves
            "conflict/enable": False,
            # These would draw conclusions without seeing the lazy rows.
            "misc/usesymmetry": 0,
            "misc/allowstrongdualreds": False,
            "misc/allowweakdualreds": False,
            "misc/catchctrlc": False,
        }
    )
    formulation = (
        by_counts(program, model) if model.is_undirected else by_patterns(program, model, start)
    )
    cycles = _Cycles(model, formulation, cuts, start.best, stop)
    program.includeConshdlr(
        cycles,
        "cycles",
        "",
        sepapriority=10,
        enfopriority=-10,
        chckpriority=-(10**7),
        sepafreq=1,
        needscons=False,
    )
    program.addSol(formulation.solution(start.best.states))
    program.optimizeNogil()
    bound = max(start.best.lower_bound, min(program.getDualbound(), cycles.best.energy))
    if program.getNSols():
        cycles.round(program.getBestSol())
    program.free()
    return replace(cycles.best, lower_bound=min(bound, cycles.best.energy))


class _Program(scip.Model):
    """Takes long to build, so it asks `stop`, which may wait while a person does."""

    stop: Callable[[], bool]

    def addVar(self, *args: Any, **options: Any) -> Any:
        self.stop()
        return super().addVar(*args, **options)

    def addCons(self, *args: Any, **options: Any) -> Any:
        self.stop()
        return super().addCons(*args, **options)


class _Cycles(scip.Conshdlr):
    def __init__(
        self,
        problem: Model,
        formulation: Formulation,
        cuts: Cuts,
        best: Reconstruction,
        stop: Callable[[], bool],
    ) -> None:
        self.problem, self.formulation, self.cuts = problem, formulation, cuts
        self.best, self.stop, self._terms = best, stop, 0
        self.transformed: dict[int, scip.Variable] = {}

    def add_row(self, nodes: NDArray) -> None:
        """The first node is the one left out on the right side."""
        self.stop()
        edges, counted = edges_within(self.problem, nodes), len(self.problem.ends) + nodes[1:]
        decided = self.formulation.decided
        row = self.model.createEmptyRowUnspec(
            lhs=None,
            rhs=decided[counted].sum() - decided[edges].sum(),
            local=False,
            removable=True,
        )
        self.model.cacheRowExtensions(row)
        for terms, sign in (edges, 1), (counted, -1):
            for term in terms.tolist():
                if (variable := self.transformed.get(term)) is not None:
                    self.model.addVarToRow(row, variable, sign)
        self.model.flushRowExtensions(row)
        self.model.addCut(row, forcecut=True)
        self.model.addPoolCut(row)
        self.model.releaseRow(row)

    def consinitlp(self, *_: Any) -> dict:
        variables = self.formulation.variables.items()
        self.transformed = {k: self.model.getTransformedVar(each) for k, each in variables}
        for nodes in list(self.cuts):
            self.add_row(np.array(nodes))
        return {}

    def _broken(self, solution: Any) -> list[NDArray]:
        self.stop()
        return crowded_sets(self.problem, *self.formulation.values(solution))

    def round(self, solution: Any) -> bool:
        order = np.argsort(-self.formulation.values(solution)[0], kind="stable")
        states = rounded(self.problem, order, self.best.states)
        found = energy(self.problem, states)
        if improved := found < self.best.energy - 1e-9:
            self.best = replace(self.best, states=states, energy=found)
        return improved

    def _separate(self, otherwise: Any) -> dict:
        if self.stop() or self._terms > MAX_TERMS:
            self.model.interruptSolve()
        broken = self._broken(None)
        for nodes in broken:
            self.cuts[tuple(nodes.tolist())] = None
            self._terms += 2 * len(nodes)
            self.add_row(nodes)
        return {"result": SCIP_RESULT.SEPARATED if broken else otherwise}

    def conssepalp(self, *_: Any) -> dict:
        if self.round(None):
            self.model.trySol(self.formulation.solution(self.best.states), printreason=False)
        return self._separate(SCIP_RESULT.DIDNOTFIND)

    def consenfolp(self, *_: Any) -> dict:
        return self._separate(SCIP_RESULT.FEASIBLE)

    def consenfops(self, *_: Any) -> dict:
        return self.conscheck(None, None)

    def conscheck(self, _constraints: Any, solution: Any, *_: Any) -> dict:
        broken = self._broken(solution)
        return {"result": SCIP_RESULT.INFEASIBLE if broken else SCIP_RESULT.FEASIBLE}

    def conslock(self, *_: Any) -> None:
        """Locks only serve dual reductions, which are off."""
