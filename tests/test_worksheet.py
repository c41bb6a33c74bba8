"""Widths of rendered vessels, and the equivalents as a grader changes them."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest
from test_measure import line, spokes

from benchmarks.measurements_phantom import DISC, exact_candidates
from napari_vesselunc import measurements, reconstruct, settle
from napari_vesselunc.graph.polylines import Polylines
from napari_vesselunc.imaging.widths import measure_widths
from napari_vesselunc.measure import Measurer
from napari_vesselunc.review.edits import sites, sweep
from napari_vesselunc.review.measuring import worksheet_of
from napari_vesselunc.settings import WEIGHTS


@pytest.mark.parametrize("blur", [0.6, 1.5])
@pytest.mark.parametrize(("width", "scale"), [(5, 1), (8, 0.7), (8, 3), (13, 1)])
def test_a_cylinders_diameter_is_found_at_any_blur_and_resolution(width, scale, blur):
    rows, columns = np.indices((round(120 * scale),) * 2) / scale
    chords = [
        np.sqrt(
            np.maximum(
                width**2 - 4 * (0.8 * (rows - 60) - 0.6 * (columns - 60) + d / scale) ** 2, 0
            )
        )
        for d in (-0.33, 0, 0.33)
    ]
    light = cv2.GaussianBlur(np.exp(-0.04 * np.mean(chords, axis=0)), (0, 0), blur * scale)
    noisy = 140 * light + np.random.default_rng(0).normal(0, 0.7, light.shape)
    centreline = Polylines.of([scale * (60 + np.outer(np.arange(-25, 26), [0.6, 0.8]))])
    profile, found = measure_widths(np.dstack([np.uint8(noisy)] * 3), centreline, scale, WEIGHTS)
    assert np.median(profile[:, 0]) == pytest.approx(width * scale, rel=0.06)
    assert found == pytest.approx(blur, abs=0.35)


def knudtson(widths, k=0.88):
    widths = sorted(widths)[-6:]
    while len(widths) > 1:
        half = len(widths) // 2
        widths = sorted(
            [k * np.hypot(widths[i], widths[-1 - i]) for i in range(half)] + widths[half:-half]
        )
    return widths[0]


class Sheet:
    """Six arteries, of which the widest forks `at` that many disc radii."""

    def __init__(self, at):
        fork, others = DISC + 50 * at, spokes([9, 8, 7, 6, 5, 4.5, 3])[1:]
        branches = [line(fork, 200 * np.exp(0.2j * side), 7.25, 0, 0) for side in (1, -1)]
        self.candidates, self.states = exact_candidates(
            [line(DISC + 40, fork - DISC - 40, 9), *branches, *others]
        )
        self.sites = {}

    def apply(self, edit):
        self.sites |= {site.edge: site for site in edit.sites}

    def __getitem__(self, column):
        return next(
            m
            for m in Measurer(self.candidates, None, self.sites).measure(self.states)
            if m.key.column == column
        ).value

    @property
    def vessels(self):
        return Measurer(self.candidates, None, self.sites).worksheet(self.states)

    def vessel(self, width):
        return min(self.vessels, key=lambda vessel: abs(vessel.width - width))


def test_a_fork_moves_the_equivalent_smoothly():
    values = [Sheet(at)["crae_B"] for at in np.arange(1.9, 3.15, 0.1)]
    assert values[0] == pytest.approx(knudtson([7.25, 7.25, 8, 7, 6, 5]), rel=2e-3)
    assert values[-1] == pytest.approx(knudtson([9, 8, 7, 6, 5, 4.5]), rel=2e-3)
    assert np.abs(np.diff(np.log(values))).max() < 0.01


def test_each_word_of_a_grader_gives_knudtsons_value_for_the_listed_vessels():
    sheet = Sheet(2.5)
    assert [sheet.vessel(width).share for width in (9, 7.25, 8)] == pytest.approx([0.5, 0.5, 1])
    steps = [
        (lambda: sites.use_branches(sheet.vessel(9)), [7.25, 7.25, 8, 7, 6, 5]),
        (lambda: sites.use_trunk(sheet.vessel(7.25), sheet.vessels), [9, 8, 7, 6, 5, 4.5]),
        (lambda: sites.exclude(sheet.vessel(8)), [9, 7, 6, 5, 4.5, 3]),
        (lambda: sites.place_walls(sheet.vessel(6), -2, 4.5), [9, 7, 6.5, 5, 4.5, 3]),
        (lambda: sites.exclude(sheet.vessel(9)), [7, 6.5, 5, 4.5, 3]),
    ]
    for edit, widths in steps:
        sheet.apply(edit())
        assert sorted(v.width for v in sheet.vessels if v.share) == pytest.approx(
            sorted(widths), rel=3e-3
        )
        assert (sheet["crae_B"], sheet["crae_vessels_B"]) == pytest.approx(
            (knudtson(widths), len(widths)), rel=3e-3
        )
    assert sites.wall_offsets(sheet.vessel(6.5)) == pytest.approx((-2, 4.5), abs=0.02)
    assert sheet["crae_in_discs_B"] == pytest.approx(sheet["crae_B"] / 100)


def test_trimming_measures_only_that_stretch():
    vessel = Sheet(1.5).vessel(8)
    bulging = replace(
        vessel, profile=vessel.profile * np.where(np.arange(len(vessel.line)) < 40, 2, 1)[:, None]
    )
    assert sites.trim(bulging, 45, 120).sites[0].width[0] == pytest.approx(8)


def test_intervals_narrow_with_a_review_and_widen_with_blur(sample_review):
    def reach(review):
        crae = next(m for m in measurements(review) if m.key.column == "crae_B")
        return (crae.high - crae.low) / crae.value

    before = reach(sample_review)
    assert (
        reach(
            reconstruct(cv2.GaussianBlur(sample_review.snapshot.pixels, (0, 0), 2.5), samples=256)
        )
        > before
    )
    for stop in sweep.stops(sample_review.snapshot):
        sample_review.apply(sweep.confirm(sample_review.snapshot, stop))
    assert reach(settle(sample_review)) < before


def test_a_grader_checks_the_worksheet_by_keyboard_and_mouse(window):
    app = window()
    tab = app.widget.measure
    app.widget.tabs.setCurrentWidget(tab)

    def after(action):
        action()
        app.settle()
        app.wait(lambda: tab.worksheet.vessel and app.editor.findings.measurements)
        return tab.worksheet.vessel, tab.headline.text()

    first, numbers = after(lambda: None)
    assert first.name == "A1" and {"A1", "V1", "Zone B"} <= set(
        app.viewer.layers["Names"].text.values
    )
    second, _ = after(lambda: app.press("Down"))
    excluded, changed = after(lambda: app.press("X"))
    assert (second.name, excluded.state, excluded.share) == (
        "A2",
        "excluded",
        0,
    ) and changed != numbers
    assert app.shown.reconstruction.selected[excluded.edges].all()
    after(lambda: app.press("U"))
    trimmed, _ = after(lambda: app.press("BracketLeft"))
    assert trimmed.measured.argmax() >= second.measured.argmax() + 5

    def drag():
        QTest.mousePress(
            strip := tab.worksheet.strip, Qt.MouseButton.LeftButton, pos=QPoint(99, 60)
        )
        QTest.mouseMove(strip, QPoint(99, 85))
        QTest.mouseRelease(strip, Qt.MouseButton.LeftButton, pos=QPoint(99, 85))

    assert after(drag)[0].width > 1.3 * second.width
    after(lambda: app.press("Return"))
    assert [v.state for v in worksheet_of(app.shown)].count("confirmed") == 1
    swapped, _ = after(lambda: app.press("K"))
    assert app.log[-1].action == "vein" and swapped is not None
