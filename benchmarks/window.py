"""Times in the real window, driven by mouse and key events. Needs a display."""

import shutil
import sys
import time
from pathlib import Path

import napari
import numpy as np
from qtpy.QtCore import QTimer
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

from benchmarks.common import SCRATCH, report
from napari_vesselunc.gui.canvas import Canvas
from napari_vesselunc.gui.launch import dock
from napari_vesselunc.gui.widget import VesselWidget
from napari_vesselunc.settings import Settings
from tests.driver import Driver

STALLS = []


def watch(owner, name):
    """Our code runs on the event loop only through these calls."""
    method = getattr(owner, name)

    def watched(self, *args):
        start = time.perf_counter()
        method(self, *args)
        STALLS.append(time.perf_counter() - start)

    setattr(owner, name, watched)


def until(action, condition):
    start = time.perf_counter()
    action()
    while not condition():
        QApplication.processEvents()
        time.sleep(0.001)
    return 1000 * (time.perf_counter() - start)


def edits(app, name, rng):
    widget, clicks, answers, traces = app.widget, [], [], []

    def drawn(count):
        view = widget.scene.view
        return view.revision > count and "Reconstruction" not in widget.scene.canvas.pending

    app.settle()
    QTest.qWait(4000)
    app.canvas.setUpdatesEnabled(False)  # the targets leave the paint out
    STALLS.clear()
    for edge in rng.choice(app.long_vessels()[:150], 30, replace=False):
        count = app.view.revision
        clicks.append(
            until(
                lambda edge=edge: app.click(app.middle(edge)),
                lambda count=count: (
                    drawn(count) or (not widget.live.busy and "contra" in app.message)
                ),
            )
        )
        QTest.qWait(int(rng.uniform(100, 400)))
    report(f"{name}: click to reconstruction, p95 ms", np.percentile(clicks, 95), "≤ 100")
    if app.view.draft.candidates.anatomy:
        until(lambda: app.press("Q"), lambda: widget.guide.question)
        for _ in range(20):
            QTest.qWait(900)
            chances = np.array([answer.probability for answer in widget.guide.question.answers])
            key = str(1 + rng.choice(len(chances), p=chances / chances.sum()))
            answers.append(
                until(
                    lambda key=key: app.press(key),
                    lambda: widget.guide.question or "contra" in app.message,
                )
            )
            until(lambda: widget.guide.question or app.press("Q"), lambda: widget.guide.question)
        report(f"{name}: answer to next question, p95 ms", np.percentile(answers, 95), "≤ 200")
        app.press("Z")
        app.press("T")
        candidates = app.view.draft.candidates
        missed = np.argsort(
            -candidates.paths.lengths * ~(app.view.reconstruction.selected | candidates.is_link)
        )
        for start, stop in candidates.paths.tips[missed[:10]]:
            QTest.qWait(300)
            app.click(start)
            traces.append(until(lambda stop=stop: app.click(stop), lambda: not widget.live.busy))
        report(f"{name}: two-click trace, median ms", np.median(traces), "≤ 100")
    report(f"{name}: longest stall while editing, ms", 1000 * max(STALLS), "≤ 50")
    app.canvas.setUpdatesEnabled(True)


def main(data):
    watch(Canvas, "_next")
    watch(VesselWidget, "refresh")
    rng, viewer = np.random.default_rng(0), napari.Viewer()
    viewer.window.resize(1500, 950)
    QTest.qWait(500)
    start = time.perf_counter()
    app = Driver(dock(viewer, [], Settings()))
    until(lambda: None, lambda: "Photograph" in viewer.layers and app.drawn("Reconstruction"))
    report(
        "seconds from napari's start-up to the sample's reconstruction",
        time.perf_counter() - start,
        "≤ 2",
    )
    app.settle()
    report("longest stall while the layers are first made, ms", 1000 * max(STALLS), "≤ 50")
    edits(app, "sample", rng)
    folder = shutil.copytree(data / "DRIVE/test/images", SCRATCH / "images")
    app.widget.open(folder)
    app.wait(lambda: app.view and app.view.review.origin.path)
    edits(app, "DRIVE", rng)
    waits = []
    STALLS.clear()
    for _ in range(5):
        QTest.qWait(3000)
        canvas = app.widget.scene.canvas
        waits.append(
            until(
                lambda: app.press("N"),
                lambda canvas=canvas: (
                    app.widget.scene.view and "Reconstruction" not in canvas.pending
                ),
            )
        )
    report("next image of a worklist, most ms", max(waits), "≤ 500")
    report("longest stall while switching image, ms", 1000 * max(STALLS), "≤ 50")
    app.widget.open(Path(shutil.copy(data / "HRF/images/10_dr.JPG", SCRATCH)))
    edits(app, "HRF", rng)
    app.widget.settings = Settings(model="paper")
    app.widget.open(folder / "20_test.tif")
    edits(app, "DRIVE, paper's model", rng)
    QTimer.singleShot(0, viewer.close)
    QTest.qWait(200)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
