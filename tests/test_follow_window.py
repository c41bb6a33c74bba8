"""The Visits tab, with real clicks."""

import numpy as np
import pytest
from conftest import SAMPLES
from PIL import Image
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest
from test_follow import far_vessel

from benchmarks import altered
from napari_vesselunc import decide, reconstruct, save_review
from napari_vesselunc.gui.canvas.visit_layers import MARK
from napari_vesselunc.review.carrying import carried_edges


@pytest.fixture
def visits(window, tmp_path):
    """A window on a later visit, in which one vein has narrowed, with the graded first added."""
    Image.open(SAMPLES / "retina.jpg").resize((900, 900)).save(first := tmp_path / "2024.png")
    graded = reconstruct(first, sampler="none", gap=1)
    vein = altered.whole_vessel(graded.snapshot, far_vessel(graded, vein=True))
    pixels = altered.narrowed(graded.snapshot, vein, 0.65)
    later = altered.rephotographed(pixels, altered.smooth_warp((900, 900), 2), 2)
    Image.fromarray(later).save(tmp_path / "2026.png")
    graded.apply(decide("accept", vein, present=True))
    save_review(graded, tmp_path / "2024.png.vesselunc")

    driver = window(tmp_path / "2026.png", sampler="none")
    driver.viewer.window.resize(1366, 700)
    driver.widget.tabs.setCurrentWidget(tab := driver.widget.visits)
    tab.following.add(first, tmp_path / "missing.png", tmp_path / "2026.png")
    driver.wait(lambda: tab.following.viewed)
    return driver, tab


def pictures(driver):
    return [layer.data for layer in driver.viewer.layers if MARK in layer.metadata]


def click_line(lines, place):
    middle = lines.visualItemRect(lines.item(place)).center()
    QTest.mouseClick(lines.viewport(), Qt.MouseButton.LeftButton, pos=middle)


def test_visits_are_compared_in_every_way(visits, tmp_path):
    driver, tab = visits
    views, changes, main = tab.views, tab.changes, driver.widget.window()
    assert tab.list.lines == ["Visit 1: 2024.png", "Visit 2: this photograph"]
    assert "missing.png" in driver.message and "2026.png: this picture is in" in driver.message
    assert "Arteries (CRAE)" in changes.figures.text() and changes.plot.renderer.isValid()
    driver.click(driver.middle(driver.long_vessels()[0]))  # its line is covered
    driver.settle()
    assert not driver.log

    driver.choose(changes.page, "1")
    assert changes.findings.lines[0].startswith("1  Vein narrowed")
    zoom = driver.viewer.scene.camera.zoom
    driver.choose(views.mode, "Side by side")
    theirs, ours = pictures(driver)
    middle = np.s_[250:650, 250:650, 1]
    assert np.corrcoef(theirs[middle].ravel(), ours[middle].ravel())[0, 1] > 0.95
    assert theirs[middle].mean() == pytest.approx(ours[middle].mean(), rel=0.02)
    assert driver.viewer.canvas.grid.actual_shape(driver.viewer.layers) == (1, 2)
    driver.choose(views.mode, "Swipe")
    views.slider.setValue(views.slider.maximum() // 3)
    (swiped,) = pictures(driver)
    assert (swiped[:, :290] == theirs[:, :290]).all() and (swiped[:, 310:] == ours[:, 310:]).all()
    assert not driver.viewer.canvas.grid.enabled
    driver.choose(views.mode, "Flicker")
    for picture in theirs, ours, theirs:
        driver.wait(lambda picture=picture: np.array_equal(pictures(driver)[0], picture), 10)
    click_line(changes.findings, 0)
    driver.wait(lambda: driver.viewer.scene.camera.zoom > 2 * zoom, 10)

    tab.following.save(tmp_path)
    driver.wait(lambda: (tmp_path / "changes/follow.json").exists())
    click_line(tab.list, 0)
    assert not tab.earlier.isEnabled()
    tab.later.trigger()
    driver.wait(lambda: tab.following.viewed)
    assert changes.findings.lines[0].startswith("1  Vein widened")
    assert (main.width(), main.height()) == (1366, 700)
    driver.editor.show(tab="Review")
    assert not pictures(driver) and driver.viewer.layers.selection.active.name == "Reconstruction"


def test_another_eye_at_the_top_of_the_list_is_named_and_passed_over(visits, tmp_path):
    driver, tab = visits
    Image.open(tmp_path / "2024.png").transpose(0).save(tmp_path / "<b>.png")
    tab.following.add(tmp_path / "<b>.png")
    driver.wait(lambda: len(tab.list.lines) == 3)
    click_line(tab.list, 1)
    tab.earlier.trigger()
    driver.wait(lambda: tab.following.viewed)
    assert tab.list.lines[0] == "Visit 1 (the other eye): <b>.png"
    assert "left eye" in tab.changes.remark.text() and not pictures(driver)
    click_line(tab.list, 2)
    assert tab.changes.heading.text() == "Visit 3 against visit 2" and pictures(driver)
    tab.pool.trigger()
    driver.wait(lambda: tab.following.viewed)
    assert tab.changes.heading.text() == "Within visit 2"
    click_line(tab.list, 1)
    tab.remove.trigger()
    driver.wait(lambda: tab.following.viewed)
    assert tab.list.lines[1] == "Visit 2: this photograph" and not tab.carry_button.isEnabled()


def test_a_review_is_carried_saved_and_undone(visits, tmp_path):
    driver, tab = visits
    driver.push(tab.carry_button)
    driver.settle()
    assert carried_edges(driver.shown.draft, driver.shown.reconstruction.states)[0].any()
    saved = reconstruct(tmp_path / "2026.png", sampler="none", gap=1)
    assert saved.snapshot.draft.carried.sources == ("2024.png",)
    driver.push(driver.widget.banner.offer)
    assert driver.editor.view.asking and not pictures(driver)
    driver.editor.undo()
    driver.settle()
    assert not driver.shown.draft.carried.lent


def test_nothing_of_one_eye_stays_on_the_next_and_an_old_review_is_kept(visits, tmp_path):
    driver, tab = visits
    driver.choose(tab.views.mode, "Side by side")
    driver.editor.open(tmp_path / "2024.png")
    assert not pictures(driver) and tab.list.count() == 1 and not driver.viewer.canvas.grid.enabled
    driver.settle()
    tab.renew.trigger()
    driver.wait(lambda: driver.shown and [edit.action for edit in driver.log] == ["carry"])
    assert len(list(tmp_path.glob("2024.png*.vesselunc"))) == 2
