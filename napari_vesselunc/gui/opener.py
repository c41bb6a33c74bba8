"""How images come into the window: from paths, from the user's layers, and by a drop."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Image, Layer

from napari_vesselunc.gui.head_start import HeadStart
from napari_vesselunc.gui.plugin import SOURCE
from napari_vesselunc.io.autosave import Autosave
from napari_vesselunc.io.inputs import open_for_editing, open_input
from napari_vesselunc.io.photograph import PHOTOGRAPH_SUFFIXES
from napari_vesselunc.io.sample import SAMPLE_NAME, sample_pixels
from napari_vesselunc.review.review import Review
from napari_vesselunc.review.warm_up import compile_ahead

if TYPE_CHECKING:
    from napari_vesselunc.gui.widget import VesselWidget


def _is_photograph(path: str | None) -> bool:
    return Path(path or "").suffix.lower() in PHOTOGRAPH_SUFFIXES


class Opener:
    def __init__(self, widget: "VesselWidget") -> None:
        self._widget = widget
        self.head_start: HeadStart | None = None
        self._taken_over: Layer | None = None

    def open(self, *paths: Path) -> None:
        """A photograph, a review or a candidate graph; folders; or with no path, the sample."""
        if len(paths) > 1 or (paths and paths[0].is_dir()):
            self._widget.day.open_folder(*paths)
        elif paths:
            self._widget.day.close_folder()
            self._widget.start(paths[0].name, lambda: self.review_of(paths[0]))
        else:
            self._open_array(SAMPLE_NAME, None)

    def review_of(self, path: Path) -> Review:
        """Slow: for worker threads."""
        return open_for_editing(path, self._widget.settings, self._traced(path))

    def open_selected_layer(self) -> None:
        layer = self._widget.viewer.layers.selection.active
        if self._is_users_image(layer):
            self._open_layer(layer)
        else:
            self._widget.say("Select an image layer of your own in the layer list first.")

    def notice(self, layer: Layer) -> None:
        """Take over a dropped photograph, and what our reader and sample make."""
        if SOURCE in layer.metadata or (
            isinstance(layer, Image) and _is_photograph(layer.source.path)
        ):
            self._open_layer(layer)
            self._taken_over = layer

    def forget(self) -> None:
        self._taken_over = None

    def clear_the_way(self) -> None:
        """Once our layers show the image."""
        layers = self._widget.viewer.layers
        for layer in list(layers):
            if layer is self._taken_over:
                layers.remove(layer)
            elif self._is_users_image(layer):
                layer.visible = False

    def _is_users_image(self, layer: Layer | None) -> bool:
        return isinstance(layer, Image) and layer not in self._widget.scene.canvas.layers.values()

    def _traced(self, path: Path | None) -> Review | None:
        head_start, self.head_start = self.head_start, None
        if head_start:
            return head_start.take(path)
        compile_ahead()
        return None

    def _open_layer(self, layer: Layer) -> None:
        """A file is read again, so that the window agrees with the CLI."""
        source = layer.metadata.get(SOURCE, layer.source.path)
        if source and (SOURCE in layer.metadata or _is_photograph(source)):
            self.open(Path(source))
        else:
            self._open_array(layer.name, layer.data[0] if layer.multiscale else layer.data)

    def _open_array(self, name: str, image: Any) -> None:
        """None stands for the sample."""

        def opened() -> Review:
            if image is not None or not (review := self._traced(None)):
                pixels = sample_pixels() if image is None else np.asarray(image)
                review = open_input(pixels, self._widget.settings, name)
            Autosave(review)
            return review

        self._widget.day.close_folder()
        self._widget.start(name, opened)
