"""Our layers in the viewer, and the camera, both in the photograph's pixels."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import napari
import numpy as np
from napari.layers import Image, Layer, Points, Vectors
from numpy.typing import ArrayLike, NDArray
from qtpy.QtCore import QTimer

from napari_vesselunc.gui.canvas.strokes import NOTHING, Strokes

PHOTOGRAPH, OUTLINE, RECONSTRUCTION, NAMES = "Photograph", "Outline", "Reconstruction", "Names"
WIDTHS = {
    "Uncertainty": 9.0,
    "Candidates": 1.2,
    "Highlight": 8.0,
    OUTLINE: 3.0,
    RECONSTRUCTION: 1.4,
    "Markers": 1.0,
    "Pointer": 2.0,
}
"""Layers from the bottom up, with their line widths on the screen."""


class Placement(NamedTuple):
    affine: NDArray  # (3, 3), from the photograph's pixels to napari's world
    units: tuple


_IN_PIXELS = Placement(np.eye(3), ("pixel", "pixel"))


class Layers:
    """Changes are queued and made a few at a time, so that input is handled in between."""

    def __init__(self, viewer: napari.Viewer, adopt: Callable[[Layer], None]) -> None:
        self.viewer, self.camera, self._adopt = viewer, viewer.scene.camera, adopt
        self.by_name: dict[str, Layer] = {}
        self.pending: dict[str, Callable[[], Any]] = {}
        self._placement = _IN_PIXELS
        self._timer = QTimer()
        self._timer.timeout.connect(self._tick)

    @property
    def zoom(self) -> float:
        """Screen pixels to one of the photograph."""
        return float(self.camera.zoom * np.sqrt(abs(np.linalg.det(self._placement.affine))))

    @property
    def visible_box(self) -> NDArray:
        half = np.divide(self.viewer.canvas.size, 2 * self.zoom)
        return self.from_world(self.camera.center) + np.outer([-1, 1], half)

    def from_world(self, position: ArrayLike) -> NDArray:
        return np.linalg.solve(self._placement.affine, [*np.asarray(position)[-2:], 1])[:2]

    def to_world(self, point: ArrayLike) -> NDArray:
        return (self._placement.affine @ [*np.asarray(point), 1])[:2]

    def name_of(self, layer: Layer | None) -> str | None:
        # napari hands plugins proxies, which are equal to their layer but not identical.
        return next((name for name, ours in self.by_name.items() if layer == ours), None)

    def look_at(self, box: NDArray) -> None:
        self.camera.center = (0, *self.to_world(box.mean(axis=0)))
        self.camera.zoom *= (
            np.divide(self.viewer.canvas.size, np.ptp(box, axis=0)).min() / self.zoom
        )

    def begin(self, placement: Placement | None) -> None:
        """Get ready for another photograph. Nothing of the last one is ever seen on it."""
        self.pending.clear()
        is_moved, self._placement = (
            self._placement is not (placement or _IN_PIXELS),
            placement or _IN_PIXELS,
        )
        for name, layer in self.by_name.items():
            layer.metadata.clear()
            if name in WIDTHS:
                self._set_strokes(name, NOTHING)
            else:
                layer.visible = False
            if is_moved:
                layer.affine, layer.units = self._placement

    def make_missing(self) -> None:
        """napari is slow at this, so it is done while the photograph is being analysed."""
        coming = self.by_name.keys() | self.pending.keys()
        if PHOTOGRAPH not in coming:
            self.show_photograph(np.zeros((5, 5, 3), np.uint8))
        for name in [name for name in WIDTHS if name not in coming]:
            self.draw(name, lambda: NOTHING)

    def come_forward(self) -> None:
        """Go above the user's images, and take the mouse and the keys."""
        layers = self.viewer.layers
        ours = sorted(map(layers.index, self.by_name.values()))
        images = [k for k, layer in enumerate(layers) if isinstance(layer, Image) and k not in ours]
        if ours and images and images[-1] > ours[0]:
            layers.move_multiple(ours, len(layers))
        self.activate()

    def activate(self) -> None:
        selection = self.viewer.layers.selection
        if RECONSTRUCTION in self.by_name and not self.name_of(selection.active):
            selection.active = self.by_name[RECONSTRUCTION]

    def show_photograph(self, pixels: NDArray) -> None:
        self._later(PHOTOGRAPH, lambda: self._set_photograph(pixels))

    def draw(self, name: str, strokes: Callable[[], Strokes]) -> None:
        if name == RECONSTRUCTION and name in self.by_name and PHOTOGRAPH not in self.pending:
            self.pending.pop(name, None)
            self._set_strokes(name, strokes())  # what a click waits for
        else:
            self._later(name, lambda: self._set_strokes(name, strokes()))

    def write(self, names: dict[str, NDArray]) -> None:
        """Put each name at its point."""
        if names or NAMES in self.by_name:
            self._later(NAMES, partial(self._set_names, names))

    def fit_widths(self) -> None:
        for name in self.by_name.keys() & WIDTHS.keys():
            self._later(f"width of {name}", partial(self._fit_width, name))

    def flush(self) -> None:
        while self.pending:
            self._tick()

    def remove_all(self) -> None:
        self.pending.clear()
        self._timer.stop()
        while self.by_name:
            self.viewer.layers.remove(self.by_name.popitem()[1])

    def _later(self, key: str, job: Callable[[], Any]) -> None:
        """A newer job takes the place of one with the same key."""
        self.pending[key] = job
        self._timer.start(0)

    def _tick(self) -> None:
        """Quick changes share one paint."""
        end = time.perf_counter() + 0.008
        while self.pending and time.perf_counter() < end:
            urgent = (key for key in (PHOTOGRAPH, RECONSTRUCTION) if key in self.pending)
            self.pending.pop(next(urgent, next(iter(self.pending))))()
        if not self.pending:
            self._timer.stop()

    def _insert(self, name: str, layer: Layer) -> None:
        order, layers = [PHOTOGRAPH, *WIDTHS, NAMES], self.viewer.layers
        above = [self.by_name[k] for k in order[order.index(name) + 1 :] if k in self.by_name]
        self.by_name[name] = layer
        layer.affine, layer.units = self._placement
        self._adopt(layer)
        layers.insert(min(map(layers.index, above), default=len(layers)), layer)
        layers.selection.active = self.by_name.get(RECONSTRUCTION, layer)

    def _set_photograph(self, pixels: NDArray) -> None:
        if layer := self.by_name.get(PHOTOGRAPH):
            layer.data, layer.visible = pixels, True
        else:
            self._insert(
                PHOTOGRAPH, Image(pixels, name=PHOTOGRAPH, rgb=True, interpolation2d="linear")
            )

    def _set_names(self, names: dict[str, NDArray]) -> None:
        if NAMES not in self.by_name:
            text = {"size": 10, "color": "white", "blending": "translucent_no_depth"}
            badge = {
                "border_width": 0,
                "canvas_size_limits": (16, 16),
                "blending": text["blending"],
            }
            self._insert(NAMES, Points(ndim=2, name=NAMES, text=text, **badge))
        layer = self.by_name[NAMES]
        layer.visible = bool(names)  # first: a hidden layer would look up its old points' names
        if names:
            layer.data = np.array(list(names.values()))
            layer.text.string = list(names)
            is_key = [len(name) < 3 for name in names]  # those get a dark badge
            layer.face_color = layer.border_color = np.outer(is_key, [0, 0, 0, 0.75])

    def _set_strokes(self, name: str, strokes: Strokes) -> None:
        """Written into the layer's array: a new array would make napari redo far more."""
        layer, count = self.by_name.get(name), len(strokes.vectors)
        if layer is not None and not count and not layer.edge_color[:, 3].any():
            return
        room = 0 if layer is None else len(layer.data)
        size = room if room > count else 16 + 5 * count // 4
        vectors, colours = np.zeros((size, 2, 2), np.float32), np.zeros((size, 4), np.float32)
        vectors[:count], colours[:count] = strokes
        if layer is None:
            style = {"vector_style": "line", "opacity": 1, "blending": "translucent_no_depth"}
            width = WIDTHS[name] / self.zoom
            self._insert(
                name, Vectors(vectors, name=name, edge_color=colours, edge_width=width, **style)
            )
            return
        if size > room:
            layer.data = vectors
        layer.data[:] = vectors
        with layer.events.edge_color.blocker():  # or the lines would be drawn twice
            layer.edge_color = colours
        layer.refresh(extent=False, highlight=False, thumbnail=False)

    def _fit_width(self, name: str) -> None:
        layer, width = self.by_name.get(name), WIDTHS[name] / self.zoom
        if layer is not None and not 0.85 < layer.edge_width / width < 1.15:
            layer.edge_width = width
