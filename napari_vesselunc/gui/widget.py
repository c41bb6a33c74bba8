"""The dock widget. It gives one editor to each part of the window, and takes it all down again."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import napari
from napari.layers import Layer
from qtpy.QtCore import QEvent, Qt, Signal
from qtpy.QtWidgets import QApplication, QTabWidget, QWidget

from napari_vesselunc.editor.editor import Editor
from napari_vesselunc.editor.view import SELECT
from napari_vesselunc.gui.canvas.layers import Layers
from napari_vesselunc.gui.canvas.mouse import Mouse
from napari_vesselunc.gui.canvas.scene import Scene
from napari_vesselunc.gui.canvas.user_layers import UserLayers
from napari_vesselunc.gui.controls import button, column, row
from napari_vesselunc.gui.correct_tab import CorrectTab
from napari_vesselunc.gui.file_menu import FileMenu
from napari_vesselunc.gui.header import Banner, Progress
from napari_vesselunc.gui.legend import Legend
from napari_vesselunc.gui.measure_tab import MeasureTab
from napari_vesselunc.gui.review_tab import ReviewTab
from napari_vesselunc.gui.tools import choose_tool
from napari_vesselunc.gui.visits_tab import VisitsTab
from napari_vesselunc.gui.worklist_tab import WorklistTab
from napari_vesselunc.settings import Settings


class VesselWidget(QWidget):
    _posted = Signal(object)

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        self._posted.connect(self._call, Qt.ConnectionType.QueuedConnection)
        self.viewer, self.editor = napari_viewer, Editor(Settings(), self._posted.emit)
        editor, self.layers = self.editor, Layers(napari_viewer, self._adopt)
        # The Review tab listens before the scene, which then draws a new question in one go.
        self.review, self.correct = ReviewTab(editor), CorrectTab(editor)
        self.scene = Scene(editor, self.layers)
        self.mouse, user_layers = Mouse(editor, self.scene), UserLayers(editor, self.layers)
        self.measure, self.worklist = MeasureTab(editor), WorklistTab(editor)
        self.progress, self.banner, self.legend = Progress(editor), Banner(editor), Legend(editor)
        self.files, self.visits = FileMenu(editor), VisitsTab(editor, napari_viewer)
        self.files.use_layer.triggered.connect(lambda: user_layers.open_selected())
        self.files.add_layers.triggered.connect(lambda: user_layers.add_results())
        self._lay_out()
        editor.listen(self._refresh)
        editor.show()

        viewer, mouse = napari_viewer, self.mouse
        self._connections: list[tuple[Any, Any]] = [
            (viewer.layers.events.inserted, lambda event: user_layers.notice(event.value)),
            (viewer.layers.events.removed, lambda event: self.scene.lose_layer(event.value)),
            (viewer.layers.selection.events.active, lambda _: editor.jobs.post(mouse.refresh)),
            (viewer.layers.selection.events.active, lambda _: user_layers.offer_selected()),
            (viewer.events.mouse_over_canvas, lambda event: None if event.value else mouse.leave()),
            (viewer.scene.camera.events.zoom, lambda _: self.scene.zoomed.start()),
        ]
        for event, handler in self._connections:
            event.connect(handler)
        # A deleted widget can run no method of its own.
        self.destroyed.connect(partial(_disconnect, editor, self.scene, self._connections))
        if application := QApplication.instance():
            application.aboutToQuit.connect(self.release)
        user_layers.notice_selected()

    def release(self) -> None:
        """Take away every callback, worker and layer, and with the layers our keys."""
        _disconnect(self.editor, self.scene, self._connections)
        self.visits.release()
        self.layers.remove_all()

    def event(self, event: QEvent | None) -> bool:
        # Closing the dock only takes the widget out of it.
        if event and event.type() == QEvent.Type.ParentChange and self.parent() is None:
            self.release()
        return super().event(event)

    def dragEnterEvent(self, event: Any) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: Any) -> None:
        self.editor.open_paths(
            *(Path(u.toLocalFile()) for u in event.mimeData().urls() if u.isLocalFile())
        )

    def _call(self, action: Callable[[], None]) -> None:
        action()

    def _lay_out(self) -> None:
        editor, self.tabs = self.editor, QTabWidget()
        for name in ("Review", "Correct", "Measure", "Visits", "Worklist"):
            tab = getattr(self, name.lower())
            tab.layout().setContentsMargins(6, 8, 6, 6)
            self.tabs.addTab(tab, name)
        self.tabs.setStyleSheet("QTabBar::tab { min-width: 44px; padding: 4px 6px; }")
        self.tabs.currentChanged.connect(lambda index: editor.show(tab=self.tabs.tabText(index)))
        menu = button("File", lambda: None)
        menu.setMenu(self.files)
        self.undo_button, self.redo_button = (
            button("Undo", editor.undo, "U"),
            button("Redo", editor.redo),
        )
        top = row(menu, self.undo_button, self.redo_button)
        self.setLayout(layout := column(top, self.progress, self.tabs, self.banner, self.legend))
        layout.setContentsMargins(8, 6, 8, 6)
        self.setMinimumWidth(350)
        self.setAcceptDrops(True)

    def _refresh(self) -> None:
        snapshot = self.editor.snapshot
        self.undo_button.setEnabled(bool(snapshot and snapshot.document.can_undo))
        self.redo_button.setEnabled(bool(snapshot and snapshot.document.can_redo))
        self.tabs.setCurrentWidget(getattr(self, self.editor.view.tab.lower()))

    def _adopt(self, layer: Layer) -> None:
        """Keys and mouse go on our layers only, so another active layer keeps its own."""
        editor = self.editor

        def escape() -> None:
            if editor.view.tool == SELECT:
                self.review.stop(zoom_out=False)
                editor.show(display="trees")
            choose_tool(editor, SELECT)

        keys: dict[str, Callable[[], Any]] = {
            "H": lambda: editor.show(hidden=not editor.view.hidden),
            "G": lambda: editor.show(red_free=not editor.view.red_free),
            "U": editor.undo,
            "Shift-U": editor.redo,
            "Escape": escape,
            "Control-Z": editor.undo,
            "Control-Shift-Z": editor.redo,
        }
        for part in (self.correct, self.mouse, self.review, self.worklist, self.legend):
            keys = dict[str, Any](part.keys) | keys

        worksheet = self.measure.worksheet.keys

        def press(key: str) -> None:
            # A note that misses its field is no string of commands.
            is_typing = editor.view.tab == "Worklist" and not self._points_at_canvas()
            if editor.view.tab == "Measure" and self.measure.shows_worksheet and key in worksheet:
                worksheet[key]()
            elif key in keys and (not is_typing or key in self.worklist.keys or "Control" in key):
                keys[key]()

        for key in keys | worksheet:  # napari 0.9 reads the name, which a partial lacks
            layer.bind_key(key, lambda _layer, key=key: press(key), overwrite=True)
        self.mouse.attach(layer)

    def _points_at_canvas(self) -> bool:
        return self.scene.has_pointer or self.viewer.mouse_over_canvas


def _disconnect(editor: Editor, scene: Scene, connections: list[tuple[Any, Any]], *_: Any) -> None:
    editor.close()
    scene.stop()
    while connections:
        event, handler = connections.pop()
        event.disconnect(handler)
