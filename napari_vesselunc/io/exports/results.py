"""Write every result of one review into a folder. docs/results.md describes the files."""

from pathlib import Path

import numpy as np
from pydantic_core import to_json

from napari_vesselunc.io.exports.graph_json import provenance, result_graph
from napari_vesselunc.io.exports.graphml import graphml
from napari_vesselunc.io.exports.masks import masks
from napari_vesselunc.io.exports.overlay import field_only, overlay
from napari_vesselunc.io.exports.png import png
from napari_vesselunc.io.exports.report import report
from napari_vesselunc.io.exports.swc import swc
from napari_vesselunc.io.exports.tables import measurement_rows, table, worksheet_rows
from napari_vesselunc.io.files import write_atomically
from napari_vesselunc.measure import Measurement
from napari_vesselunc.review.measuring import framed, measure, measurer_of, worksheet_of
from napari_vesselunc.review.snapshot import Snapshot

GRAPH = "graph.json"
RESULT_FILES = (
    GRAPH,
    "graph.graphml",
    "trees.swc",
    "measurements.csv",
    "segments.csv",
    "worksheet.csv",
    "vessels.png",
    "arteries_veins.png",
    "gradable.png",
    "overlay.png",
    "report.html",
)
_OVERLAY_SIDE = 1100


def result_files(snapshot: Snapshot) -> tuple[dict[str, bytes], list[Measurement]]:
    """Encode every result by file name, with `graph.json` last. Also returns the measurements."""
    candidates, states = framed(snapshot.candidates), snapshot.reconstruction.states
    graph, made = result_graph(snapshot), provenance(snapshot)
    pixels = None if snapshot.pixels is None else field_only(snapshot.pixels)
    picture = overlay(pixels, candidates, states, _OVERLAY_SIDE)
    files = {
        "graph.graphml": graphml(graph),
        "trees.swc": swc(candidates, states, made),
        "overlay.png": png(picture, made),
    }
    measurements: list[Measurement] = []
    if snapshot.draft.status != "ungradable":
        measurer, measurements = measurer_of(snapshot), measure(snapshot)
        files["measurements.csv"] = table(measurement_rows(measurements), made)
        files["segments.csv"] = table(measurer.segment_table(states), made)
        if candidates.anatomy and pixels is not None:
            mask, kinds = masks(candidates, states, pixels.shape[:2])
            files |= {"vessels.png": png(mask, made), "arteries_veins.png": png(kinds, made)}
    if candidates.anatomy and (grid := candidates.anatomy.gradable) is not None:
        files["gradable.png"] = png((255 * np.nan_to_num(grid)).astype(np.uint8), made)
    if vessels := worksheet_of(snapshot):
        files["worksheet.csv"] = table(worksheet_rows(vessels, snapshot.document.micrometres), made)
    files["report.html"] = report(snapshot, measurements, vessels, pixels, picture, made)
    files[GRAPH] = to_json(graph, inf_nan_mode="null", fallback=np.generic.item)
    return files, measurements


def replace_results(folder: Path, files: dict[str, bytes]) -> None:
    """Put new results in place of a folder's earlier ones, which stay if the disk refuses."""
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically({folder / name: data for name, data in files.items()})
    for name in RESULT_FILES - files.keys():
        (folder / name).unlink(missing_ok=True)
