"""Our layers in the viewer, and the camera."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import napari
import numpy as np
from napari.layers import Image, Layer, Vectors
from numpy.typing import NDArray
from qtpy.QtCore import QObject, QTimer

from napari_vesselunc.gui.strokes import NOTHING, Strokes
from napari_vesselunc.review.gate import Gate

PHOTOGRAPH, QUESTION, _BLANK = "Photograph", "question", "blank "
WIDTHS = {
    "Uncertainty": 7.0,
    "Candidates": 1.2,
    "Highlight": 7.0,
    "Reconstruction": 2.0,
    "Markers": 1.0,
    "Pointer": 2.0,
}
"""Layers from the bottom up, with their line widths on the screen."""


def red_free(pixels: NDArray) -> NDArray:
    """Green shows vessels best. Local equalisation brings out the faint ones."""
    green = cv2.convertScaleAbs(pixels[..., 1], alpha=255 / np.iinfo(pixels.dtype).max)
    return cv2.cvtColor(cv2.createCLAHE(3.0).apply(green), cv2.COLOR_GRAY2RGB)


class Canvas(QObject):
    """Changes are queued and made a few at a time, so that input is handled in between."""

    def __init__(
        self, viewer: napari.Viewer, parent: QObject, adopt: Callable[[Layer], None], gate: Gate
    ) -> None:
        super().__init__(parent)
        self.viewer, self.camera, self._adopt = viewer, viewer.scene.camera, adopt
        self.layers: dict[str, Layer] = {}
        self.pending: dict[str, Callable[[], Any]] = {}
        self.jumped = False  # napari's cursor then stays on the old place, until the mouse moves
        self._gate = gate
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._tick)

    @property
    def idle(self) -> bool:
        return not self.pending

    @property
    def _switching(self) -> bool:
        return any(key == PHOTOGRAPH or key.startswith(_BLANK) for key in self.pending)

    @property
    def zoom(self) -> float:
        return float(self.camera.zoom)

    @property
    def visible_box(self) -> NDArray:
        half = np.divide(self.viewer.canvas.size, 2 * self.zoom)
        return np.array(self.camera.center[-2:]) + np.outer([-1, 1], half)

    def look_at(self, box: NDArray) -> None:
        self.jumped = True
        self.camera.center = (0, *box.mean(axis=0))
        self.camera.zoom = np.divide(self.viewer.canvas.size, np.ptp(box, axis=0)).min()

    def show_photograph(self, pixels: NDArray) -> None:
        self.later(PHOTOGRAPH, lambda: self._set_photograph(pixels))

    def draw(self, name: str, strokes: Callable[[], Strokes]) -> None:
        if name == "Reconstruction" and name in self.layers and not self._switching:
            self.pending.pop(name, None)
            self._set_strokes(name, strokes())  # what a click waits for
        else:
            self.later(name, lambda: self._set_strokes(name, strokes()))

    def make_layers(self) -> None:
        """napari is slow at this, so it is done while the photograph is being analysed."""
        coming = self.layers.keys() | self.pending.keys()
        if PHOTOGRAPH not in coming:
            self.show_photograph(np.zeros((5, 5, 3), np.uint8))
        for name in WIDTHS:
            if name not in coming:
                self.draw(name, lambda: NOTHING)

    def begin_drawing(self) -> None:
        """Background work waits until all that is queued now has been drawn."""
        self._gate.hold("drawing", True)
        self._timer.start(0)

    def flush(self, name: str | None = None) -> None:
        """Make all waiting changes now, or those up to one layer's."""
        while self.pending and name in (None, *self.pending):
            self._next()

    def fit_widths(self) -> None:
        for name in self.layers.keys() & WIDTHS.keys():
            self.later(f"width of {name}", partial(self._fit_width, name))

    def blank(self) -> None:
        """The lines go before all else, so that nothing of one image is ever seen on another."""
        self.pending.clear()
        for name, layer in self.layers.items():
            layer.metadata.clear()
            if name in WIDTHS:
                self.later(_BLANK + name, partial(self._wipe, name))
            else:
                self.later(name, partial(setattr, layer, "visible", False))

    def forget(self, layer: Layer) -> None:
        self.layers = {name: kept for name, kept in self.layers.items() if kept is not layer}

    def later(self, key: str, job: Callable[[], Any]) -> None:
        """A newer job takes the place of one with the same key."""
        self.pending[key] = job
        self.begin_drawing()

    def _next(self) -> None:
        blanks = [key for key in self.pending if key.startswith(_BLANK)]
        urgent = (
            key for key in (*blanks, PHOTOGRAPH, "Reconstruction", QUESTION) if key in self.pending
        )
        self.pending.pop(next(urgent, next(iter(self.pending))))()

    def _tick(self) -> None:
        """Quick changes share one paint."""
        end = time.perf_counter() + 0.008
        while self.pending and time.perf_counter() < end:
            self._next()
        if not self.pending:
            self._timer.stop()
            self._gate.hold("drawing", False)

    def _insert(self, name: str, layer: Layer) -> None:
        order = [PHOTOGRAPH, *WIDTHS]
        above = [
            self.layers[other] for other in order[order.index(name) + 1 :] if other in self.layers
        ]
        self.layers[name] = layer
        self._adopt(layer)
        self.viewer.layers.insert(
            min(map(self.viewer.layers.index, above), default=len(self.viewer.layers)), layer
        )
        self.viewer.layers.selection.active = self.layers.get("Reconstruction", layer)

    def _set_photograph(self, pixels: NDArray) -> None:
        # The screen shows 8 bits, and napari would stretch 16 to each image's own range.
        pixels = pixels if pixels.dtype == np.uint8 else cv2.convertScaleAbs(pixels, alpha=1 / 257)
        if layer := self.layers.get(PHOTOGRAPH):
            layer.data = pixels
            layer.visible = True
        else:
            self._insert(
                PHOTOGRAPH,
                Image(pixels, name=PHOTOGRAPH, rgb=True, opacity=0.85, interpolation2d="linear"),
            )

    def _set_strokes(self, name: str, strokes: Strokes) -> None:
        """Written into the layer's array: a new array would make napari redo far more."""
        layer, count = self.layers.get(name), len(strokes.vectors)
        if layer is not None and not count and not layer.edge_color[:, 3].any():
            return
        room = 0 if layer is None else len(layer.data)
        size = room if room > count else 16 + 5 * count // 4
        vectors, colours = np.zeros((size, 2, 2), np.float32), np.zeros((size, 4), np.float32)
        vectors[:count], colours[:count] = strokes
        if layer is None:
            style = {"vector_style": "line", "opacity": 1, "blending": "translucent_no_depth"}
            width = WIDTHS[name] / self.zoom
            layer = Vectors(vectors, name=name, edge_color=colours, edge_width=width, **style)
            # Each takes 25 ms, and napari redraws them all when any layer's extent changes.
            layer._update_thumbnail = lambda: None
            self._insert(name, layer)
            return
        if size > room:
            layer.data = vectors
        layer.data[:] = vectors
        # The first would draw the lines twice, and the second repaint the whole layer list.
        with layer.events.edge_color.blocker(), self.viewer.layers.events.blocker():
            layer.edge_color = colours
            layer.refresh(extent=False, highlight=False)

    def _wipe(self, name: str) -> None:
        if name in self.layers:
            self._set_strokes(name, NOTHING)

    def _fit_width(self, name: str) -> None:
        layer, width = self.layers.get(name), WIDTHS[name] / self.zoom
        if layer is not None and not 0.85 < layer.edge_width / width < 1.15:
            with self.viewer.layers.events.blocker():
                layer.edge_width = width
