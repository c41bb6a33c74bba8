"""Write every result of one review into a folder. docs/results.md describes the files."""

from pathlib import Path

import numpy as np
from pydantic_core import to_json

from napari_vesselunc.io.atomic import write_atomically
from napari_vesselunc.io.formats.graphml import graphml
from napari_vesselunc.io.formats.masks import masks
from napari_vesselunc.io.formats.png import png
from napari_vesselunc.io.formats.report import report
from napari_vesselunc.io.formats.swc import swc
from napari_vesselunc.io.formats.tables import measurement_rows, table
from napari_vesselunc.io.node_link import provenance, result_graph, streamed
from napari_vesselunc.io.overlay import overlay
from napari_vesselunc.measure import Measurement
from napari_vesselunc.review.measuring import framed, measured
from napari_vesselunc.review.review import Review

GRAPH = "graph.json"
RESULT_FILES = (
    GRAPH,
    "graph.graphml",
    "trees.swc",
    "measurements.csv",
    "segments.csv",
    "vessels.png",
    "arteries_veins.png",
    "overlay.png",
    "report.html",
)
_OVERLAY_SIDE = 1100


def write_results(review: Review, folder: Path | str) -> list[Measurement]:
    """Returns the measurements written. A folder that holds `graph.json` is complete."""
    candidates, states = framed(review.candidates), review.reconstruction.states
    graph, made = result_graph(review), provenance(review)
    picture = overlay(review.pixels, candidates, states, _OVERLAY_SIDE)
    files = {
        "graph.graphml": graphml(graph),
        "trees.swc": swc(candidates, states, made),
        "overlay.png": png(picture, made),
    }
    measurements: list[Measurement] = []
    if review.status != "ungradable":
        measurer, measurements = measured(review)
        files["measurements.csv"] = table(measurement_rows(measurements), made)
        files["segments.csv"] = table(measurer.segment_table(states), made)
        if candidates.anatomy and review.pixels is not None:
            vessels, kinds = masks(candidates, states, review.pixels.shape[:2])
            files |= {"vessels.png": png(vessels, made), "arteries_veins.png": png(kinds, made)}
    files["report.html"] = report(review, measurements, picture, made)
    files[GRAPH] = to_json(streamed(graph), inf_nan_mode="null", fallback=np.generic.item)

    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    for name in RESULT_FILES:
        (folder / name).unlink(missing_ok=True)
    for name, data in files.items():
        write_atomically(folder / name, data)
    return measurements
