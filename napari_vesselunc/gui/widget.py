"""The dock widget. It connects the parts of the window to one `LiveReview`."""

import sys
from collections.abc import Callable
from typing import Any

import napari
import numpy as np
from napari.layers import Image, Layer
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QTabWidget, QWidget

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
from napari_vesselunc.gui.opener import Opener
from napari_vesselunc.gui.parts import button, column, row, timer
from napari_vesselunc.gui.plugin import SOURCE
from napari_vesselunc.gui.readings import Readings
from napari_vesselunc.gui.scene import Scene
from napari_vesselunc.gui.toolbox import Toolbox
from napari_vesselunc.gui.wiring import connect_viewer
from napari_vesselunc.review.conflicts import ConflictError
from napari_vesselunc.review.live import LiveReview
from napari_vesselunc.review.review import Review
from napari_vesselunc.review.view import View
from napari_vesselunc.settings import Settings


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
        self.scene = Scene(Canvas(viewer, self, self.bind_keys, self.live.gate))
        self.mouse, self.opener = Mouse(self), Opener(self)
        self.banner, self.progress = Banner(), Progress(self.live)
        self.legend = Legend(self._show_heat)
        self.guide, self.tools = Guide(self), Toolbox(self)
        self.readings, self.day = Readings(self), Day(self)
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
        self.undo_button = button("Undo", self.undo, "U")
        self.redo_button = button("Redo", self.redo)
        top = row(menu, self.undo_button, self.redo_button)
        self.setLayout(layout := column(top, self.progress, self.tabs, self.banner, self.legend))
        layout.setContentsMargins(8, 6, 8, 6)
        self.setMinimumWidth(380)

        self._soon, self._fade = timer(self, 0, self.refresh), timer(self, 2500, self._end_flash)
        self.updated.connect(self._soon.start)
        self.refused.connect(self._show_refusal)
        self.tabs.currentChanged.connect(lambda: self.refresh())
        self.keys = key_actions(self)
        connect_viewer(self)
        self.refresh()
        for layer in [layer for layer in viewer.layers if SOURCE in layer.metadata][-1:]:
            self.opener.notice(layer)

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
        self.live.digest.asking = self.guide.is_asking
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
        self.scene.canvas.begin_drawing()
        view, before = self.live.view, self.scene.view
        self.progress.refresh(view, self.live.busy)
        self.undo_button.setEnabled(bool(view and view.review.edit_count))
        self.redo_button.setEnabled(bool(view and view.review.can_redo))
        self.day.refresh(view)
        self.live.keep_measuring(self.tabs.currentWidget() is self.readings)
        if self.live.digest.measuring:
            self.readings.refresh(view)
        if view is None:
            return
        if before is None:
            self._welcome(view)
        elif view.draft is not before.draft:
            self.scene.preview = self.scene.asked = None
        self.scene.zones = self.live.digest.measuring
        news = before is not None and view.changed is not before.changed
        self.scene.flash |= news
        self.scene.show(view)
        if before is None:
            self.scene.canvas.later("prepare", self.day.prepare_next)
        if news:
            self._announce_changes()
        self.guide.refresh(view)
        self.scene.canvas.later("describe", self.mouse.describe)
        if layer := self.scene.canvas.layers.get("Reconstruction"):
            layer.metadata["vesselunc_review"] = view.review

    def shut_down(self) -> None:
        self.live.close()
        self.day.close_folder()

    def bind_keys(self, target: Any) -> None:
        """On our layers too, whose own keys would otherwise come first."""
        for key, action in self.keys.items():
            target.bind_key(key, lambda _, action=action: action() and None, overwrite=True)

    def lose_layer(self, layer: Layer) -> None:
        for name in [name for name, ours in self.scene.canvas.layers.items() if ours is layer]:
            self.scene.canvas.forget(layer)
            if name in (PHOTOGRAPH, "Reconstruction") and self.scene.view:
                self.live.clear()
                self._clear("No photograph")
            self.scene.forget(name)

    def _clear(self, title: str) -> None:
        self.opener.forget()
        self.scene.reset()
        self.guide.reset()
        self.tools.choose(SELECT)
        self.legend.describe("")
        self.progress.title.setText(title)
        self.refresh()

    def _welcome(self, view: View) -> None:
        self.opener.clear_the_way()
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
