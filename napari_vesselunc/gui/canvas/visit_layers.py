"""Pictures of other visits, on top of all else for as long as they are compared."""

from typing import Any

import napari
import numpy as np
from napari.layers import Image, Layer
from numpy.typing import NDArray

from napari_vesselunc.gui.canvas.layers import Placement

MARK = "vesselunc-visit"
_BESIDE = 1.4  # how far the camera draws back for two pictures


class VisitLayers:
    def __init__(self, viewer: napari.Viewer) -> None:
        self._viewer, self._layers = viewer, list[Image]()
        self._users_grid: dict[str, Any] | None = None
        self._was_active: Layer | None = None

    def show(
        self, pictures: dict[str, NDArray], zoom: float = 1, placement: Placement | None = None
    ) -> None:
        """Show no RGB picture, one, or two side by side under one camera, each with its title.

        `zoom` is their pixels to one of the photograph, and `placement` is the view's.
        """
        layers = self._viewer.layers
        if len(pictures) < 2:
            self._restore_grid()
        ours = [layer for layer in self._layers if layer in layers]  # one may have been deleted
        active = layers.selection.active
        if not ours:
            self._was_active = active
        self._layers = ours[: len(pictures)]
        for layer in ours[len(pictures) :]:
            layers.remove(layer)
        for k, (title, picture) in enumerate(pictures.items()):
            if k == len(self._layers):
                self._layers.append(_layer(picture, title, zoom, placement))
                layers.append(self._layers[k])
            elif self._layers[k].data is not picture:
                self._layers[k].data = picture
            self._layers[k].name = title
        if self._layers and list(layers)[-len(pictures) :] != self._layers:
            layers.move_multiple([layers.index(layer) for layer in self._layers], len(layers))
        # The active layer has the mouse, and a click must not edit trees that are covered.
        if self._layers and layers.selection.active not in self._layers:
            layers.selection.active = self._layers[0]
        elif ours and not self._layers and self._was_active in layers:
            layers.selection.active = self._was_active
        if len(pictures) == 2:
            grid = self._viewer.canvas.grid
            if not self._users_grid:
                self._users_grid = grid.model_dump()
                self._viewer.scene.camera.zoom /= _BESIDE
            grid.update({"shape": (1, 2), "stride": len(layers) - 1, "enabled": True})

    def columns_in_view(self, zoom: float, placement: Placement | None) -> NDArray[np.float64]:
        """Give the picture's columns at the canvas's left and right edges."""
        camera, width = self._viewer.scene.camera, self._viewer.canvas.size[1]
        edges = np.outer([-0.5, 0.5], [0, width / camera.zoom, 0]) + np.r_[camera.center[-2:], 1]
        return np.sort(np.linalg.solve(_affine(zoom, placement), edges.T)[1])

    def _restore_grid(self) -> None:
        if self._users_grid:
            self._viewer.scene.camera.zoom *= _BESIDE
            grid, self._users_grid = self._users_grid, None
            self._viewer.canvas.grid.enabled = grid["enabled"]
            self._viewer.canvas.grid.update(grid)


def _affine(zoom: float, placement: Placement | None) -> NDArray[np.float64]:
    affine = np.array([[1, 0, (1 - zoom) / 2], [0, 1, (1 - zoom) / 2], [0, 0, zoom]]) / zoom
    return placement.affine @ affine if placement else affine


def _layer(picture: NDArray, title: str, zoom: float, placement: Placement | None) -> Image:
    layer = Image(
        picture,
        name=title,
        rgb=True,
        interpolation2d="linear",
        metadata={MARK: True},
        affine=_affine(zoom, placement),
        units=placement.units if placement else None,
    )
    layer.name_overlay.update({"visible": True, "font_size": 9})
    return layer
