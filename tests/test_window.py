import json
import shutil

import napari
import numpy as np
import pytest
from brute_force import is_valid_forest
from conftest import SAMPLES
from driver import Driver
from PIL import Image, ImageDraw
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QFileDialog
from stepped import Stepped
from test_learning import save_reviews

from napari_vesselunc import decide, reconstruct, save_review
from napari_vesselunc.api import Review
from napari_vesselunc.cli import main
from napari_vesselunc.gui.tools import TOOLS
from napari_vesselunc.io.costs_file import read_costs
from napari_vesselunc.opening import sample_photograph
from napari_vesselunc.review.edits import sweep


def choose(app, entry, path, monkeypatch):
    """An entry of the File menu, with `path` picked in its dialog."""
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_, **__: str(path))
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_, **__: (str(path), ""))
    next(a for a in app.widget.files.actions() if a.text().startswith(entry)).trigger()


def test_open_edit_undo_save_reopen(window, tmp_path):
    app = window(samples=None)
    app.converge()
    assert app.shown.marginals.converged
    assert {"Photograph", "Candidates", "Reconstruction", "Uncertainty"} <= {
        layer.name for layer in app.viewer.layers
    }
    assert app.drawn("Uncertainty")
    edge, other = app.long_vessels()[:2]
    before, drawn = app.shown.reconstruction.states, app.drawn("Reconstruction")
    app.move(app.middle(edge))
    assert "% likely" in app.widget.legend.pointer.text()

    app.click(app.middle(edge))
    app.settle()
    assert not app.shown.reconstruction.selected[edge]
    assert edge in app.editor.view.changed
    assert app.drawn("Reconstruction") < drawn
    app.wait(lambda: app.shown.marginals)
    assert app.shown.marginals.present[edge] == 0

    app.press("Z", Qt.KeyboardModifier.ControlModifier)
    app.settle()
    assert np.array_equal(app.shown.reconstruction.states, before)
    app.push(app.widget.redo_button)
    app.move(app.middle(other))
    app.press("A")
    app.widget.files.save_as(tmp_path / "sample")
    app.settle()
    log = app.log
    assert [edit.action for edit in log] == ["reject", "undo", "redo", "accept"]

    app.viewer.open(tmp_path / "sample.vesselunc", plugin="napari-vesselunc")
    app.settle()
    assert app.log == log
    assert not app.shown.reconstruction.selected[edge]
    assert "Photograph" in app.viewer.layers and app.viewer.layers["Photograph"].visible
    app.press("U")
    app.press("U")
    app.settle()
    assert app.shown.reconstruction.selected[edge]


def test_the_window_agrees_with_the_api(window, photograph):
    app, expected = window(photograph), reconstruct(photograph, samples=512)
    app.converge()
    app.wait(lambda: app.shown.reconstruction.gap <= 1e-4)
    assert np.array_equal(app.shown.reconstruction.states, expected.reconstruction.states)
    assert np.array_equal(app.shown.marginals.probabilities, expected.marginals.probabilities)


def test_questions_alternatives_and_sweep(window):
    app = window()
    app.converge()
    app.press("Q")
    for key in "120":
        app.wait(lambda: app.editor.view.question)
        question, (low, high) = app.editor.view.question, app.widget.layers.visible_box
        assert all(
            ((low < point) & (point < high)).all() for point in map(app.middle, question.edges)
        )
        app.press(key)
        app.press(key)  # a bounce must not answer a question that nobody has seen
        app.settle()
        expected = question.cannot_tell if key == "0" else question.answers[int(key) - 1].edit
        assert app.log[-1].action == expected.action
    assert len(app.log) == 3

    app.press("Z")
    app.converge()
    app.press("M")
    app.drag([(300, 300), (400, 500), (600, 700)])
    app.wait(lambda: app.editor.view.question)
    chosen, edges = app.editor.view.question.answers[-1], app.editor.view.question.edges
    app.push(app.widget.review.card.buttons[len(app.editor.view.question.answers) - 1])
    app.settle()
    if app.widget.banner.offer.isVisible() and "contradicts" in app.message:
        app.push(app.widget.banner.offer)
        app.settle()
    assert np.array_equal(app.shown.reconstruction.selected[edges], chosen.preview[edges] > 0)

    for key in ("W", "W", "Return"):
        app.press(key)
        app.settle()
    seen = [sweep.is_inspected(app.shown, stop) for stop in sweep.stops(app.shown)]
    assert seen[:3] == [True, True, False]


def test_each_tool_is_one_step(window, photograph):
    app = window(photograph)
    path = app.shown.draft.candidates.paths[app.long_vessels()[0]]
    middle = path[len(path) // 2]
    strokes = {
        "Trace": [(400, 520), (400, 600)],
        "Draw": [(420, 520), (430, 560), (420, 600)],
        "Cut": [middle],
        "Join": [(420, 600), (400, 560)],
        "Redraw": [(420, 525), (440, 550), (430, 560)],
        "Width": [middle - 6, middle + 6],
        "Lasso": [(380, 500), (380, 620), (450, 620), (450, 500)],
        "Disc": [(390, 200), (390, 260)],
        "Fovea": [(410, 440)],
    }
    for count, (name, points) in enumerate(strokes.items(), 1):
        centre = app.viewer.scene.camera.center
        app.press(TOOLS[name].key)
        for point in points if TOOLS[name].clicks else []:
            app.click(point)
        if not TOOLS[name].clicks:
            app.drag(points)
        app.settle()
        if "contradicts" in app.message:
            app.push(app.widget.banner.offer)
            app.settle()
        assert len(app.log) == count, (name, app.message)
        assert app.viewer.scene.camera.center == centre
    assert app.shown.draft.candidates.anatomy.disc == pytest.approx((390, 200, 60), abs=2)


def test_hiding_overlays_red_free_heat_maps_and_measurements(window, photograph):
    app = window(photograph, samples=32)
    app.press("H")
    app.settle()
    assert not app.drawn("Reconstruction")
    app.press("H")
    app.press("G")
    app.choose(app.widget.legend.choice, "difference")
    app.widget.tabs.setCurrentWidget(app.widget.measure)
    app.converge()
    assert app.drawn("Reconstruction")
    assert np.ptp(app.viewer.layers["Photograph"].data, axis=2).max() == 0
    assert set(app.shown.by_sampler) == {"gibbs", "perturb"}
    assert app.drawn("Reconstruction") > 500
    app.choose(app.widget.measure.page, "1")
    table = app.widget.measure.table
    assert any("px" in table.topLevelItem(k).text(1) for k in range(table.topLevelItemCount()))
    app.push(app.widget.measure.rank)
    app.converge()
    assert app.editor.view.rank_by.name == "crae"
    assert app.editor.findings.questions is not None


def test_a_contradiction_is_named_and_can_be_replaced(window):
    app = window()
    edge = app.long_vessels()[0]
    app.move(app.middle(edge))
    was_vein = app.shown.reconstruction.states[edge] % 2 == 0
    app.press("L")
    app.editor.edit(lambda _: decide("other kind", [edge], vein=not was_vein))
    app.settle()
    assert "no. 1 (confirm a tree)" in app.message
    app.push(app.widget.banner.offer)
    app.settle()
    assert (app.shown.reconstruction.states[edge] % 2 == 0) != was_vein


def test_pause_and_stop(window):
    app = window(samples=10**6)
    app.wait(lambda: app.shown.marginals)
    app.push(app.widget.progress.pause)
    assert "Paused" in app.widget.progress.state.text()
    count = app.shown.marginals.count
    app.push(app.widget.progress.pause)
    app.wait(lambda: app.shown.marginals.count > count)
    app.push(app.widget.progress.cancel)
    assert not app.editor.findings.sampling


def test_a_note_keeps_the_samples_and_an_ungradable_image_has_no_measurements(window, photograph):
    app = window(photograph)
    app.widget.tabs.setCurrentWidget(app.widget.measure)
    app.converge()
    app.wait(lambda: any(measured.value for measured in app.editor.findings.measurements))
    marginals = app.shown.marginals
    app.choose(app.widget.worklist.status, "ungradable")
    app.settle()
    app.wait(lambda: app.editor.findings.measurements and app.editor.findings.questions is not None)
    assert app.shown.marginals is marginals and not app.editor.findings.sampling
    assert {measured.reason for measured in app.editor.findings.measurements} == {
        "the image is ungradable"
    }


def test_a_key_never_edits_a_vessel_that_the_view_has_jumped_away_from(window):
    app = window()
    app.converge()
    app.move(app.middle(app.long_vessels()[0]))
    app.press("Q")
    app.wait(lambda: app.editor.view.question)
    app.press("R")
    app.settle()
    assert not app.log and "Point at a vessel" in app.message


def test_the_file_menu_exports_and_compares(window, photograph, tmp_path, monkeypatch):
    app = window(photograph)
    save_review(Review(app.shown), other := tmp_path / "other.vesselunc")
    app.click(app.middle(edge := app.long_vessels()[0]))
    app.converge()
    choose(app, "Export results", tmp_path, monkeypatch)
    app.wait(lambda: "The results are in" in app.message)
    assert main(["run", str(photograph), "-o", str(tmp_path / "cli"), "--samples", "512"]) == 0
    ours, theirs = (
        json.loads((folder / "phantom/graph.json").read_text())["edges"]
        for folder in (tmp_path, tmp_path / "cli")
    )
    assert ours[edge]["fixed"] is False
    assert [e["selected"] for e in ours] == [e["selected"] for e in theirs]
    assert [e["marginal_artery"] for e in ours] == [e["marginal_artery"] for e in theirs]

    choose(app, "Compare with", other, monkeypatch)
    app.wait(lambda: app.editor.view.question)
    assert "disagreement" in app.widget.review.remaining.text()
    assert edge in app.editor.view.question.edges


def test_a_drive_folder_shows_the_experts_tracing(window, tmp_path):
    for folder in "images", "1st_manual":
        (tmp_path / folder).mkdir()
    shutil.copy(SAMPLES / "phantom.png", tmp_path / "images/01_test.png")
    label = Image.new("L", Image.open(SAMPLES / "phantom.png").size)
    ImageDraw.Draw(label).line([(200, 400), (600, 400)], 255, 3)
    label.save(tmp_path / "1st_manual/01_manual1.gif")
    app = window(tmp_path)
    app.converge()
    glow = app.drawn("Uncertainty")
    app.push(app.widget.worklist.expert)
    app.wait(lambda: "F1" in app.widget.worklist.scores.text())
    app.settle()
    starts = app.viewer.layers["Uncertainty"].data[: app.drawn("Uncertainty"), 0]
    assert np.allclose([starts.min(axis=0), starts.max(axis=0)], [(400, 200), (400, 600)], atol=4)
    app.push(app.widget.worklist.expert)
    app.settle()
    assert app.drawn("Uncertainty") == glow


def test_the_file_menu_learns_and_uses_the_model(
    window, photograph, solved_sample, tmp_path, monkeypatch
):
    save_reviews(solved_sample, tmp_path, "remove")
    app = window()
    choose(app, "Learn from", tmp_path, monkeypatch)
    app.wait(lambda: "Wrote" in app.message)
    app.push(app.widget.banner.offer)
    choose(app, "Open a photograph", photograph, monkeypatch)
    app.settle()
    assert (
        app.shown.document.costs
        == read_costs(tmp_path / "learned-model.json")
        != solved_sample.snapshot.document.costs
    )


def test_rapid_clicks_deleted_layers_and_switching(window, photograph):
    app = window()
    for edge in app.long_vessels()[:12]:
        app.click(app.middle(edge))
    app.viewer.layers.remove("Uncertainty")
    app.editor.open_paths(photograph)
    assert app.shown is None
    app.converge()
    assert app.shown.document.subject.name == "phantom.png" and not app.log
    assert "Uncertainty" in app.viewer.layers
    first = Stepped(sample_photograph).snapshot
    assert len(first.document.log) == 12
    assert is_valid_forest(first.candidates.ends, first.reconstruction.states, 2)
    app.click(app.middle(app.long_vessels()[0]))
    app.viewer.layers.clear()
    app.settle()
    assert app.shown is None and not app.viewer.layers


def test_an_unreadable_file_gets_one_plain_message(window, tmp_path):
    (tmp_path / "<b>notes.png").write_text("not a picture")
    app = window(tmp_path / "<b>notes.png")
    app.wait(lambda: app.message)
    assert app.shown is None
    assert app.message.startswith("<b>notes.png: ") and "\n" not in app.message
    assert app.widget.banner.text.textFormat() == Qt.TextFormat.PlainText


def test_a_worklist(window, tmp_path):
    for folder, name in ("images", "21_a.png"), ("images", "22_b.jpg"), ("mask", "21_a_mask.png"):
        (tmp_path / folder).mkdir(exist_ok=True)
        shutil.copy(
            SAMPLES / ("retina.jpg" if "jpg" in name else "phantom.png"), tmp_path / folder / name
        )
    app = window(tmp_path)
    day = app.widget.worklist
    app.wait(lambda: app.shown)
    app.settle()
    assert [item.path.name for item in app.editor.worklist.items] == ["21_a.png", "22_b.jpg"]
    QTest.keyClicks(day.note, "a hazy one")
    app.choose(day.status, "done")
    app.settle()
    app.click(app.middle(app.long_vessels()[0]))
    app.settle()
    assert "marked done" in app.message
    app.press("N")
    app.settle()
    assert app.shown.document.subject.name == "22_b.jpg"
    app.press("P")
    app.settle()
    assert (app.shown.draft.status, app.shown.draft.note, app.shown.draft.edit_count) == (
        "done",
        "a hazy one",
        0,
    )
    app.editor.worklist.sort_by_expected_error(app.editor.settings)
    app.wait(lambda: day.list.item(0).text().startswith("22_b.jpg"))


def test_the_plugin_menu_the_sample_and_the_writer(qtbot, tmp_path):
    viewer = napari.Viewer()
    viewer.open_sample("napari-vesselunc", "retina")
    app = Driver(viewer.window.add_plugin_dock_widget("napari-vesselunc")[1])
    app.settle()
    app.click(app.middle(app.long_vessels()[0]))
    app.settle()
    viewer.layers["Reconstruction"].save(str(tmp_path / "a.vesselunc"), plugin="napari-vesselunc")
    viewer.close()  # in mid-solve
    assert reconstruct(tmp_path / "a.vesselunc", sampler="none").snapshot.draft.edit_count == 1
