"""Results as ordinary napari layers, which are the user's to change."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from napari_vesselunc.graph.junctions import junctions
from napari_vesselunc.io.exports.graph_json import result_graph
from napari_vesselunc.io.exports.masks import masks
from napari_vesselunc.io.exports.overlay import ARTERY, VEIN, VESSEL
from napari_vesselunc.io.node_link import from_node_link
from napari_vesselunc.io.records import read_json
from napari_vesselunc.review.snapshot import Snapshot

_COLOURS = {"artery": ARTERY, "vein": VEIN, "vessel": VESSEL}
_FEATURES = ("source", "target", "kind", "role", "width", "marginal", "marginal_artery", "fixed")


def of_review(snapshot: Snapshot) -> list[tuple]:
    candidates, kinds = snapshot.candidates, None
    if candidates.anatomy:
        kinds = masks(candidates, snapshot.reconstruction.states, candidates.shape)[1]
    return _layers(result_graph(snapshot), kinds)


def of_folder(folder: Path) -> list[tuple]:
    """The overlay stands in for the photograph, which a result folder does not hold."""
    graph, path = read_json(folder / "graph.json"), folder / "arteries_veins.png"
    layers = _layers(graph, np.array(Image.open(path)) if path.exists() else None)
    if not (folder / "overlay.png").exists():
        return layers
    picture = np.array(Image.open(folder / "overlay.png"))
    scale = np.divide(graph["graph"]["shape"], picture.shape[:2])
    options = {"name": f"{folder.name} overlay", "scale": scale, "translate": (scale - 1) / 2}
    return [(picture, options | {"rgb": True}, "image"), *layers]


def _layers(graph: dict[str, Any], kinds: NDArray | None) -> list[tuple]:
    """`kinds` is (rows, columns, 3): red arteries, blue veins, and green where they cross."""
    candidates, layers = from_node_link(graph)[0], list[tuple]()
    on = np.array([edge["selected"] for edge in graph["edges"]], bool)
    edges = [edge for edge in graph["edges"] if edge["selected"]]
    if kinds is not None:
        labels = ((kinds > 0) @ np.array([1, 3, 2], np.uint8)).astype(np.uint8)
        colours = dict(enumerate(np.divide([ARTERY, VEIN, VESSEL], 255), 1))
        features = {"index": [1, 2, 3], "kind": ["artery", "vein", "both"]}
        options = {"colormap": colours | {None: "transparent"}, "features": features}
        layers.append((labels, options | {"name": "Arteries and veins", "opacity": 0.5}, "labels"))
    if edges:
        features = {name: [edge[name] for edge in edges] for name in _FEATURES if name in edges[0]}
        paths = {
            "name": "Paths",
            "shape_type": "path",
            "features": {"edge": np.flatnonzero(on), "length": candidates.paths.lengths[on]}
            | features,
            "edge_color": np.divide([_COLOURS[edge.get("kind", "vessel")] for edge in edges], 255),
            "edge_width": 1.5 * candidates.scale,
        }
        layers.append(([np.array(edge["path"]) for edge in edges], paths, "shapes"))
    forks, crossings = junctions(candidates, on.astype(np.int8), 3 * candidates.scale)
    counts = len(forks), len(crossings)
    points = {
        "name": "Junctions",
        "features": {"junction": np.repeat(["fork", "crossing"], counts)},
        "symbol": np.repeat(["disc", "diamond"], counts).tolist() or "disc",
        "size": 5 * candidates.scale,
    }
    return [*layers, (np.vstack([forks, crossings]), points, "points")]
