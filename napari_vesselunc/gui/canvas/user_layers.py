"""The user's own image layers as input. They are read, and never changed, hidden or removed."""

from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from napari.layers import Image, Layer

from napari_vesselunc.editor.editor import Editor
from napari_vesselunc.errors import InputError
from napari_vesselunc.gui.canvas import SOURCE, VISIT
from napari_vesselunc.gui.canvas.layers import Layers, Placement
from napari_vesselunc.gui.canvas.result_layers import of_review
from napari_vesselunc.io.files import legible
from napari_vesselunc.io.images.photograph import Photograph, read_photograph
from napari_vesselunc.io.images.pixels import as_rgb, squared


class UserLayers:
    def __init__(self, editor: Editor, layers: Layers) -> None:
        self._editor, self._layers = editor, layers

    def notice(self, layer: Layer) -> None:
        """Open what our reader and sample make, and offer to trace any other picture."""
        if SOURCE in layer.metadata and not isinstance(layer, Image):
            self._editor.open(Path(layer.metadata[SOURCE]))
            self._editor.jobs.post(lambda: self._drop_placeholder(layer))
        elif SOURCE in layer.metadata:
            self.open(layer)
        elif self._is_users_picture(layer):
            self._offer(layer, "is a new layer")

    def notice_selected(self) -> None:
        """For a panel that has just opened: the selected layer, or else the top picture."""
        layers = self._layers.viewer.layers
        for layer in filter(None, [layers.selection.active, *layers[::-1]]):
            if SOURCE in layer.metadata:
                return self.notice(layer)
            if self._is_users_picture(layer):
                return self._offer(layer, "is ready")

    def offer_selected(self) -> None:
        """While nothing is open, the offer follows the selection."""
        layer, editor = self._layers.viewer.layers.selection.active, self._editor
        if self._is_users_picture(layer) and not (editor.snapshot or editor.busy):
            self._offer(layer, "is selected")

    def add_results(self) -> None:
        """Add the reconstruction as ordinary layers, where ours lie."""
        editor, opening = self._editor, self._editor.view.opening

        def add(found: list[tuple]) -> None:
            place = editor.view.placement._asdict() if editor.view.placement else {}
            for data, options, kind in found if opening == editor.view.opening else []:
                self._layers.viewer.add_layer(Layer.create(data, options | place, kind))
            self._layers.activate()

        if editor.snapshot:
            editor.jobs.start("layers", opening, partial(of_review, editor.snapshot), add)

    def open_selected(self) -> None:
        if self._is_users_picture(layer := self._layers.viewer.layers.selection.active):
            self.open(layer)
        else:
            self._editor.say("Select a single image of your own in the layer list first.")

    def open(self, layer: Image) -> None:
        """Trace a layer as it is now. It stands for its file only while it shows just that."""
        data, name = layer.data[0] if layer.multiscale else layer.data, legible(layer.name)
        origin, down, across = (np.array(layer.data_to_world(p)) for p in ((0, 0), (1, 0), (0, 1)))
        steps = np.column_stack([down - origin, across - origin])
        spacing, file = (
            np.linalg.norm(steps, axis=0),
            layer.metadata.get(SOURCE) or layer.source.path,
        )
        stretch = spacing.max() / spacing  # to the square pixels that are analysed
        corner = origin + steps @ (stretch - 1) / 2
        affine = np.vstack([np.column_stack([steps * stretch, corner]), [0, 0, 1]])
        length = spacing.max() * layer.units[-1]
        size = float(length.m_as("micrometer")) if length.check("[length]") else None
        notice = (
            ""
            if size or np.allclose(spacing, 1)
            else "The layer’s scale has no unit of length, so sizes are in pixels."
        )

        def source() -> Path | Photograph:
            pixels = squared(as_rgb(np.array(data)), tuple(spacing))
            with suppress(InputError):
                if file and not size and np.array_equal(read_photograph(Path(file)).pixels, pixels):
                    return Path(file)
            return Photograph(pixels, size, notice=notice, name=name)

        self._editor.open(source, name, Placement(affine, tuple(layer.units)))

    def _offer(self, layer: Image, words: str) -> None:
        offer = "Find its vessels", lambda: self.open(layer)
        self._editor.say(f"{legible(layer.name)} {words}.", offer)

    def _is_users_picture(self, layer: Layer | None) -> bool:
        is_picture = isinstance(layer, Image) and layer.ndim == 2 and VISIT not in layer.metadata
        return is_picture and not self._layers.name_of(layer)

    def _drop_placeholder(self, layer: Layer) -> None:
        """Our reader's lines stand in for a review only until the dock shows it."""
        if layer in (layers := self._layers.viewer.layers):
            layers.remove(layer)
