"""napari's sample, reader and writer. The dock widget takes over the layers that they make."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

SOURCE = "vesselunc_source"


def sample() -> list[tuple]:
    from napari_vesselunc.io.sample import SAMPLE_NAME, sample_pixels

    return [(sample_pixels(), {"name": SAMPLE_NAME, "metadata": {SOURCE: None}}, "image")]


def get_reader(path: str | list[str]) -> Callable[[str], list[tuple]] | None:
    from napari_vesselunc.errors import InputError
    from napari_vesselunc.io.records import read_json

    if not isinstance(path, str):
        return None
    if path.lower().endswith(".json"):  # most JSON files are not ours
        try:
            data = read_json(Path(path))
        except InputError:
            return None
        return read if isinstance(data, dict) and {"nodes", "graph"} <= data.keys() else None
    return read


def read(path: str) -> list[tuple]:
    """Nothing is solved here, since napari calls this on its own thread."""
    import numpy as np

    from napari_vesselunc.gui.strokes import Drawing
    from napari_vesselunc.io.inputs import GRAPH_SUFFIXES
    from napari_vesselunc.io.node_link import from_node_link
    from napari_vesselunc.io.photograph import read_photograph
    from napari_vesselunc.io.records import read_json
    from napari_vesselunc.io.review_file import as_review_file

    file = Path(path)
    common = {"name": file.stem, "metadata": {SOURCE: path}}
    if file.suffix.lower() not in GRAPH_SUFFIXES:
        return [(read_photograph(file).pixels, common | {"rgb": True}, "image")]
    data = read_json(file)
    if file.suffix.lower() == ".json":
        candidates = from_node_link(data)[0]
        states = np.array(
            [edge.get("selected", True) for edge in data.get("edges", data.get("links"))], np.int8
        )
    else:
        saved = as_review_file(data)
        candidates, states = saved.draft().candidates, np.array(saved.states, np.int8)
    lines = Drawing(candidates).reconstruction(states)
    return [
        (lines.vectors, common | {"edge_color": lines.colours, "vector_style": "line"}, "vectors")
    ]


def write(path: str, _data: Any, attributes: dict) -> list[str]:
    """Save the Reconstruction layer as a review."""
    from napari_vesselunc.io.autosave import save_review

    if not (review := attributes["metadata"].get("vesselunc_review")):
        return []
    save_review(review, Path(path))
    return [path]
