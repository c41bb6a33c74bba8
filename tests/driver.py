"""Drive the real window with mouse and key events."""

import numpy as np
from qtpy.QtCore import QEvent, QPoint, QPointF, Qt
from qtpy.QtGui import QMouseEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QWidget

LEFT, NO_BUTTON = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
PLAIN = Qt.KeyboardModifier.NoModifier


class Driver:
    def __init__(self, widget):
        self.widget, self.viewer = widget, widget.viewer
        children = widget.window().findChildren(QWidget)
        self.canvas = next(child for child in children if child.inherits("QOpenGLWidget"))

    @property
    def view(self):
        return self.widget.live.view

    @property
    def message(self):
        return self.widget.banner.text.text()

    def wait(self, condition, seconds=300):
        for _ in range(100 * seconds):
            QTest.qWait(10)
            if condition():
                return
        raise TimeoutError(self.message)

    def settle(self):
        """Until all edits are made and drawn."""
        live, scene = self.widget.live, self.widget.scene
        for _ in range(2):  # again, for what the workers signalled in the last moment
            self.wait(lambda: not live.busy and scene.view is self.view and scene.canvas.idle)

    def converge(self):
        self.settle()
        self.wait(lambda: self.view and not self.view.sampling)
        self.settle()

    def on_screen(self, point):
        camera = self.viewer.scene.camera
        down, across = (np.asarray(point) - camera.center[-2:]) * camera.zoom
        return QPoint(
            round(self.canvas.width() / 2 + across), round(self.canvas.height() / 2 + down)
        )

    def move(self, point, buttons=NO_BUTTON):
        local = self.on_screen(point)
        places = QPointF(local), QPointF(self.canvas.mapToGlobal(local))
        QApplication.sendEvent(
            self.canvas, QMouseEvent(QEvent.Type.MouseMove, *places, NO_BUTTON, buttons, PLAIN)
        )
        QTest.qWait(30)  # napari throttles mouse moves

    def click(self, point):
        QTest.mouseClick(self.canvas, LEFT, PLAIN, self.on_screen(point))

    def drag(self, points):
        QTest.mousePress(self.canvas, LEFT, PLAIN, self.on_screen(points[0]))
        for point in points[1:]:
            self.move(point, LEFT)
        QTest.mouseRelease(self.canvas, LEFT, PLAIN, self.on_screen(points[-1]))

    def press(self, name, modifier=PLAIN):
        QTest.keyClick(self.canvas, getattr(Qt.Key, f"Key_{name}"), modifier)

    def push(self, button):
        QTest.mouseClick(button, LEFT)

    def drawn(self, layer):
        """How many strokes can be seen."""
        return np.count_nonzero(self.viewer.layers[layer].edge_color[:, 3])

    def long_vessels(self):
        """Selected edges, the longest first."""
        lengths = self.view.draft.candidates.paths.lengths * self.view.reconstruction.selected
        return np.argsort(-lengths)[: np.count_nonzero(lengths)].tolist()

    def middle(self, edge):
        path = self.view.draft.candidates.paths[edge]
        return path[len(path) // 2] if len(path) > 2 else path.mean(axis=0)
