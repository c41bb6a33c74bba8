"""Take the manual's pictures of the sample. Needs a display."""

from qtpy.QtTest import QTest

from benchmarks.common import PICTURES
from napari_vesselunc.gui.launch import open_window
from napari_vesselunc.settings import Settings
from tests.driver import Driver

if __name__ == "__main__":
    app = Driver(open_window([], Settings()))
    viewer = app.viewer
    viewer.window.set_geometry(0, 0, 1500, 930)

    def picture(name, *keys):
        for key in keys:
            app.press(key)
            app.settle()
        QTest.qWait(1500)
        app.settle()
        PICTURES.mkdir(exist_ok=True)
        app.widget.window().grab().save(str(PICTURES / f"{name}.jpg"), quality=85)

    app.converge()
    app.press("Z")
    picture("window")
    app.widget.tabs.setCurrentWidget(app.widget.measure)
    app.wait(lambda: app.editor.findings.measurements)
    picture("measure", "Down", "Down")
    picture("question", "Q")
    picture("sweep", *"WWWWWWG")
    viewer.close()
