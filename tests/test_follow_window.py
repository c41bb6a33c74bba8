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
from napari_vesselunc.gui.visits_tab import TAB, VisitsTab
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
    if not (tab := getattr(driver.widget, "visits", None)):
        tab = driver.widget.visits = VisitsTab(driver.editor, driver.viewer)
        driver.widget.tabs.addTab(tab, TAB)
    driver.editor.show(tab=TAB)
    tab.add(first, tmp_path / "missing.png")
    driver.wait(lambda: tab.viewed)
    return driver, tab


def pictures(driver):
    return [layer.data for layer in driver.viewer.layers if layer.name.startswith("Visit")]


def test_visits_are_compared_in_every_way(visits, tmp_path):
    driver, tab = visits
    assert tab.list.count() == 2 and "Arteries (CRAE)" in tab.summary.text()
    assert tab.minimumSizeHint().width() <= 330 and tab.minimumSizeHint().height() <= 480
    assert driver.viewer.layers.selection.active.name == "Reconstruction"
    assert tab.findings.item(0).text().startswith("1  Vein narrowed")
    zoom, row = driver.viewer.scene.camera.zoom, tab.findings.visualItemRect(tab.findings.item(0))
    QTest.mouseClick(tab.findings.viewport(), Qt.MouseButton.LeftButton, pos=row.center())
    driver.wait(lambda: driver.viewer.scene.camera.zoom > 2 * zoom, 10)

    driver.choose(tab.mode, "Side by side")
    theirs, ours = pictures(driver)
    middle = np.s_[250:650, 250:650, 1]
    assert np.corrcoef(theirs[middle].ravel(), ours[middle].ravel())[0, 1] > 0.95
    assert driver.viewer.canvas.grid.actual_shape(driver.viewer.layers) == (1, 2)
    driver.choose(tab.mode, "Swipe")
    tab.slider.setValue(33)
    (swiped,) = pictures(driver)
    assert (swiped[:, :290] == theirs[:, :290]).all() and (swiped[:, 310:] == ours[:, 310:]).all()
    assert not driver.viewer.canvas.grid.enabled
    driver.choose(tab.mode, "Flicker")
    for picture in theirs, ours, theirs:
        driver.wait(lambda picture=picture: np.array_equal(pictures(driver)[0], picture), 10)

    tab.save(tmp_path)
    driver.wait(lambda: (tmp_path / "changes/follow.json").exists())
    driver.push(tab.earlier_button)  # it is first already
    tab.list.setCurrentRow(1)
    QTest.mouseClick(
        tab.list.viewport(),
        Qt.MouseButton.LeftButton,
        pos=tab.list.visualItemRect(tab.list.item(1)).center(),
    )
    driver.push(tab.earlier_button)
    driver.wait(lambda: tab.viewed)
    assert tab.findings.item(0).text().startswith("1  Vein widened")
    driver.editor.show(tab="Review")
    assert not pictures(driver)


def test_a_review_is_carried_saved_and_undone(visits, tmp_path):
    driver, tab = visits
    driver.push(tab.carry_button)
    driver.settle()
    assert carried_edges(driver.shown.draft, driver.shown.reconstruction.states)[0].any()
    saved = reconstruct(tmp_path / "2026.png", sampler="none", gap=1)
    assert saved.snapshot.draft.carried.sources == ("2024.png",)
    driver.editor.undo()
    driver.settle()
    assert not driver.shown.draft.carried.lent


def test_nothing_of_one_eye_stays_on_the_next_and_an_old_review_is_kept(visits, tmp_path):
    driver, tab = visits
    driver.choose(tab.mode, "Side by side")
    driver.editor.open(tmp_path / "2024.png")
    assert not pictures(driver) and tab.list.count() == 1 and not driver.viewer.canvas.grid.enabled
    driver.settle()
    tab.renew_action.trigger()
    driver.wait(lambda: driver.shown and [edit.action for edit in driver.log] == ["carry"])
    assert len(list(tmp_path.glob("2024.png*.vesselunc"))) == 2
