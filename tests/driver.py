"""Drive the real window with mouse and key events."""

import numpy as np
from qtpy.QtCore import QEvent, QPoint, QPointF, Qt
from qtpy.QtGui import QMouseEvent, QWheelEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QWidget

LEFT, NO_BUTTON = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
PLAIN = Qt.KeyboardModifier.NoModifier


class Driver:
    def __init__(self, widget):
        self.widget, self.viewer, self.editor = widget, widget.viewer, widget.editor
        children = widget.window().findChildren(QWidget)
        self.canvas = next(child for child in children if child.inherits("QOpenGLWidget"))

    @property
    def shown(self):
        return self.editor.snapshot

    @property
    def log(self):
        return self.shown.document.log

    @property
    def message(self):
        return self.widget.banner.text.text().replace("\u200b", "")

    def wait(self, condition, seconds=300):
        for _ in range(100 * seconds):
            QTest.qWait(10)
            if condition():
                return
        raise TimeoutError(self.message)

    def settle(self):
        """Until all edits are made and drawn."""
        for _ in range(2):  # again, for what the workers signalled in the last moment
            self.wait(lambda: not self.editor.busy and not self.widget.layers.pending)

    def converge(self):
        self.settle()
        self.wait(lambda: self.shown and not self.editor.findings.sampling)
        self.settle()

    def on_screen(self, point):
        camera = self.viewer.scene.camera
        down, across = (self.widget.layers.to_world(point) - camera.center[-2:]) * camera.zoom
        return QPoint(
            round(self.canvas.width() / 2 + across), round(self.canvas.height() / 2 + down)
        )

    def move(self, point, buttons=NO_BUTTON, keys=PLAIN):
        local = self.on_screen(point)
        places = QPointF(local), QPointF(self.canvas.mapToGlobal(local))
        QApplication.sendEvent(
            self.canvas, QMouseEvent(QEvent.Type.MouseMove, *places, NO_BUTTON, buttons, keys)
        )
        QTest.qWait(30)  # napari throttles mouse moves

    def leave(self):
        QApplication.sendEvent(self.canvas, QEvent(QEvent.Type.Leave))

    def scroll(self, control):
        for notch in 120, -120, -120:
            middle, still = QPointF(control.rect().center()), Qt.ScrollPhase.NoScrollPhase
            event = QWheelEvent(
                middle, middle, QPoint(), QPoint(0, notch), NO_BUTTON, PLAIN, still, False
            )
            QApplication.sendEvent(control, event)

    def type(self, field, text):
        field.selectAll()
        QTest.keyClicks(field, text)
        QTest.keyClick(field, Qt.Key.Key_Return)
        self.settle()

    def choose(self, choice, value):
        """As a click in its list does."""
        choice.show_value(value)
        choice.activated.emit(choice.currentIndex())

    def click(self, point):
        QTest.mouseClick(self.canvas, LEFT, PLAIN, self.on_screen(point))

    def double_click(self, point):
        """The second click of two."""
        places = QPointF(local := self.on_screen(point)), QPointF(self.canvas.mapToGlobal(local))
        for kind, held in (
            (QEvent.Type.MouseButtonDblClick, LEFT),
            (QEvent.Type.MouseButtonRelease, NO_BUTTON),
        ):
            QApplication.sendEvent(self.canvas, QMouseEvent(kind, *places, LEFT, held, PLAIN))

    def drag(self, points, keys=PLAIN):
        QTest.mousePress(self.canvas, LEFT, keys, self.on_screen(points[0]))
        for point in points[1:]:
            self.move(point, LEFT, keys)
        QTest.mouseRelease(self.canvas, LEFT, keys, self.on_screen(points[-1]))

    def press(self, name, modifier=PLAIN):
        QTest.keyClick(self.canvas, getattr(Qt.Key, f"Key_{name}"), modifier)

    def push(self, button):
        QTest.mouseClick(button, LEFT)

    def drawn(self, layer):
        """How many strokes can be seen."""
        return np.count_nonzero(self.viewer.layers[layer].edge_color[:, 3])

    def long_vessels(self):
        """Selected edges, the longest first."""
        lengths = self.shown.candidates.paths.lengths * self.shown.reconstruction.selected
        return np.argsort(-lengths)[: np.count_nonzero(lengths)].tolist()

    def middle(self, edge):
        path = self.shown.candidates.paths[edge]
        return path[len(path) // 2] if len(path) > 2 else path.mean(axis=0)
