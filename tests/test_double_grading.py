import csv
import shutil

import numpy as np
import pytest
from conftest import SAMPLES, editable
from PIL import Image
from stepped import Stepped
from test_vessel_edits import middle, trunks

from napari_vesselunc import InputError
from napari_vesselunc.api import Review
from napari_vesselunc.cli import main
from napari_vesselunc.cohort.agreement import intraclass_correlation, kappa
from napari_vesselunc.graph.calibres import edge_widths
from napari_vesselunc.graph.edits import Edit
from napari_vesselunc.io.store.stages import Progress, stage_of
from napari_vesselunc.review.conflicts import ConflictError
from napari_vesselunc.review.edits import gestures, grafts, new_vessels, reshaping, sites
from napari_vesselunc.review.matching import kind_table
from napari_vesselunc.review.measuring import worksheet_of
from napari_vesselunc.review.questions.compare import disagreements

DONE = Edit("set the status", status="done")


def read(path, grader, *edits):
    editor = Stepped(path, grader=grader)
    for edit in *edits, lambda _: DONE:
        editor.edit(edit)
    return editor.write().snapshot


def other_kind(snapshot):
    return gestures.swap_kind(snapshot, trunks(Review(snapshot))[0])


def smaller_disc(snapshot):
    *centre, radius = snapshot.candidates.anatomy.disc
    return Edit("move the disc", disc=(*centre, 0.76 * radius))


def rows(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def settled(ours, theirs, side):
    texts = []
    while found := disagreements(ours.snapshot, theirs.snapshot):
        texts.append(found[0].text)
        assert len(texts) < 20
        try:
            ours.apply(found[0].answers[side].edit)
        except ConflictError as conflict:
            ours.apply(conflict.remedy)
    return texts


@pytest.mark.parametrize("side", [0, 1])
def test_every_kind_of_disagreement_is_asked_once_and_can_be_taken_over(solved_phantom, side):
    ours, theirs = editable(solved_phantom), editable(solved_phantom)
    assert not disagreements(ours.snapshot, theirs.snapshot)
    first, *_, last = trunks(theirs)
    ours.apply(gestures.lock_tree(ours.snapshot, first))
    theirs.apply(smaller_disc(theirs.snapshot))
    theirs.apply(other_kind(theirs.snapshot))
    theirs.apply(
        reshaping.set_width(theirs.snapshot, *middle(theirs, last) + np.outer([-1, 1], [0, 7]))
    )
    theirs.apply(sites.exclude(worksheet_of(theirs.snapshot)[-1]))
    theirs.apply(new_vessels.freehand(theirs.snapshot, np.array([(400, 520), (400, 600)])))
    before, texts = ours.snapshot, settled(ours, theirs, side)
    assert texts[0] == "Which disc is right?"
    assert {
        "What is this?",
        "Is this a vessel?",
        "How wide is this?",
        "How does this count?",
    } <= set(texts)
    goal = (before, theirs.snapshot)[side]
    assert ours.candidates.anatomy.disc == goal.candidates.anatomy.disc
    assert kind_table(ours.snapshot, goal)[[0, 1], [1, 0]].sum() == 0
    assert edge_widths(ours.candidates)[last] == pytest.approx(edge_widths(goal.candidates)[last])
    assert ours.snapshot.draft.sites.keys() == goal.draft.sites.keys()
    drawn = [(s.trees.length * s.trees.on).sum() for s in (ours.snapshot, goal)]
    assert drawn[0] == pytest.approx(drawn[1], abs=15)


@pytest.mark.parametrize("drawn_by", [0, 1])
def test_a_join_that_either_drew_is_a_disagreement(solved_phantom, drawn_by):
    readings, trees = (
        [editable(solved_phantom), editable(solved_phantom)],
        solved_phantom.snapshot.trees,
    )
    joiner, vein = readings[drawn_by], solved_phantom.reconstruction.vein
    branch = trunks(joiner)[-1]
    others = [
        e for e in trunks(joiner) if trees.root[e] != trees.root[branch] and vein[e] == vein[branch]
    ]
    trunk = min(others, key=lambda e: np.linalg.norm(middle(joiner, e) - middle(joiner, branch)))
    joiner.apply(grafts.join(joiner.snapshot, middle(joiner, branch), middle(joiner, trunk)))
    assert settled(*readings, side=1)
    roots = readings[0].snapshot.trees.root
    assert (roots[branch] == roots[trunk]) == (drawn_by == 1)


def test_a_reading_of_another_photograph_is_refused(phantom_review, sample_review):
    with pytest.raises(InputError, match="another photograph"):
        disagreements(phantom_review.snapshot, sample_review.snapshot)


def test_the_second_grader_is_blind(photograph):
    read(photograph, "Ann", other_kind)
    second = Stepped(photograph, grader="Bob")
    assert not second.snapshot.document.log and not second.view.offer and not second.view.readings
    lone = Stepped(photograph, grader="Cy (adjudicator)")
    assert lone.snapshot is None and "only one reading" in lone.view.message


def test_an_adjudicator_makes_a_third_reading_and_leaves_the_two(window, photograph):
    ann, bob = read(photograph, "Ann", other_kind), read(photograph, "Bob", smaller_disc)
    shutil.copy(SAMPLES / "retina.jpg", photograph.with_name("z.jpg"))
    files = {path: path.read_bytes() for path in photograph.parent.glob("*.vesselunc")}
    app = window(photograph.parent, grader="Ann")  # a grader may adjudicate too
    tab = app.widget.worklist
    app.wait(lambda: "read twice" in tab.list.item(0).text())
    assert "unread" in tab.list.item(1).text()
    app.choose(tab.role, " (adjudicator)")
    app.wait(lambda: app.editor.view.question)
    assert [a.label[:3] for a in app.editor.view.question.answers] == ["Ann", "Bob"]
    app.choose(app.widget.legend.choice, "second")
    app.click(app.middle(app.long_vessels()[0]))
    app.choose(app.widget.legend.choice, "trees")
    for key in "2", *"1" * 20:
        if app.editor.view.question:
            app.press(key)
            app.settle()
            app.wait(lambda: app.editor.view.question or not app.editor.view.asking)
    assert app.widget.review.remaining.text() == "No disagreements are left"
    app.push(app.widget.banner.offer)
    for key in "NP":
        app.press(key)
        app.settle()
    final = app.shown
    assert (final.document.reading.role, final.draft.status) == ("adjudicator", "done")
    assert final.candidates.anatomy.disc == bob.candidates.anatomy.disc
    assert (
        kind_table(final, ann)[[0, 1], [1, 0]].sum()
        == 0
        < kind_table(final, bob)[[0, 1], [1, 0]].sum()
    )
    assert "adjudicated" in tab.list.item(0).text()
    assert all(path.read_bytes() == data for path, data in files.items()) and len(files) == 2
    assert Stepped(photograph, grader="Ann").snapshot.document.log == ann.document.log


def test_a_cohort_uses_the_final_reading_and_gives_the_agreement(tmp_path):
    (folder := tmp_path / "eyes").mkdir()
    for k, side in enumerate([800, 900, 1000]):
        Image.open(SAMPLES / "phantom.png").resize((side, side)).save(
            path := folder / f"<b>{k}.png"
        )
        read(path, "=Ann")
        read(path, "Bob", *[other_kind] * (k == 0))
    final = read(path, "Cy (adjudicator)", smaller_disc)
    out = tmp_path / "out"
    assert main(["run", str(folder), "-o", str(out), "--sampler", "none", "--workers", "1"]) == 0
    table = rows(out / "cohort.csv")
    assert [row["stage"] for row in table] == ["read twice", "read twice", "adjudicated"]
    assert float(table[2]["disc_diameter"]) == pytest.approx(2 * final.candidates.anatomy.disc[2])
    found = {row["measurement"]: row for row in rows(out / "agreement.csv")}
    assert (found["kind"]["first_grader"], found["kind"]["photographs"]) == ("'=Ann", "3")
    assert 0.6 < float(found["kind"]["kappa"]) < 0.98
    length = found["length_all_whole"]
    assert float(length["icc"]) > 0.99 and abs(float(length["bias"])) < 0.01 * float(length["mean"])
    page = (out / "summary.html").read_text()
    assert "&lt;b&gt;0.png" in page and "<b>0.png" not in page and "2.png" not in page
    assert page.count("It awaits adjudication") == 2 and "kappa" in page


def test_the_window_runs_a_cohort_with_progress(window, photograph, tmp_path_factory):
    shutil.copy(SAMPLES / "retina.jpg", photograph.with_name("z.jpg"))
    app, out = window(photograph.parent, samples=64), tmp_path_factory.mktemp("out")
    bar, seen = app.widget.worklist.cohort, set()
    bar.bar.valueChanged.connect(seen.add)
    bar.run(out)
    app.wait(lambda: "The cohort is in" in app.message)
    assert {50, 100} <= seen and [row["status"] for row in rows(out / "cohort.csv")] == ["ok"] * 2
    assert "overlay.png" in (out / "summary.html").read_text()


def test_the_statistics_match_published_examples():
    # Shrout and Fleiss 1979, table 2; and 50 proposals judged by two readers.
    judges = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    assert intraclass_correlation(np.array(judges, float)) == pytest.approx(0.29, abs=0.005)
    assert kappa(np.array([[20, 5], [10, 15]])) == pytest.approx(0.4)


@pytest.mark.parametrize(
    ("statuses", "stage"),
    [
        ([], "unread"),
        (["open"], "in first reading"),
        (["done"], "read once"),
        (["done", "second opinion"], "in second reading"),
        (["done", "ungradable"], "read twice"),
    ],
)
def test_stages(statuses, stage):
    readings = [Progress(False, status) for status in statuses]
    assert stage_of(readings) == stage
    assert stage_of([*readings, Progress(True, "open")]) == "in adjudication"
