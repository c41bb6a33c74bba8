"""Two visits on the canvas: as a change map, in flicker, under a swipe, or side by side."""

import napari
import numpy as np
from numpy.typing import NDArray
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QSlider, QWidget

from napari_vesselunc.follow.following import TAB, Following
from napari_vesselunc.follow.pictures import LEGEND
from napari_vesselunc.gui.canvas.visit_layers import VisitLayers
from napari_vesselunc.gui.controls import Choice, Label, row

MODES = MAP, FLICKER, SWIPE, BESIDE, TREES = (
    "Change map",
    "Flicker",
    "Swipe",
    "Side by side",
    "Trees",
)


class VisitViews(QWidget):
    def __init__(self, following: Following, viewer: napari.Viewer) -> None:
        super().__init__()
        self._following, self._layers = following, VisitLayers(viewer)
        self._flicker, self._shows_other = QTimer(self), False
        self._flicker.setInterval(600)
        self._flicker.timeout.connect(self._flick)
        self.mode = Choice({mode: mode for mode in MODES}, lambda _: self.draw())
        self.mode.setFixedWidth(126)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.slider.setRange(0, 200)
        self.slider.setValue(100)
        self.slider.valueChanged.connect(lambda: self.draw())
        self._key = Label(lines=1)
        self._key.setTextFormat(Qt.TextFormat.RichText)  # no word in it is a user's
        self.setLayout(row(self.mode, self.slider, self._key))

    def hide_pictures(self) -> None:
        self._flicker.stop()
        self._layers.show({})

    def draw(self) -> None:
        following, mode = self._following, self.mode.currentData()
        shown, view = following.viewed, following.editor.view
        pictures = self._pictures(mode) if view.tab == TAB else {}
        self.setVisible(bool(shown))
        self.slider.setVisible(mode == SWIPE)
        self._key.setVisible(mode != SWIPE)
        marks = (f'<b style="color: rgb{rgb}">━</b> {name.lower()}' for name, rgb in LEGEND.items())
        self._key.setText(" ".join(marks) if pictures and mode == MAP else "")
        if shown and pictures:
            self._layers.show(pictures, shown.zoom, view.placement)
            self._flicker.start() if mode == FLICKER else self._flicker.stop()
        else:
            self.hide_pictures()

    def _pictures(self, mode: str) -> dict[str, NDArray]:
        """By their titles, the earlier first."""
        following, shown, view = (
            self._following,
            self._following.viewed,
            self._following.editor.view,
        )
        if not shown or mode == TREES:
            return {}
        places = sorted((following.here, following.other))
        earlier, later = (shown.pictures[k] for k in places)
        if earlier is None or later is None:
            return {}
        if mode == MAP:
            return {shown.heading(following.measured): shown.change_map(following.measured)}
        titles = [f"{shown.visits[k].sitting}: {shown.visits[k].input[:40]}" for k in places]
        if mode == FLICKER:
            return {titles[self._shows_other]: (earlier, later)[self._shows_other]}
        if mode == BESIDE:
            return {titles[0]: earlier, f"{titles[1]} ": later}  # their names may be the same
        in_view = np.clip(
            self._layers.columns_in_view(shown.zoom, view.placement), 0, later.shape[1]
        )
        cut = round(np.interp(self.slider.value(), [0, self.slider.maximum()], in_view))
        swiped = np.hstack([earlier[:, :cut], later[:, cut:]])
        swiped[:, max(cut - 1, 0) : cut + 1] = 255
        return {"  |  ".join(titles): swiped}

    def _flick(self) -> None:
        self._shows_other = not self._shows_other
        self.draw()
