"""`graph.json`: every candidate with what is known of it, as networkx's node-link JSON."""

from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.calibres import edge_widths
from napari_vesselunc.graph.candidates import KINDS, Candidates
from napari_vesselunc.graph.edits import FREE, PRESENT
from napari_vesselunc.io.files import legible
from napari_vesselunc.review.snapshot import Snapshot


def _node_link(candidates: Candidates, backward: NDArray) -> dict[str, Any]:
    """The candidates alone. Edges for which `backward` is true are turned round."""
    names = [candidates.node_id(node) for node in range(len(candidates.positions))]
    rows = zip(
        candidates.ends.tolist(),
        candidates.paths,
        candidates.probability.tolist(),
        backward.tolist(),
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
                "path": list(zip(*path[:: -1 if turn else 1].T.tolist(), strict=True)),
                "probability": probability,
            }
            for ends, path, probability, turn in rows
        ],
    }


def provenance(snapshot: Snapshot) -> dict[str, Any]:
    """What every output records about how it was made."""
    settings, document = snapshot.settings, snapshot.document
    return {
        "version": version("napari-vesselunc"),
        "model": "retina" if snapshot.candidates.anatomy else "paper",
        "costs": legible(document.provenance.costs),
        "vessels": document.provenance.vessels,
        "sampler": settings.sampler,
        "requested_samples": settings.samples,
        "requested_gap": settings.gap,
        "seed": settings.seed,
        "micrometres_per_pixel": document.micrometres,
        "edits": document.draft.edit_count,
        "weights": document.provenance.weights,
    }


def result_graph(snapshot: Snapshot) -> dict[str, Any]:
    candidates, best, marginals = snapshot.candidates, snapshot.reconstruction, snapshot.marginals
    backward, anatomy = best.backward, candidates.anatomy
    data = _node_link(candidates, backward)
    data["graph"] |= provenance(snapshot) | {
        "energy": best.energy,
        "lower_bound": best.lower_bound,
        "samples": marginals.count if marginals else 0,
        "converged": bool(marginals and marginals.converged),
        "seconds": {stage: round(seconds, 4) for stage, seconds in snapshot.seconds.items()},
    }
    fixed = snapshot.draft.values[:, PRESENT]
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
        artery = candidates.artery_chance(marginals)
        vein = np.where(best.selected, best.vein, artery < 0.5)
        columns["kind"] = np.array(KINDS)[vein.astype(int)]
        columns |= {"marginal_artery": artery.round(6)} if marginals else {}
        columns["role"] = np.where(candidates.is_link, "link", "segment")
        columns["width"] = edge_widths(candidates).round(2)
        data["graph"] |= {"disc": anatomy.disc and list(anatomy.disc)}
        data["graph"] |= {"fovea": anatomy.fovea and list(anatomy.fovea)}
        for name, sure in zip(("disc", "fovea"), anatomy.confidence or (None, None), strict=True):
            data["graph"][f"{name}_confidence"] = sure
    for name, values in columns.items():
        for edge, value in zip(data["edges"], values.tolist(), strict=True):
            edge[name] = value
    if anatomy:
        widths = candidates.profile[:, 0]
        by_edge = replace(
            candidates.paths, points=np.where(np.isnan(widths), np.array(None), widths)
        )
        for edge, values, turn in zip(data["edges"], by_edge, backward, strict=True):
            edge["widths"] = tuple(values[:: -1 if turn else 1])
    return data
