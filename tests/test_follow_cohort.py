"""`vesselunc follow`, for one eye and for a table of visits."""

import csv
import json
import shutil
from datetime import date

import numpy as np
import pytest
from conftest import SAMPLES
from distributed import LocalCluster
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from benchmarks import altered
from napari_vesselunc import InputError
from napari_vesselunc.cli import main
from napari_vesselunc.cohort.dates import read_dates
from napari_vesselunc.cohort.visits_table import read_visits

QUICK = ["--sampler", "none", "--gap", "1", "--workers", "1"]
WARP = altered.smooth_warp((800, 800), seed=5)


@pytest.fixture
def clinic(tmp_path, monkeypatch):
    """Two visits of one eye, and its mirror image."""
    monkeypatch.chdir(tmp_path)
    pixels = np.asarray(Image.open(SAMPLES / "retina.jpg").resize((800, 800)))
    later = altered.rephotographed(pixels, WARP, seed=5)
    for name, picture in {"a": pixels, "<b>": later, "other": pixels[:, ::-1]}.items():
        Image.fromarray(picture).save(f"{name}.png")
    return tmp_path


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_command_writes_what_the_manual_says(clinic, capsys):
    command = ["follow", "a.png", "<b>.png", "other.png", "-o", "out", *QUICK]
    assert main(command) == 0
    assert "other.png: not compared with a.png: one is a left eye" in capsys.readouterr().err
    visits = json.loads((clinic / "out/follow.json").read_bytes())["visits"]
    assert [(v["input"], v["same_eye"]) for v in visits] == [
        ("a.png", True),
        ("<b>.png", True),
        ("other.png", False),
    ]
    same, moved = (np.array(visit["points"]) for visit in visits[:2])
    assert min(len(same), len(moved)) >= 100 and np.allclose(same[:, :2], same[:, 2:])
    assert np.linalg.norm(moved[:, 2:] - WARP(moved[:, :2]), axis=1).mean() < 0.5
    assert all(0 <= level["lower_bound"] <= level["energy"] for level in visits[1]["levels"])
    changes = rows(clinic / "out/changes.csv")
    assert list(changes[0])[:8] == "visit measurement kind zone change low high reason".split()  # noqa: SIM905
    for row in changes:
        assert bool(row["reason"]) != bool(row["change"])
        assert row["reason"] or (row["visit"] == "1" and float(row["low"]) < float(row["high"]))
    assert abs(float(changes[0]["change"])) < 0.02
    report = (clinic / "out/report.html").read_text("utf-8")
    assert "Change over time" in report and "&lt;b&gt;.png" in report and "<b>.png" not in report
    assert len(list(clinic.glob("out/*/graph.json"))) == 3 and not list(clinic.glob("*.vesselunc"))

    written = (clinic / "out/a/graph.json").stat().st_mtime_ns
    assert main(command) == 0 and (clinic / "out/a/graph.json").stat().st_mtime_ns == written
    assert main(["follow", "a.png", "a.png", "-o", "out", *QUICK]) == 0
    assert len(json.loads((clinic / "out/follow.json").read_bytes())["visits"]) == 2


def test_going_back_to_an_earlier_series_gives_that_series(clinic):
    shutil.copy("a.png", "c.png")
    for names in ["a.png", "<b>.png"], ["c.png", "other.png"], ["a.png", "<b>.png"]:
        assert main(["follow", *names, "-o", "out", *QUICK]) == 0
        visits = json.loads((clinic / "out/follow.json").read_bytes())["visits"]
        assert [visit["input"] for visit in visits] == names


def test_unusable_inputs_are_named(clinic, capsys):
    (clinic / "broken.png").write_bytes(b"no picture")
    assert main(["follow", "a.png", "broken.png", "-o", "out", *QUICK]) == 1
    assert "could not be used" in rows(clinic / "out/changes.csv")[0]["reason"]
    assert main(["follow", "broken.png", "a.png", "-o", "out", *QUICK]) == 1
    assert not (clinic / "out/changes.csv").exists()
    assert main(["follow", "a.png", "-o", "out"]) == 1
    assert main(["follow", "a.png", "other.png", "--sittings", "x", "-o", "out"]) == 1
    said = capsys.readouterr().err.splitlines()
    assert "broken.png" in said[1] and "two or more" in said[2] and "each of the 2" in said[3]


def test_the_paper_s_model_aligns_and_says_why_it_gives_no_change(clinic):
    assert main(["follow", "a.png", "<b>.png", "--model", "paper", "-o", "out", *QUICK]) == 0
    assert json.loads((clinic / "out/follow.json").read_bytes())["visits"][1]["same_eye"]
    assert "paper's model" in rows(clinic / "out/changes.csv")[0]["reason"]


def test_a_cohort_reports_misfiled_images_on_processes_and_on_dask(clinic, capsys):
    shutil.copy("a.png", "alone.png")
    (clinic / "visits.csv").write_text(
        "Patient;Eye;Image;Date\n"
        "=P1;OS;<b>.png;15.03.2025\n=p1 ;left;A;01.02.2024\n=P1;L;other.png;01.01.2020\n"
        "=P1;OS;missing.png;01.01.2026\nP2;OD;alone.png;01.01.2020\n"
    )
    assert main(["follow", "--visits", "visits.csv", "-o", "here", *QUICK]) == 1
    assert "other.png: filed under =P1 OS: not compared with a.png" in capsys.readouterr().err
    assert [(row["input"], row["status"]) for row in rows(clinic / "here/matches.csv")] == [
        ("other.png", "wrong eye"),
        ("a.png", "ok"),
        ("<b>.png", "ok"),
        ("missing.png", "failed"),
        ("alone.png", "wrong side"),
    ]
    measured = [row for row in rows(clinic / "here/changes.csv") if row["change"]]
    assert {(row["eye"], row["sitting"]) for row in measured} == {("'=P1 OS", "2025-03-15")}
    assert min(float(row["low"]) for row in measured) < 0
    with LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        on_dask = ["--scheduler", cluster.scheduler_address]
        assert main(["follow", "--visits", "visits.csv", "-o", "there", *QUICK, *on_dask]) == 1
    assert rows(clinic / "there/changes.csv") == rows(clinic / "here/changes.csv")


def test_a_table_is_never_written_over(clinic, capsys):
    (clinic / "changes.csv").write_text(text := "image,eye,date\na.png,1,2024-01-01\n")
    assert main(["follow", "--visits", "changes.csv", "-o", "."]) == 1
    assert "rename" in capsys.readouterr().err and (clinic / "changes.csv").read_text() == text


@pytest.mark.parametrize(
    "text",
    [
        "image,eye,date\nb.png,7 OD,2025-03-15\na.png,7 OD,2024-02-01\n",
        "\ufeffOur study\n\nFile name\tVisit date\tEYE\r\n"
        "b\t15 Mar 2025\t7-od\r\nA.PNG\t1 Feb 24\t7_R\r\n\r\n",
        "ID;Patient ID;Eye;Photo;Date (d/m/y);\n"
        "1;7;right;b.png;15/03/2025 9:30;\n2;007;OD;a.png;1/2/2024;\n",
        'image, eye, date\n.\\b.png, "7OD", 3/15/2025\n'
        "a.png, 7 OD, 2/1/2024\na.png, 7 OD, 45323\nTotal: 2\n",
    ],
)
def test_tables_as_people_type_them(text, tmp_path):
    for name in "ab":
        shutil.copy(SAMPLES / "phantom.png", tmp_path / f"{name}.png")
    (tmp_path / "t.csv").write_text(text, "utf-8", newline="")
    (entries,) = read_visits(tmp_path / "t.csv", None).values()
    assert [(e.image, e.date, e.side) for e in entries] == [
        (tmp_path / "a.png", date(2024, 2, 1), "right"),
        (tmp_path / "b.png", date(2025, 3, 15), "right"),
    ]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8"])
def test_a_table_in_any_of_excel_s_encodings(encoding, tmp_path):
    (tmp_path / "t.csv").write_bytes("image\teye\tdate\ra.png\tZoë OD\t1.2.2024".encode(encoding))
    assert list(read_visits(tmp_path / "t.csv", None)) == ["Zoë OD"]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("a.png,1,01/02/2024", "line 2: '01/02/2024' can be read in two ways"),
        ("a.png,1,13/02/2024\nb.png,1,02/13/2024", "line 3: .* is not day-first"),
        ("a.png,1,2024-02-30", "line 2: .* is not a date"),
        ("a.png,1,March 2024", "line 2: .* is not a date"),
        ("a.png,,2024-02-03", "line 2: its eye is empty"),
        ("a.png,1,2024-02-03\na.png,2,2024-02-03", "lines 2 and 3"),
        ("", "no visits"),
    ],
)
def test_a_doubtful_table_is_refused_by_line(lines, message, tmp_path):
    (tmp_path / "t.csv").write_text(f"image,eye,date\n{lines}\n")
    with pytest.raises(InputError, match=message):
        read_visits(tmp_path / "t.csv", None)


@given(st.dates(date(1990, 1, 1), date(2025, 1, 1)))
def test_dates_are_read_back(day):
    forms = "%Y-%m-%d", "%Y%m%d", "%Y/%m/%dT10:00", "%d.%m.%y", "%d-%b-%y", "%a, %B %d, %Y"
    assert read_dates(dict(enumerate(map(day.strftime, forms))), None) == dict.fromkeys(
        range(6), day
    )
    for order, form in ("day-first", "%d/%m/%Y"), ("month-first", "%m/%d/%y"):
        assert read_dates({1: day.strftime(form)}, order) == {1: day}
