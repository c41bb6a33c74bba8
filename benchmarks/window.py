"""Times in the real window, driven by mouse and key events. Needs a display."""

import argparse
import shutil
import time
from pathlib import Path

import numpy as np
from qtpy.QtCore import QEventLoop, QTimer

from benchmarks.common import SCRATCH, large_photograph, report
from benchmarks.heartbeat import Heartbeat
from napari_vesselunc import save_review
from napari_vesselunc.api import Review
from napari_vesselunc.gui.launch import open_window
from napari_vesselunc.opening import SAMPLE
from napari_vesselunc.settings import Settings
from tests.driver import Driver


def until(action, condition):
    """Milliseconds, in a real event loop."""
    start, loop, poll = time.perf_counter(), QEventLoop(), QTimer()
    poll.timeout.connect(lambda: condition() and loop.quit())
    poll.start(4)
    action()
    loop.exec()
    poll.stop()
    return 1000 * (time.perf_counter() - start)


def idle(milliseconds):
    loop = QEventLoop()
    QTimer.singleShot(int(milliseconds), loop.quit)
    loop.exec()


def edited(app, action):
    """Until the new reconstruction is in its layer, or the edit is refused."""
    log = app.log
    return until(action, lambda: app.log is not log or not app.editor.busy)


def clicks(app, rng):
    for edge in rng.choice(app.long_vessels()[:150], 30, replace=False):
        yield edited(app, lambda edge=edge: app.click(app.middle(edge)))
        idle(rng.uniform(100, 1200))


def answers(app, rng):
    app.choose(app.widget.review.goal, "every vessel")
    until(lambda: app.press("Q"), lambda: app.editor.view.question)
    for _ in range(20):
        if not app.editor.view.question:
            break
        idle(900)
        answers = app.editor.view.question.answers
        chances = np.nan_to_num([answer.probability * (not answer.tool) for answer in answers])
        chances[0] += 0.01
        key = str(1 + rng.choice(len(chances), p=chances / chances.sum()))
        yield until(
            lambda key=key: app.press(key),
            lambda answers=answers: not app.editor.busy and _is_past(app.editor.view, answers),
        )
    app.press("Z")


def _is_past(view, answers):
    return not view.asking or (view.question and view.question.answers is not answers)


def traces(app):
    app.press("T")
    candidates = app.shown.draft.candidates
    missed = candidates.paths.lengths * ~(app.shown.reconstruction.selected | candidates.is_link)
    for start, stop in candidates.paths.tips[np.argsort(-missed)[:10]]:
        idle(300)
        app.click(start)
        idle(300)
        yield edited(app, lambda stop=stop: app.click(stop))
    app.press("Escape")


def other_features(app):
    """Pairs of a name and milliseconds."""
    widget = app.widget
    until(lambda: None, lambda: not app.editor.findings.sampling)
    yield (
        "measurements",
        until(
            lambda: widget.tabs.setCurrentWidget(widget.measure),
            lambda: app.editor.findings.measurements,
        ),
    )
    box = np.outer([0.4, 0.6], app.shown.draft.candidates.shape)
    yield (
        "alternatives",
        until(lambda: app.editor.show(alternatives_in=box), lambda: app.editor.view.question),
    )
    app.press("Z")
    yield (
        "export",
        until(lambda: widget.files.export(SCRATCH), lambda: "results are in" in app.message),
    )
    save_review(Review(app.shown), other := SCRATCH / "other.vesselunc")
    yield "", 0  # that save was the benchmark's own
    yield "undo", edited(app, lambda: app.press("U"))
    yield (
        "compare",
        until(
            lambda: widget.files.compare(other),
            lambda: app.editor.view.question or "settled" in app.message,
        ),
    )
    app.press("Z")


def session(app, name, path, heart):
    rng = np.random.default_rng(0)
    before = app.shown.document.unedited
    heart.longest()
    wait = until(
        lambda: app.editor.open_paths(*path),
        lambda: (
            app.shown
            and app.shown.document.unedited is not before
            and not app.widget.layers.pending
        ),
    )
    until(lambda: None, lambda: app.shown.marginals)
    report(f"{name}: open to reconstruction, ms", wait)
    report(f"{name}: longest stall while opening, ms", heart.longest(), "≤ 100")
    report(
        f"{name}: click to reconstruction, p95 ms", np.percentile([*clicks(app, rng)], 95), "≤ 100"
    )
    if app.shown.draft.candidates.anatomy:
        report(
            f"{name}: answer to next question, p95 ms",
            np.percentile([*answers(app, rng)], 95),
            "≤ 100",
        )
        report(f"{name}: two-click trace, median ms", np.median([*traces(app)]), "≤ 100")
    until(lambda: None, lambda: not app.editor.findings.sampling)
    idle(1500)  # for the proof
    report(f"{name}: longest stall while editing, ms", heart.longest(), "≤ 100")
    report_features(name, other_features(app), heart)


def report_features(name, features, heart):
    for feature, wait in features:
        stall = heart.longest()
        if feature:
            report(f"{name}: {feature}, and its longest stall, ms", f"{wait:.0f}, {stall:.0f}")


def worklist(app, heart):
    waits = []
    for _ in range(5):
        app.click(app.middle(app.long_vessels()[0]))  # for learning from
        idle(3000)
        waits.append(
            until(
                lambda: app.press("N"),
                lambda: app.shown and "Reconstruction" not in app.widget.layers.pending,
            )
        )
    report("next image of a worklist, most ms", max(waits), "≤ 500")
    report("longest stall while switching image, ms", heart.longest(), "≤ 100")


def folder_features(app, folder):
    widget, worklist = app.widget, app.editor.worklist
    yield "expert's tracing", until(widget.worklist.expert.click, widget.worklist.scores.text)
    widget.worklist.expert.click()
    yield (
        "most uncertain first",
        until(
            lambda: worklist.sort_by_expected_error(app.editor.settings),
            lambda: all(item.expected_error for item in worklist.items),
        ),
    )
    yield "learn", until(lambda: widget.files.learn(folder), lambda: "Learnt" in app.message)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("inputs", nargs="*", help="sample, DRIVE, HRF, 24-megapixel or paper")
    parser.add_argument("--paint", action="store_true", help="count the painting too")
    args = parser.parse_args()
    data, chosen = args.data, args.inputs
    app = Driver(open_window([], Settings()))
    app.viewer.window.resize(1366, 740)
    app.converge()
    app.widget.window().setUpdatesEnabled(args.paint)
    folder, heart = shutil.copytree(data / "DRIVE/test", SCRATCH / "test") / "images", Heartbeat()
    inputs = {
        "sample": lambda: [Path(shutil.copy(SAMPLE, SCRATCH))],
        "DRIVE": lambda: [folder],
        "HRF": lambda: [Path(shutil.copy(data / "HRF/images/10_dr.JPG", SCRATCH))],
        "24-megapixel": lambda: [large_photograph(data)],
        "paper": lambda: [folder / "20_test.tif"],
    }
    for name in chosen or inputs:
        app.editor.settings = Settings(model="paper" if name == "paper" else None)
        session(app, name, inputs[name](), heart)
        if name == "DRIVE":
            worklist(app, heart)
            report_features(name, folder_features(app, folder), heart)
    app.viewer.close()


if __name__ == "__main__":
    main()
