"""Candidate graphs in, and `graph.json` out, as networkx node-link JSON."""

from importlib.metadata import version
from typing import Annotated, Any

import numpy as np
from pydantic import AliasChoices, Field, PositiveInt

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.candidates import KINDS, Candidates, clipped
from napari_vesselunc.graph.edits import FREE, Edit, decide
from napari_vesselunc.graph.polylines import Polylines
from napari_vesselunc.io.records import Record, checked
from napari_vesselunc.review.review import Review

MAX_EDGES = 200_000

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
    nodes: list[_Node] = Field(max_length=2 * MAX_EDGES)
    edges: list[_Edge] = Field(
        max_length=MAX_EDGES, validation_alias=AliasChoices("edges", "links")
    )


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


def node_link(candidates: Candidates, backward: Any = False) -> dict[str, Any]:
    """The candidates alone. Edges for which `backward` is true are turned round."""
    turned = np.broadcast_to(backward, len(candidates)).tolist()
    names = [candidates.node_id(node) for node in range(len(candidates.positions))]
    rows = zip(
        candidates.ends.tolist(),
        candidates.paths,
        candidates.probability.tolist(),
        turned,
        strict=True,
    )
    pairs = np.sort(candidates.ends, axis=1)
    return {
        "directed": True,
        "multigraph": len(np.unique(pairs, axis=0)) < len(pairs),
        "graph": {"shape": list(candidates.shape)},
        "nodes": [
            {"id": name, "row": row, "col": col}
            for name, (row, col) in zip(names, candidates.positions.tolist(), strict=True)
        ],
        "edges": [
            {
                "source": names[ends[turn]],
                "target": names[ends[not turn]],
                "path": path[:: -1 if turn else 1].tolist(),
                "probability": probability,
            }
            for ends, path, probability, turn in rows
        ],
    }


def streamed(graph: dict[str, Any]) -> dict[str, Any]:
    """For `to_json`, which lets other threads run only while it is inside a generator."""
    return graph | {"edges": (edge for edge in graph["edges"])}


def provenance(review: Review) -> dict[str, Any]:
    """What every output records about how it was made."""
    settings = review.settings
    return {
        "version": version("napari-vesselunc"),
        "model": "retina" if review.candidates.anatomy else "paper",
        "costs": settings.costs.name if settings.costs else "default",
        "vessels": "given" if settings.vessels or review.origin.is_graph else "network",
        "sampler": settings.sampler,
        "requested_samples": settings.samples,
        "requested_gap": settings.gap,
        "seed": settings.seed,
        "micrometres_per_pixel": review.micrometres,
        "edits": review.edit_count,
    }


def result_graph(review: Review) -> dict[str, Any]:
    candidates, best, marginals = review.candidates, review.reconstruction, review.marginals
    backward, anatomy = best.states > candidates.kinds, candidates.anatomy
    data = node_link(candidates, backward)
    data["graph"] |= provenance(review) | {
        "energy": best.energy,
        "lower_bound": best.lower_bound,
        "samples": marginals.count if marginals else 0,
        "converged": bool(marginals and marginals.converged),
        "seconds": {stage: round(seconds, 4) for stage, seconds in review.seconds.items()},
    }
    fixed = review.draft.values[:, 0]
    columns = {
        "fixed": np.where(fixed == FREE, np.array(None), fixed == 1),
        "selected": best.selected,
    }
    if marginals:
        forward = np.where(backward, marginals.present - marginals.forward, marginals.forward)
        columns |= {
            "marginal": marginals.present.round(6),
            "marginal_forward": forward.clip(0).round(6),
        }
        data["graph"] |= {"standard_error": marginals.standard_error, "r_hat": marginals.r_hat}
        data["graph"] |= {"sample_gap": marginals.gap} if marginals.gap else {}
    if anatomy:
        artery = candidates.artery_chance(marginals.probabilities if marginals else None)
        vein = np.where(best.selected, best.states % 2 == 0, artery < 0.5)
        columns["kind"] = np.array(KINDS)[vein.astype(int)]
        columns |= {"marginal_artery": artery.round(6)} if marginals else {}
        columns["role"] = np.where(candidates.is_link, "link", "segment")
        columns["width"] = anatomy.edges["width"].round(2)
        data["graph"] |= {"disc": anatomy.disc and list(anatomy.disc)}
        data["graph"] |= {"fovea": anatomy.fovea and list(anatomy.fovea)}
    for name, values in columns.items():
        for edge, value in zip(data["edges"], values.tolist(), strict=True):
            edge[name] = value
    return data
