"""The dock widget. It connects the parts of the window to one `LiveReview`."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import napari
import numpy as np
from napari.layers import Image, Layer
from qtpy.QtCore import QTimer, Signal
from qtpy.QtWidgets import QApplication, QTabWidget, QWidget

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.edits import Edit
from napari_vesselunc.gui.canvas import PHOTOGRAPH, Canvas
from napari_vesselunc.gui.day import Day
from napari_vesselunc.gui.files import FileMenu
from napari_vesselunc.gui.guide import Guide
from napari_vesselunc.gui.header import Banner, Offer, Progress
from napari_vesselunc.gui.keys import key_actions
from napari_vesselunc.gui.legend import Legend
from napari_vesselunc.gui.mouse import SELECT, Mouse
from napari_vesselunc.gui.parts import button, column, row
from napari_vesselunc.gui.plugin import SOURCE
from napari_vesselunc.gui.readings import Readings
from napari_vesselunc.gui.scene import Scene
from napari_vesselunc.gui.toolbox import Toolbox
from napari_vesselunc.io.autosave import Autosave
from napari_vesselunc.io.inputs import open_input
from napari_vesselunc.io.photograph import PHOTOGRAPH_SUFFIXES
from napari_vesselunc.io.worklist import open_for_editing
from napari_vesselunc.review.conflicts import ConflictError
from napari_vesselunc.review.live import LiveReview, View
from napari_vesselunc.review.review import Review
from napari_vesselunc.settings import Settings


def _is_photograph(path: str) -> bool:
    return Path(path).suffix.lower() in PHOTOGRAPH_SUFFIXES


class VesselWidget(QWidget):
    updated, refused = Signal(), Signal(object)

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        # napari hands plugins a proxy, under which no layer is identical to itself.
        viewer = getattr(napari_viewer, "__wrapped__", napari_viewer)
        # Python's 5 ms would add up to stalls, as a redraw hands the lock over many times.
        sys.setswitchinterval(min(sys.getswitchinterval(), 0.0001))
        self.viewer, self.settings = viewer, Settings()
        self.live = LiveReview(self.updated.emit, self.refused.emit)
        self.scene = Scene(Canvas(viewer, self, self._bind_keys))
        self.mouse = Mouse(self)
        self.banner, self.progress, self.legend = (
            Banner(),
            Progress(self.live),
            Legend(self._show_heat),
        )
        self.guide, self.tools, self.readings, self.day = (
            Guide(self),
            Toolbox(self),
            Readings(self),
            Day(self),
        )
        self.files, self.tabs = FileMenu(self), QTabWidget()
        for name, tab in (
            ("Review", self.guide),
            ("Correct", self.tools),
            ("Measure", self.readings),
            ("Worklist", self.day),
        ):
            tab.layout().setContentsMargins(6, 8, 6, 6)  # type: ignore[union-attr]
            self.tabs.addTab(tab, name)
        self.tabs.setStyleSheet("QTabBar::tab { min-width: 60px; padding: 4px 8px; }")
        menu = button("File", lambda: None)
        menu.setMenu(self.files)
        self.undo_button, self.redo_button = (
            button("Undo", self.undo, "U"),
            button("Redo", self.redo),
        )
        self.setLayout(
            column(
                row(menu, self.undo_button, self.redo_button),
                self.progress,
                self.tabs,
                self.banner,
                self.legend,
            )
        )
        self.layout().setContentsMargins(8, 6, 8, 6)  # type: ignore[union-attr]
        self.setMinimumWidth(380)

        self._taken_over: list[Layer] = []
        self._soon = self._timer(0, self.refresh)
        self._zoomed = self._timer(80, self.scene.follow_zoom)
        self._fade = self._timer(2500, self._end_flash)
        self.updated.connect(self._soon.start)
        self.refused.connect(self._show_refusal)
        self.tabs.currentChanged.connect(lambda: self.refresh())
        self._keys = key_actions(self)
        self._connect_viewer()
        self.refresh()
        for layer in [layer for layer in viewer.layers if SOURCE in layer.metadata][-1:]:
            self._take_over(layer)

    def open(self, path: Path) -> None:
        """A photograph, a review, a candidate graph or a folder."""
        if path.is_dir():
            self.day.open_folder(path)
        else:
            self.day.close_folder()
            self.start(path.name, partial(open_for_editing, path, self.settings))

    def open_array(self, image: Any, name: str) -> None:
        def opened() -> Review:
            review = open_input(np.asarray(image), self.settings, name)
            Autosave(review)
            return review

        self.day.close_folder()
        self.start(name, opened)

    def open_selected_layer(self) -> None:
        layer = self.viewer.layers.selection.active
        if isinstance(layer, Image) and layer not in self.scene.canvas.layers.values():
            self._open_layer(layer)
        else:
            self.say("Select an image layer of your own in the layer list first.")

    def start(self, name: str, opener: Callable[[], Review]) -> None:
        self.day.keep_note()
        self.live.open(opener)
        self._clear(name)
        self.scene.canvas.make_layers()

    def edit(self, make: Callable[[Review], Edit | None]) -> None:
        reviewer = self.day.reviewer.text().strip()

        def signed(review: Review) -> Edit | None:
            review.reviewer = reviewer
            return make(review)

        if self.mouse.tool == SELECT:
            self.say("")
        self.live.asking = self.guide.is_asking
        self.live.change(signed)

    def undo(self) -> None:
        self.edit(lambda review: Edit("undo") if review.edit_count else None)

    def redo(self) -> None:
        self.edit(lambda review: Edit("redo") if review.can_redo else None)

    def escape(self) -> None:
        if self.mouse.tool == SELECT:
            self.guide.stop(zoom_out=False)
        self.tools.choose(SELECT)

    def say(self, text: str, offer: Offer | None = None) -> None:
        self.banner.say(text, offer)

    @property
    def has_the_mouse(self) -> bool:
        """Not while someone paints or picks in a layer of their own."""
        active = self.viewer.layers.selection.active
        return (
            active is None
            or isinstance(active, Image)
            or active in self.scene.canvas.layers.values()
        )

    def refresh(self) -> None:
        view, before = self.live.view, self.scene.view
        self.progress.refresh(view, self.live.busy)
        self.undo_button.setEnabled(bool(view and view.review.edit_count))
        self.redo_button.setEnabled(bool(view and view.review.can_redo))
        self.day.refresh(view)
        self.live.keep_measuring(self.tabs.currentWidget() is self.readings)
        if self.live.measuring:
            self.readings.refresh(view)
        if view is None:
            return
        if before is None:
            self._welcome(view)
        elif view.draft is not before.draft:
            self.scene.preview = self.scene.asked = None
        self.scene.zones = self.live.measuring
        news = before is not None and view.changed is not before.changed
        self.scene.flash |= news
        self.scene.show(view)
        if news:
            self._announce_changes()
        self.guide.refresh(view)
        self.mouse.moved()
        if layer := self.scene.canvas.layers.get("Reconstruction"):
            layer.metadata["vesselunc_review"] = view.review

    def shut_down(self) -> None:
        self.live.close()
        self.day.close_folder()

    def _timer(self, milliseconds: int, action: Callable[[], Any]) -> QTimer:
        timer = QTimer(self)
        timer.setSingleShot(True)
        timer.setInterval(milliseconds)
        timer.timeout.connect(action)
        return timer

    def _connect_viewer(self) -> None:
        viewer = self.viewer
        self._bind_keys(viewer)
        events = [
            (viewer.layers.events.inserted, lambda event: self._inserted(event.value)),
            (viewer.layers.events.removed, lambda event: self._removed(event.value)),
            (viewer.scene.camera.events.zoom, lambda _: self._zoomed.start()),
        ]
        callbacks = [
            (viewer.mouse_drag_callbacks, self.mouse.pressed),
            (viewer.mouse_move_callbacks, self.mouse.moved),
            (viewer.mouse_double_click_callbacks, self.mouse.double_clicked),
        ]
        zooming = list(viewer.mouse_double_click_callbacks)  # two quick clicks are edits here
        viewer.mouse_double_click_callbacks.clear()
        for event, handler in events:
            event.connect(handler)
        for listeners, callback in callbacks:
            listeners.append(callback)

        def release() -> None:
            self.shut_down()
            for event, handler in events:
                event.disconnect(handler)
            for listeners, callback in callbacks:
                with suppress(ValueError):
                    listeners.remove(callback)
            viewer.mouse_double_click_callbacks.extend(zooming)
            for target in (viewer, *self.scene.canvas.layers.values()):
                for key in self._keys:
                    target.bind_key(key, None, overwrite=True)

        self.destroyed.connect(release)
        if application := QApplication.instance():
            application.aboutToQuit.connect(self.shut_down)

    def _bind_keys(self, target: Any) -> None:
        """On our layers too, whose own keys would otherwise come first."""
        for key, action in self._keys.items():
            target.bind_key(key, lambda _, action=action: action() and None, overwrite=True)

    def _inserted(self, layer: Layer) -> None:
        dropped = isinstance(layer, Image) and _is_photograph(layer.source.path or "")
        if dropped or SOURCE in layer.metadata:
            self._take_over(layer)

    def _open_layer(self, layer: Layer) -> None:
        """A file is read again, so that the window agrees with the CLI."""
        source = layer.metadata.get(SOURCE, layer.source.path)
        if source and (SOURCE in layer.metadata or _is_photograph(source)):
            self.open(Path(source))
        else:
            self.open_array(layer.data[0] if layer.multiscale else layer.data, layer.name)

    def _take_over(self, layer: Layer) -> None:
        self._open_layer(layer)
        self._taken_over = [layer]

    def _removed(self, layer: Layer) -> None:
        for name in [name for name, ours in self.scene.canvas.layers.items() if ours is layer]:
            self.scene.canvas.forget(layer)
            if name in (PHOTOGRAPH, "Reconstruction") and self.scene.view:
                self.live.clear()
                self._clear("No photograph")
            self.scene.forget(name)

    def _clear(self, title: str) -> None:
        self._taken_over = []
        self.scene.reset()
        self.guide.reset()
        self.tools.choose(SELECT)
        self.legend.describe("")
        self.progress.title.setText(title)
        self.refresh()

    def _welcome(self, view: View) -> None:
        for layer in list(self.viewer.layers):
            if layer in self._taken_over:
                self.viewer.layers.remove(layer)
            elif isinstance(layer, Image) and layer not in self.scene.canvas.layers.values():
                layer.visible = False
        anatomy = view.draft.candidates.anatomy
        self.legend.show_kinds(bool(anatomy))
        missing = [name for name in ("disc", "fovea") if anatomy and not getattr(anatomy, name)]
        self.say(
            view.review.notice
            or (f"Not in view: the {' and the '.join(missing)}." if missing else "")
        )

    def _announce_changes(self) -> None:
        self._fade.start()
        if len(far := self.scene.changes_off_screen()) and not self.guide.is_asking:
            box = self.scene.box_around(far)

            def show() -> None:
                self.scene.canvas.look_at(box)
                self.scene.flash = True
                self.scene.show()
                self._fade.start()

            self.say(
                f"That also changed {len(far)} piece{'s' * (len(far) > 1)} off screen.",
                ("Show me", show),
            )

    def _end_flash(self) -> None:
        self.scene.flash = False
        self.scene.show()

    def _show_heat(self, mode: str) -> None:
        self.scene.heat = mode
        wanted = {"difference": ("gibbs", "perturb"), "doubt": (), "none": ()}.get(mode, (mode,))
        self.live.extra_samplers = wanted
        if self.live.view and set(wanted) - self.live.view.marginals.keys():
            self.live.restart()
        self.scene.show()

    def _show_refusal(self, error: InputError) -> None:
        text = str(error)
        text = text if text.startswith(self.progress.title.text()) else text[0].upper() + text[1:]
        if not isinstance(error, ConflictError) or not (view := self.live.view):
            self.say(f"{text}.")
            return
        self.guide.stop(zoom_out=False)
        self.scene.asked = np.array(
            [edge for edge in error.edges if edge < len(view.draft.candidates)], int
        )
        self.scene.show()
        revision = len(view.review.log)

        def replace() -> None:
            self.edit(lambda review: error.remedy if len(review.log) == revision else None)

        self.say(f"{text}, shown in white.", ("Replace the earlier with this one", replace))
