"""napari's sample, reader and writer. The dock widget opens the layers that they make."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from napari_vesselunc.gui.canvas import DOCUMENT, SOURCE


def sample() -> list[tuple]:
    from napari_vesselunc.opening import SAMPLE_NAME, sample_photograph

    return [
        (sample_photograph().pixels, {"name": SAMPLE_NAME, "metadata": {SOURCE: None}}, "image")
    ]


def get_reader(path: str | list[str]) -> Callable[[str], list[tuple]] | None:
    """Decline what is not ours, as most JSON and DICOM files are not."""
    from napari_vesselunc.errors import InputError
    from napari_vesselunc.io.images.photograph import is_ophthalmic_dicom
    from napari_vesselunc.io.records import read_json

    if not isinstance(path, str):
        return None
    if Path(path).is_dir():
        is_result = all(Path(path, name).is_file() for name in ("graph.json", "report.html"))
        return read_results if is_result else None
    if path.lower().endswith(".dcm"):
        return read if is_ophthalmic_dicom(Path(path)) else None
    if path.lower().endswith(".json"):
        try:
            data = read_json(Path(path))
        except InputError:
            return None
        return read if isinstance(data, dict) and {"nodes", "graph"} <= data.keys() else None
    return read


def read_results(path: str) -> list[tuple]:
    from napari_vesselunc.gui.canvas.result_layers import of_folder

    return of_folder(Path(path))


def read(path: str) -> list[tuple]:
    """Nothing is solved here, since napari calls this on its own thread."""
    import numpy as np

    from napari_vesselunc.gui.canvas.drawing import Drawing
    from napari_vesselunc.io.images.photograph import read_photograph
    from napari_vesselunc.io.node_link import from_node_link
    from napari_vesselunc.io.records import read_json
    from napari_vesselunc.io.review_file import as_document
    from napari_vesselunc.opening import GRAPH_SUFFIXES

    file = Path(path)
    common = {"name": file.stem, "metadata": {SOURCE: path}}
    if file.suffix.lower() not in GRAPH_SUFFIXES:
        return [(read_photograph(file).pixels, common | {"rgb": True}, "image")]
    data = read_json(file)
    if file.suffix.lower() == ".json":
        candidates = from_node_link(data)[0]
        states = [edge.get("selected", True) for edge in data.get("edges", data.get("links"))]
    else:
        document = as_document(data)
        candidates, states = document.draft.candidates, document.states  # type: ignore[assignment]
    lines = Drawing(candidates).trees(np.array(states, np.int8), 1 / candidates.scale)
    return [
        (lines.vectors, common | {"edge_color": lines.colours, "vector_style": "line"}, "vectors")
    ]


def write(path: str, _data: Any, attributes: dict) -> list[str]:
    """Save the Reconstruction layer as a review."""
    from napari_vesselunc.io.files import write_atomically
    from napari_vesselunc.io.review_file import encoded

    if not (document := attributes["metadata"].get(DOCUMENT)):
        return []
    write_atomically({Path(path): encoded(document)})
    return [path]
