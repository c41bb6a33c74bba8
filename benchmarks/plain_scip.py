"""The baseline: the paper's ILP as one would first write it."""

import networkx as nx
import pyscipopt as scip
from pyscipopt import SCIP_RESULT, quicksum

from napari_vesselunc.graph.model import APPEARANCE, BIFURCATION, TERMINATION


class LazyCycles(scip.Conshdlr):
    def __init__(self, arcs):
        self.arcs = arcs

    def cycles(self, solution):
        on = [arc for arc, x in self.arcs.items() if self.model.getSolVal(solution, x) > 0.5]
        graph = nx.DiGraph(on)
        pieces = [piece for piece in nx.strongly_connected_components(graph) if len(piece) > 1]
        return [list(graph.subgraph(piece).edges) for piece in pieces]

    def conscheck(self, _constraints, solution, *_):
        return {"result": SCIP_RESULT.INFEASIBLE if self.cycles(solution) else SCIP_RESULT.FEASIBLE}

    def consenfolp(self, *_):
        cycles = self.cycles(None)
        for cycle in cycles:
            self.model.addCons(quicksum(self.arcs[arc] for arc in cycle) <= len(cycle) - 1)
        return {"result": SCIP_RESULT.CONSADDED if cycles else SCIP_RESULT.FEASIBLE}

    def conslock(self, _constraint, kind, positive, negative):
        for x in self.arcs.values():
            self.model.addVarLocksType(x, kind, negative, positive)


def plain_program(model, gap):
    program, arcs = scip.Model(), {}
    program.hideOutput()
    program.setParams({"limits/gap": gap, "limits/time": 60, "misc/usesymmetry": 0})
    program.setParams(
        {"constraints/components/maxprerounds": 0, "constraints/components/propfreq": -1}
    )
    for (a, b), (forward, backward) in zip(
        model.ends.tolist(), model.weights[:-1].reshape(-1, 2), strict=True
    ):
        arcs[a, b], arcs[b, a] = (program.addVar(vtype="B", obj=w) for w in (forward, backward))
        program.addCons(arcs[a, b] + arcs[b, a] <= 1)
    for node, neighbours in nx.Graph(list(arcs)).adjacency():
        entering = quicksum(arcs[other, node] for other in neighbours)
        leaving = quicksum(arcs[node, other] for other in neighbours)
        appears, ends, forks = (
            program.addVar(vtype="B", obj=c) for c in (APPEARANCE, TERMINATION, BIFURCATION)
        )
        program.addCons(entering <= 1)
        program.addCons(leaving <= 2 * (entering + appears))
        program.addCons(entering <= leaving + ends)
        program.addCons(leaving <= 1 + forks)
    program.includeConshdlr(
        LazyCycles(arcs), "cycles", "", enfopriority=-1, chckpriority=-(10**7), needscons=False
    )
    return program
