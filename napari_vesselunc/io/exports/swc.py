"""The reconstructed trees as SWC: one line for each point, after the line of its parent."""

import json
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from napari_vesselunc.graph.calibres import point_widths
from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.states import States, is_backward, is_vein

_UNDEFINED, _ARTERY, _VEIN = 0, 8, 9  # the standard gives the types up to 7 to nerve tissue


def swc(candidates: Candidates, states: States, provenance: dict[str, Any]) -> bytes:
    anatomy, backward = candidates.anatomy, is_backward(states, candidates.kinds).tolist()
    vein = is_vein(states, candidates.kinds)
    leaving, entered = defaultdict(list), set()
    for edge in np.flatnonzero(states).tolist():
        tail, head = candidates.ends[edge, :: -1 if backward[edge] else 1].tolist()
        leaving[tail].append((edge, head))
        entered.add(head)

    paths = candidates.paths
    radii = point_widths(candidates) / 2 if anatomy else np.full(len(paths.points), 0.5)
    points = replace(paths, points=np.column_stack([paths.points, radii]))
    lines: list[str] = []
    pending = [(root, -1) for root in leaving if root not in entered]
    while pending:
        node, start = pending.pop()
        for edge, head in leaving[node]:
            kind = (_VEIN if vein[edge] else _ARTERY) if anatomy else _UNDEFINED
            path, parent = points[edge][:: -1 if backward[edge] else 1], start
            for row, col, radius in path[int(start > 0) :].tolist():
                lines.append(f"{len(lines) + 1} {kind} {col:.2f} {row:.2f} 0 {radius:.2f} {parent}")
                parent = len(lines)
                start = parent if start < 0 else start  # a root's two vessels share its line
            pending.append((head, parent))
    types = f"type {_ARTERY} is artery, {_VEIN} is vein" if anatomy else "radii are not measured"
    header = [
        f"# napari-vesselunc {json.dumps(provenance)}",
        f"# id type x y z radius parent, in pixels; {types}",
    ]
    return "\n".join([*header, *lines, ""]).encode()
