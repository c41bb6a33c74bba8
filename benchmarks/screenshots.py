"""Take the manual's pictures of the sample. Needs a display."""

import shutil
from pathlib import Path

from qtpy.QtTest import QTest

from benchmarks.common import PICTURES, SCRATCH
from napari_vesselunc.gui.launch import open_window
from napari_vesselunc.opening import SAMPLE
from napari_vesselunc.settings import ADJUDICATOR, Settings
from tests.driver import Driver


def picture(app, name, *keys):
    for key in keys:
        app.press(key)
        app.settle()
    QTest.qWait(1500)
    app.settle()
    app.widget.window().grab().save(str(PICTURES / f"{name}.jpg"), quality=85)


def read_twice(app):
    """Sign the sample as it is, and under another name with one vessel of the other kind."""
    worklist = app.widget.worklist
    app.editor.open_paths(Path(shutil.copy(SAMPLE, SCRATCH)))
    for name, keys in ("Grader A", "S"), ("Grader B", "KS"), ("C", ""):
        app.converge()
        app.type(worklist.grader, name)
        app.converge()
        app.move(app.middle(app.long_vessels()[2]))
        for key in keys:
            app.press(key)
            app.settle()
    app.choose(worklist.role, ADJUDICATOR)
    app.converge()


if __name__ == "__main__":
    app = Driver(open_window([], Settings(grader="Grader A")))
    app.viewer.window.set_geometry(0, 0, 1366, 740)
    app.converge()
    picture(app, "window", "Z")
    app.choose(app.widget.legend.choice, "candidates")
    picture(app, "candidates")
    app.choose(app.widget.legend.choice, "trees")
    app.widget.tabs.setCurrentWidget(app.widget.measure)
    app.wait(lambda: app.editor.findings.measurements)
    picture(app, "measure", "Down", "Down")
    picture(app, "question", "Q")
    picture(app, "sweep", *"WWWG")
    app.press("G")
    read_twice(app)
    picture(app, "adjudication", "Q")
    app.viewer.close()
