"""Which files are inputs, and the row that each gets."""

import csv
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from cohorts import column, graphs, result, table, vesselunc
from conftest import SAMPLES
from PIL import Image
from test_photograph import dicom, pillow

from napari_vesselunc import decide, reconstruct, save_review
from napari_vesselunc.graph.edits import Edit

pytestmark = pytest.mark.usefixtures("in_a_scratch_folder")


def test_the_table_says_what_needs_review(computed):
    graphs("in/doubtful.json", probability=0.5)
    graphs("in/clear.json", probability=0.999)
    graphs("in/blurred.json")
    review = reconstruct("in/blurred.json", sampler="none")
    review.apply(Edit("set the status", status="ungradable", note="=cataract"))
    save_review(review, "in/blurred.json.vesselunc")
    Path("in/notes.json").write_text('{"site": 3}')
    assert vesselunc("in") == 0
    blurred, clear, doubtful = table().values()
    assert float(doubtful["review_priority"]) > float(clear["review_priority"])
    assert (clear["status"], clear["review"], clear["length_unit"]) == ("ok", "none", "px")
    assert float(clear["length_all_whole"]) > 0
    assert (blurred["status"], blurred["note"]) == ("ungradable", "'=cataract")
    assert blurred["length_all_whole"] == blurred["review_priority"] == ""


def test_a_folder_of_reviews_alone(computed, phantom_review):
    Path("in").mkdir()
    phantom_review.apply(Edit("set the status", status="done"))
    save_review(phantom_review, Path("in/eye.png.vesselunc"))
    save_review(phantom_review, Path("in/eye.png.earlier-17.vesselunc"))
    assert vesselunc("in") == 0
    assert column("review") == {"in/eye.png.vesselunc": "done"}
    assert result("eye.png")["graph"]["model"] == "retina"


@pytest.mark.parametrize("output", ["in", "in/results"])
def test_results_among_the_inputs_are_not_inputs(computed, output):
    graphs("in/a.json", "in/a/b.json", "in/cohort.csv.json")
    assert vesselunc("in", output=output) == 0
    Path(output, "b/graph.json").unlink()
    assert vesselunc("in", output=output) == 0
    assert sorted(table(output)) == ["in/a.json", "in/a/b.json", "in/cohort.csv.json"]
    assert computed[3:] == ["b.json"]


def test_unusable_folders_are_one_line_each(computed, capsys):
    graphs("a.json")
    Path("empty").mkdir()
    assert vesselunc("empty", "a.json") == 1
    assert vesselunc("a.json", output="a.json/out") == 1
    empty, unwritable = capsys.readouterr().err.splitlines()
    assert "empty: the folder holds no" in empty and "a.json" in unwritable
    assert column("status") == {"a.json": "ok"}


def test_every_file_is_run_or_listed_with_a_reason(computed, capsys):
    pixels = np.asarray(Image.open(SAMPLES / "phantom.png"))
    run = {
        "in/IM000001": dicom(pixels),
        "in/1.2.840.7": dicom(pixels)[132:],
        "in/a.jfif": pillow(pixels, "JPEG"),
    }
    run |= {
        "far/b.jp2": pillow(pixels, "JPEG2000"),
        os.fsdecode(b"in/\xe9.png"): pillow(pixels, "PNG"),
    }
    passed = {
        "in/AV/c.png": b"",
        "in/manual/d.png": b"",
        "in/e_mask.gif": b"",
        "in/notes.txt": b"notes",
        "in/.f.png": b"",
    }
    for name, contents in (run | passed).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(contents)
    for link, target in {"in/linked": "../far", "in/loop.png": "loop.png", "in/again": "."}.items():
        Path(link).symlink_to(target)
    assert vesselunc("in", "--sampler", "none", "--gap", "0.01") == 1
    ok = {name.replace("\udce9", "\ufffd"): "ok" for name in run}
    assert column("status") == ok | {"in/loop.png": "failed"}
    with Path("out/passed_over.csv").open(encoding="utf-8-sig") as file:
        listed = {os.path.relpath(row["file"]) for row in csv.DictReader(file) if row["reason"]}
    assert listed == {*passed, "in/again"}
    assert "in/AV/c.png: passed over" in capsys.readouterr().out


def test_one_photograph_gives_one_row(computed):
    Path("in").mkdir()
    shutil.copy(SAMPLES / "phantom.png", "in/eye.png")
    review = reconstruct("in/eye.png", sampler="none")
    review.apply(decide("reject", [0], present=False))
    save_review(review, "in/eye.png.vesselunc")
    save_review(review, "in/second opinion.vesselunc")
    assert vesselunc("in") == 0
    assert column("edits") == {"in/eye.png": "1"}
    Path("in/eye.png").rename("in/left.png")
    assert vesselunc("in") == 0
    assert column("edits") == {"in/left.png": "1"}
    assert "eye.png.vesselunc" in column("notice")["in/left.png"]


def test_a_graph_past_the_limit_is_refused_unread(computed, capsys):
    Path("a.json").write_text(json.dumps({"edges": [0] * 50_001}))
    assert vesselunc("a.json") == 1
    assert "more than 50,000 edges" in capsys.readouterr().err
