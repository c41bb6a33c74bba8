import csv
import json
import os
import tracemalloc
from dataclasses import replace
from html.parser import HTMLParser

import cv2
import networkx as nx
import numpy as np
import pytest
from conftest import SAMPLES, change_document
from PIL import Image

from napari_vesselunc import api, measurements, reconstruct, write_results
from napari_vesselunc.cli import main
from napari_vesselunc.graph.calibres import edge_widths
from napari_vesselunc.graph.edits import Edit
from napari_vesselunc.io.exports import results
from napari_vesselunc.io.exports.masks import masks
from napari_vesselunc.io.exports.tables import table

RETINA_ONLY = {"vessels.png", "arteries_veins.png", "gradable.png", "worksheet.csv"}


def fork(tmp_path, ids=("a", "b", "c", "d"), shape=(40, 40), zoom=1, probability=0.99, **settings):
    places = zoom * np.array([(5, 20), (20, 20), (35, 10), (35, 30)])
    graph = {
        "graph": {"shape": shape},
        "nodes": [
            {"id": name, "row": row, "col": col}
            for name, (row, col) in zip(ids, places.tolist(), strict=True)
        ],
        "edges": [
            {"source": ids[1], "target": ids[k], "probability": probability} for k in (0, 2, 3)
        ],
    }
    (tmp_path / "fork.json").write_text(json.dumps(graph))
    return reconstruct(tmp_path / "fork.json", **{"sampler": "exact"} | settings)


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def names_in(folder):
    return {path.name for path in folder.iterdir()}


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def written(solved_phantom, tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    write_results(solved_phantom, folder)
    return folder


def test_every_file_records_the_version(written):
    assert names_in(written) == set(results.RESULT_FILES)
    version = json.loads((written / "graph.json").read_bytes())["graph"]["version"]
    for path in written.iterdir():
        if path.suffix == ".png":
            with Image.open(path) as image:
                assert json.loads(image.text["napari-vesselunc"])["version"] == version
        else:
            assert version in path.read_text("utf-8")


def test_graphml_holds_what_the_json_holds(written):
    graph = nx.node_link_graph(json.loads((written / "graph.json").read_bytes()), edges="edges")
    other = nx.read_graphml(written / "graph.graphml", int, force_multigraph=graph.is_multigraph())
    assert dict(other.nodes(data=True)) == dict(graph.nodes(data=True))
    assert other.graph["energy"] == graph.graph["energy"]
    for ours, theirs in zip(graph.edges(data=True), other.edges(data=True), strict=True):
        read = (
            theirs[2]
            | {key: json.loads(theirs[2][key]) for key in ("path", "widths")}
            | {"fixed": None}
        )
        assert (*theirs[:2], read) == ours


def test_swc_holds_the_selected_trees(written, solved_phantom):
    number, kind, x, y, _, radius, parent = np.loadtxt(written / "trees.swc").T
    assert (number == np.arange(len(number)) + 1).all() and (parent < number).all()
    assert (radius > 0).all()
    points, child = x + 1j * y, parent > 0
    steps = np.abs(points[child] - points[parent[child].astype(int) - 1])
    states, lengths = solved_phantom.reconstruction.states, solved_phantom.candidates.paths.lengths
    for code, chosen in ((8, (1, 3)), (9, (2, 4))):
        expected = lengths[np.isin(states, chosen)].sum()
        assert steps[kind[child] == code].sum() == pytest.approx(expected, rel=1e-3)


def test_the_csv_agrees_with_the_api(written, solved_phantom):
    rows = rows_of(written / "measurements.csv")
    for row, found in zip(rows, measurements(solved_phantom), strict=True):
        numbers = [float(row[name]) if row[name] else None for name in ("value", "low", "high")]
        assert numbers == pytest.approx([found.value, found.low, found.high])
        assert (row["unit"], row["reason"]) == (found.key.unit, found.reason or "")


def test_masks_are_labels_in_rite_colours(written, solved_phantom):
    vessels = np.asarray(Image.open(written / "vessels.png"))
    kinds = np.asarray(Image.open(written / "arteries_veins.png"))
    assert kinds.shape == solved_phantom.snapshot.pixels.shape
    assert (vessels == 255 * kinds.any(axis=2)).all()
    candidates, states = solved_phantom.candidates, solved_phantom.reconstruction.states
    for edge in np.flatnonzero(states):
        path = candidates.paths[edge]
        colour = kinds[tuple(path[len(path) // 2].round().astype(int))].tolist()
        assert colour in ([255, 0, 0] if states[edge] % 2 else [0, 0, 255], [0, 255, 0])


def test_a_vessel_is_drawn_at_its_width(solved_phantom):
    candidates = solved_phantom.candidates
    edge = candidates.paths.lengths.argmax()
    states = (np.arange(len(candidates)) == edge).astype(np.int8)
    width, length = edge_widths(candidates)[edge], candidates.paths.lengths[edge]
    area = np.count_nonzero(masks(candidates, states, candidates.shape)[0])
    assert area == pytest.approx(width * length + np.pi * width**2 / 4, rel=0.06)


def test_the_report_stands_alone_and_keeps_text_as_text(phantom_review, tmp_path):
    name, note = "<b>{{ 7 * 7 }}</b>.png", '<script src="x"></script> & more'
    change_document(
        phantom_review, subject=replace(phantom_review.snapshot.document.subject, name=name)
    )
    phantom_review.apply(Edit("write a note", note=note))
    write_results(phantom_review, tmp_path)
    page = Page(tmp_path / "report.html")
    assert all(words in page.text for words in (name, note, "research software", "90% interval"))
    sources = [values.get("src") or values.get("href") for _, values in page.tags]
    assert {source[:15] for source in sources if source} == {"data:image/jpeg"}


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@A1", "\t=1"])
def test_spreadsheets_get_no_formulas(text):
    lines = table([{"text": text, "number": -1.5}], {}).decode("utf-8-sig").splitlines()
    assert lines[1] == f"'{text},-1.5"


def test_an_ungradable_image_loses_its_measurements_and_labels(phantom_review, tmp_path):
    write_results(phantom_review, tmp_path)
    phantom_review.apply(Edit("set the status", status="ungradable"))
    assert write_results(phantom_review, tmp_path) == []
    assert not names_in(tmp_path) & {
        "measurements.csv",
        "segments.csv",
        "vessels.png",
        "arteries_veins.png",
    }
    page = Page(tmp_path / "report.html")
    assert "nothing was measured" in page.text and "CRAE" not in page.text


@pytest.mark.parametrize(
    "options",
    [
        {"sampler": "none"},
        {"probability": 0.01},
        {"ids": (1, "1", [2, "<&>"], '"\x01é')},
        {"shape": (10**30, 10**9)},
        {"shape": (1, 1), "zoom": 20_000},
    ],
    ids=["unsampled", "nothing selected", "odd ids", "huge shape", "tiny shape"],
)
def test_a_candidate_graph_gets_what_applies(tmp_path, options):
    write_results(fork(tmp_path), tmp_path / "warm")  # loading kernels allocates too
    review = fork(tmp_path, **options)
    tracemalloc.start()
    write_results(review, tmp_path / "out")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6
    assert names_in(tmp_path / "out") == set(results.RESULT_FILES) - RETINA_ONLY
    graph = nx.read_graphml(tmp_path / "out" / "graph.graphml")
    assert (len(graph), len(graph.edges)) == (4, 3)


def test_a_failed_write_leaves_the_earlier_results(tmp_path, monkeypatch):
    write_results(fork(tmp_path), out := tmp_path / "out")
    before, room = {path: path.read_bytes() for path in out.iterdir()}, iter(range(3))

    def disk_fills(_):
        if next(room, None) is None:
            raise OSError("the disk is full")

    monkeypatch.setattr(os, "fsync", disk_fills)
    with pytest.raises(OSError, match="full"):
        write_results(fork(tmp_path, probability=0.01), out)
    assert {path: path.read_bytes() for path in out.iterdir()} == before


def test_a_name_stamped_in_the_surround_is_not_exported(tmp_path):
    pixels = np.pad(np.asarray(Image.open(SAMPLES / "phantom.png")), [(60, 0), (0, 0), (0, 0)])
    cv2.putText(pixels, "DOE, Jane 1961", (5, 40), 0, 1.2, (255, 255, 255), 3)
    write_results(reconstruct(pixels, sampler="none"), tmp_path)
    overlay = np.asarray(Image.open(tmp_path / "overlay.png"))
    assert overlay[:70].max() == 0 and overlay[400:600].mean() > 30


def test_measurements_and_cohorts_are_one_call_from_pandas(solved_phantom, photograph, tmp_path):
    frame = api.table(solved_phantom).set_index(["measurement", "kind", "zone"])
    crae = next(m for m in measurements(solved_phantom) if m.key.column == "crae_B")
    assert frame.loc["crae", "artery", "B"][["value", "low"]].tolist() == [crae.value, crae.low]
    named = photograph.rename(photograph.with_name("007.png"))
    assert main(["run", str(named), "-o", str(tmp_path / "out"), "--samples", "512"]) == 0
    cohort = api.table(tmp_path / "out")
    assert cohort.folder.tolist() == ["007"] and cohort.crae_B[0] == pytest.approx(crae.value)
