import csv
import json
import multiprocessing
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from conftest import SAMPLES
from distributed import Client
from filelock import FileLock
from PIL import Image
from test_photograph import dicom, pillow

from napari_vesselunc import InputError, decide, reconstruct, save_review
from napari_vesselunc.cli import main
from napari_vesselunc.cohort import job, run
from napari_vesselunc.cohort.pixel_sizes import read_pixel_sizes
from napari_vesselunc.graph.edits import Edit
from napari_vesselunc.opening import open_input


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def computed(monkeypatch):
    """Runs jobs in this process, which is cheaper, and lists the inputs that are worked on."""
    names = []

    def counted(source, settings, **options):
        names.append(source.name)
        return open_input(source, settings, **options)

    monkeypatch.setattr(job, "open_input", counted)
    monkeypatch.setattr(run, "on_processes", lambda jobs, _: ((j, job.run_job(j)) for j in jobs))
    return names


def graphs(*names, probability=0.7):
    for name in names:
        nodes = [{"id": k, "row": 10 * k, "col": 10 * (k % 2)} for k in range(4)]
        pairs = [(0, 1), (1, 2), (2, 3), (0, 2)]
        edges = [{"source": a, "target": b, "probability": probability} for a, b in pairs]
        graph = {"graph": {"shape": [40, 40]}, "nodes": nodes, "edges": edges}
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(json.dumps(graph))


def vesselunc(*words, output="out"):
    return main(["run", "--samples", "64", "-o", output, *words])


def table(output="out"):
    with Path(output, "cohort.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    return {Path(row["input"]).relative_to(Path.cwd()).as_posix(): row for row in rows}


def column(name, output="out"):
    return {source: row[name] for source, row in table(output).items()}


def result(stem, output="out"):
    graph = json.loads(Path(output, stem, "graph.json").read_bytes())
    del graph["graph"]["seconds"]
    return graph


def until(condition):
    for _ in range(3000):
        if found := condition():
            return found
        time.sleep(0.1)
    raise TimeoutError


def held(folder):
    """Keeps the job that writes to this folder waiting."""
    Path(folder).mkdir(parents=True)
    return FileLock(Path(folder, ".vesselunc-run.lock").absolute())


def test_processes_give_what_one_input_alone_gives_and_a_failure_is_one_line(capfd):
    graphs("in/a.json", "in/b.json", "in/c.json")
    for name in "abc":
        assert vesselunc(f"in/{name}.json", output="alone") == 0
    shutil.copytree("alone/c", "out/c")
    Path("in/c.json").write_text('{"nodes": [')
    assert vesselunc("in", "--workers", "2") == 1
    (line,) = capfd.readouterr().err.splitlines()
    assert "c.json" in line and "not valid JSON" in line
    assert not Path("out/c/graph.json").exists()
    assert line.endswith(column("reason")["in/c.json"])
    for name in "ab":
        assert result(name) == result(name, "alone")
        assert table()[f"in/{name}.json"] == table("alone")[f"in/{name}.json"]


def test_a_crashed_worker_fails_only_its_input(capfd):
    graphs("a.json", "b.json")
    with ThreadPoolExecutor() as pool, held("out/a"):
        status = pool.submit(vesselunc, "a.json", "b.json", "--workers", "1")
        until(multiprocessing.active_children)[0].kill()
        assert status.result() == 1
    assert column("status") == {"a.json": "failed", "b.json": "ok"}
    (line,) = capfd.readouterr().err.splitlines()
    assert "a.json" in line and "ended suddenly" in line


def test_dask_finishes_the_job_of_a_killed_worker(computed):
    graphs("in/a.json", "in/b.json", "in/c.json")
    with ExitStack() as stack:

        def dask(*words):
            local = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
            command = [sys.executable, "-m", "dask", *words, *local, "--scheduler-file", "at.json"]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        pool = stack.enter_context(ThreadPoolExecutor())
        dask("scheduler", "--port", "0")
        workers = {n: dask("worker", "--no-nanny", "--nthreads", "1", "--name", n) for n in "xy"}
        client = stack.enter_context(Client(scheduler_file="at.json", set_as_default=False))
        client.wait_for_workers(2, timeout=300)
        with held("out/a"):
            status = pool.submit(vesselunc, "in", "--scheduler", client.scheduler.address)
            stuck = until(lambda: [w for w, s in client.call_stack().items() if "lock" in str(s)])
            workers[client.scheduler_info()["workers"][stuck[0]]["name"]].kill()
        assert status.result() == 0
    assert not computed
    assert vesselunc("in", output="serial") == 0
    assert table() == table("serial")
    assert all(result(name) == result(name, "serial") for name in "abc")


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


def test_shared_stems_get_stable_folders_of_their_own(computed):
    graphs("x/eye.json", "y/Eye.json", "z/eye.json", "x/only.json", "z/ONLY.json")
    assert vesselunc("x", "y") == 0
    first = column("folder")
    assert first["x/only.json"] == "only"
    for words in (["z"], ["y"], ["z", "y", "x", "x/../x/eye.json"]):
        assert vesselunc(*words) == 0
        assert column("folder").items() >= first.items()
    assert len({name.lower() for name in column("folder").values()}) == len(computed) == 5


def test_a_moved_or_mistyped_input_does_not_lose_the_plain_name(computed):
    graphs("x/eye.json")
    assert vesselunc("typo/eye.json") == 1
    assert vesselunc("x") == 0
    Path("x").rename("y")
    assert vesselunc("y") == 0
    assert column("folder") == {"y/eye.json": "eye"}


@pytest.mark.parametrize("output", ["in", "in/results"])
def test_results_among_the_inputs_are_not_inputs(computed, output):
    graphs("in/a.json", "in/a/b.json", "in/cohort.csv.json")
    assert vesselunc("in", output=output) == 0
    Path(output, "b/graph.json").unlink()
    assert vesselunc("in", output=output) == 0
    assert sorted(table(output)) == ["in/a.json", "in/a/b.json", "in/cohort.csv.json"]
    assert computed[3:] == ["b.json"]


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


def test_unusable_folders_are_one_line_each(computed, capsys):
    graphs("a.json")
    Path("empty").mkdir()
    assert vesselunc("empty", "a.json") == 1
    assert vesselunc("a.json", output="a.json/out") == 1
    empty, unwritable = capsys.readouterr().err.splitlines()
    assert "empty: the folder holds no" in empty and "a.json" in unwritable
    assert column("status") == {"a.json": "ok"}


def test_pixel_sizes_are_matched_by_the_end_of_the_path(computed, capsys):
    graphs("in/x/eye.json", "in/y/eye.json", "in/one.json", "in/unlisted.json")
    Path("sizes.csv").write_text("image,micrometres\nx/eye,2\ny\\eye.json,3\nONE,4\nother,5\n")
    assert vesselunc("in", "--pixel-sizes", "sizes.csv") == 0
    sizes = {Path(name).with_suffix(""): v for name, v in column("micrometres_per_pixel").items()}
    expected = {"x/eye": "2", "y/eye": "3", "one": "4", "unlisted": ""}
    assert sizes == {Path("in", name): size for name, size in expected.items()}
    assert "gives none" in column("notice")["in/unlisted.json"]
    for rows, cause in {"eye,2": "fits 2", "one,2\none,3": "twice", "other,2": "none of"}.items():
        Path("sizes.csv").write_text(f"image,micrometres\n{rows}\n")
        assert vesselunc("in", "--pixel-sizes", "sizes.csv") == 1
        assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    "text",
    [
        "image,micrometres\né 1.png,6.5\n",
        "\ufeffSite 3;;\r\n\r\nFile name;Age;Pixel size (µm)\r\né 1.png;61;6,5\r\nb.png;70;\r\n",
        "um_per_pixel\tphoto\n 6.5 µm \té 1.png\nNA\tb.png\n\n",
        'image, microns,\n"é 1.png", "6,5",\n',
    ],
)
def test_pixel_sizes_as_people_write_them(text):
    Path("sizes.csv").write_bytes(text.encode())
    assert read_pixel_sizes(Path("sizes.csv")) == [("é 1.png", 6.5)]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"image,size\na,6.5", "needs a header"),
        (b"image,um,microns\na,6.5,7", "line 1: .* mean the same"),
        (b"image,um\na,6,5", "line 2: .* more cells"),
        (b"image,um\na,6.5 mm", "line 2: '6.5 mm' is not"),
        (b"image,um\na,0.0065", "line 2: .* between"),
        (b"image,um\n\xe9,6.5", "UTF-8"),
    ],
)
def test_ambiguous_pixel_sizes_get_a_message(data, message):
    Path("sizes.csv").write_bytes(data)
    with pytest.raises(InputError, match=message):
        read_pixel_sizes(Path("sizes.csv"))


def test_vessel_maps_are_matched_by_stem(computed, capsys):
    Path("in/maps").mkdir(parents=True)
    for name in ("a.png", "b.png"):
        shutil.copy(SAMPLES / "phantom.png", Path("in", name))
    rows, columns = Image.open("in/a.png").size[::-1]
    line = np.zeros((rows, columns), np.uint8)
    line[rows // 2 - 2 : rows // 2 + 3, columns // 4 : -columns // 4] = 255
    Image.fromarray(line).save("in/maps/A.tif")
    assert vesselunc("in", "--vessels", "in/maps") == 1
    assert column("status") == {"in/a.png": "ok", "in/b.png": "failed"}
    assert np.allclose([node["row"] for node in result("a")["nodes"]], rows // 2, atol=3)
    assert vesselunc("in", "--vessels", "in/maps/A.tif") == 1
    unmatched, shared = capsys.readouterr().err.splitlines()
    assert "no vessel map" in unmatched and "must be a folder" in shared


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


def test_full_paths_from_another_machine_name_their_inputs(computed):
    graphs("p/a.json", "q/a.json", "r/a.json")
    rows = ["C:\\study\\p\\a.json,2", "/mnt/study/q/a,3", "C:\\study\\s\\a.json,4"]
    Path("sizes.csv").write_text("\n".join(["image,micrometres", *rows]))
    assert vesselunc("p", "q", "r", "--pixel-sizes", "sizes.csv") == 0
    assert column("micrometres_per_pixel") == {"p/a.json": "2", "q/a.json": "3", "r/a.json": ""}


def test_a_graph_past_the_limit_is_refused_unread(computed, capsys):
    Path("a.json").write_text(json.dumps({"edges": [0] * 50_001}))
    assert vesselunc("a.json") == 1
    assert "more than 50,000 edges" in capsys.readouterr().err
