"""Read a candidate graph from networkx's node-link JSON."""

from typing import Annotated, Any

import numpy as np
from pydantic import AliasChoices, Field, PositiveInt

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.candidates import Candidates, clipped
from napari_vesselunc.graph.edits import Edit, decide
from napari_vesselunc.graph.polylines import Polylines
from napari_vesselunc.io.records import Record, checked

MAX_EDGES = 50_000

NodeId = int | str | float | tuple[int | str | float, ...]
Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]


class _Node(Record):
    id: NodeId
    row: Coordinate
    col: Coordinate


class _Edge(Record):
    source: NodeId
    target: NodeId
    probability: Annotated[float, Field(ge=0, le=1)]
    path: list[tuple[Coordinate, Coordinate]] | None = None
    fixed: bool | None = None


class _Header(Record):
    shape: tuple[PositiveInt, PositiveInt]


class _Graph(Record):
    graph: _Header
    nodes: list[_Node]
    edges: list[_Edge] = Field(validation_alias=AliasChoices("edges", "links"))


def require_edge_limit(data: Any) -> None:
    """Refuse a parsed graph that is too large, before any work is spent on it."""
    for key, most in ("edges", MAX_EDGES), ("links", MAX_EDGES), ("nodes", 2 * MAX_EDGES):
        if isinstance(data, dict) and isinstance(data.get(key), list) and len(data[key]) > most:
            raise InputError(f"the graph has more than {most:,} {key}")


def from_node_link(
    data: Any, what: str = "a candidate graph"
) -> tuple[Candidates, tuple[Edit, ...]]:
    """The candidates, and an edit for each `fixed` value."""
    graph = checked(_Graph, data, what)
    rows = {node.id: row for row, node in enumerate(graph.nodes)}
    if len(rows) < len(graph.nodes):
        twice = next(node.id for row, node in enumerate(graph.nodes) if rows[node.id] != row)
        raise InputError(f"two nodes have the id {twice!r}")
    places = [(node.row, node.col) for node in graph.nodes]
    ends, paths = [], []
    for edge in graph.edges:
        name = f"edge ({edge.source!r}, {edge.target!r})"
        if edge.source not in rows or edge.target not in rows:
            raise InputError(f"{name} ends at a node that is not listed")
        if edge.source == edge.target:
            raise InputError(f"{name} joins a node to itself")
        ends.append([rows[edge.source], rows[edge.target]])
        tips = [places[end] for end in ends[-1]]
        path = edge.path if edge.path and len(edge.path) > 1 else tips
        # networkx may write an undirected edge with its ends swapped.
        along = sum((path[-1][k] - path[0][k]) * (tips[1][k] - tips[0][k]) for k in (0, 1))
        paths.append(np.array(path[::-1] if along < 0 else path))
    candidates = Candidates(
        graph.graph.shape,
        np.array(places).reshape(-1, 2),
        np.array(ends, np.int64).reshape(-1, 2),
        Polylines.of(paths),
        clipped(np.array([edge.probability for edge in graph.edges])),
        ids=tuple(rows),
    )
    fixed = {k: edge.fixed for k, edge in enumerate(graph.edges) if edge.fixed is not None}
    groups = [[k] for k in fixed if fixed[k]] + [[k for k in fixed if not fixed[k]]]
    edits = (decide("fixed in the file", g, present=fixed[g[0]]) for g in groups if g)
    return candidates, tuple(edits)
