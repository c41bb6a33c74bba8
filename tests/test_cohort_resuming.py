"""A second run does only what is missing or outdated, and loses nothing."""

import shutil
from pathlib import Path

import pytest
from cohorts import column, graphs, result, vesselunc
from conftest import SAMPLES

from napari_vesselunc import decide, reconstruct, save_review
from napari_vesselunc.cohort import job

pytestmark = pytest.mark.usefixtures("in_a_scratch_folder")


def test_an_interrupted_run_resumes(computed, monkeypatch):
    graphs("in/a.json", "in/b.json", "in/c.json")
    write = job.replace_results

    def interrupted_at_b(folder, files):
        write(folder, files)
        if folder.name == "b":
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(job, "replace_results", interrupted_at_b)
        assert vesselunc("in") == 130
    assert list(column("status").values()) == ["ok", "unfinished", "unfinished"]
    assert vesselunc("in") == 0
    assert computed == ["a.json", "b.json", "b.json", "c.json"]
    assert not list(Path("out").rglob("*kept*"))


def test_only_what_changed_is_redone(computed, monkeypatch):
    def redone(*words):
        computed.clear()
        assert vesselunc("in", *words) == 0
        return "".join(name[0] for name in computed)

    graphs("in/a.json")
    graphs("in/b.json", probability=0.6)
    assert [redone(), redone(), redone("--workers", "3")] == ["ab", "", ""]
    graphs("in/a.json", probability=0.8)
    assert redone() == "a"
    Path("out/b/report.html").unlink()
    assert redone() == "b"
    review = reconstruct("in/b.json", sampler="none")
    review.apply(decide("reject", [0], present=False))
    save_review(review, "in/b.json.vesselunc")
    assert redone() == "b" and result("b")["edges"][0]["fixed"] is False
    Path("in/b.json.vesselunc").unlink()
    assert redone() == "b" and column("edits")["in/b.json"] == "0"
    assert redone("--seed", "1") == "ab"
    monkeypatch.setattr(job, "version", lambda _: "99")
    assert redone("--seed", "1") == "ab"


def test_inputs_and_corrected_results_survive(computed):
    graphs("graph.json")
    assert vesselunc("graph.json") == 0
    before = Path("out/graph/graph.json").read_bytes()
    assert vesselunc("graph.json", "out/graph/graph.json", "--seed", "1") == 0
    assert Path("out/graph/graph.json").read_bytes() == before

    graphs("a.json")
    assert vesselunc("a.json") == 0
    for path in ("out/a/trees.swc", "out/cohort.csv"):
        Path(path).write_text("corrected")
    assert vesselunc("a.json", "--seed", "1") == 0
    assert [path.read_text() for path in Path("out").rglob("*.kept-*")] == ["corrected"] * 2


@pytest.mark.parametrize(
    "option",
    ["--costs", "--vessels", "--pixel-sizes", "--scheduler=nonsense://", "--sampler=exact"],
)
def test_a_bad_option_leaves_the_results_as_they_were(computed, capsys, option):
    shutil.copy(SAMPLES / "phantom.png", ".")
    assert vesselunc("phantom.png", "--gap", "0.01") == 0
    before = {path: path.read_bytes() for path in Path("out/phantom").glob("[!.]*")}
    assert (
        vesselunc(
            "phantom.png", "--gap", "0.01", *([option] if "=" in option else [option, "typo"])
        )
        == 1
    )
    assert {path: path.read_bytes() for path in Path("out/phantom").glob("[!.]*")} == before
    is_the_inputs_fault = "exact" in option
    assert ("phantom.png" in capsys.readouterr().err) == is_the_inputs_fault
    assert column("status") == {"phantom.png": "failed" if is_the_inputs_fault else "ok"}
