"""Pictures of other visits, on top of all else for as long as they are compared."""

from typing import Any

import napari
import numpy as np
from napari.layers import Image
from numpy.typing import NDArray

MARK = "vesselunc-visit"
NAMES = ("Visit", "Visit beside it")


class VisitLayers:
    def __init__(self, viewer: napari.Viewer) -> None:
        self._viewer, self._layers = viewer, list[Image]()
        self._users_grid: dict[str, Any] | None = None

    def show(self, pictures: list[NDArray], zoom: float = 1, placement: Any = None) -> None:
        """Show no RGB picture, one, or two side by side under one camera.

        `zoom` is their pixels to one of the photograph, and `placement` is the view's.
        """
        layers = self._viewer.layers
        if len(pictures) < 2:
            self._restore_grid()
        ours = [layer for layer in self._layers if layer in layers]  # one may have been deleted
        self._layers = ours[: len(pictures)]
        active = layers.selection.active
        for layer in ours[len(pictures) :]:
            layers.remove(layer)
        affine = np.array([[1, 0, (1 - zoom) / 2], [0, 1, (1 - zoom) / 2], [0, 0, zoom]]) / zoom
        affine = placement.affine @ affine if placement else affine
        for k, picture in enumerate(pictures):
            if k == len(self._layers):
                style = {"rgb": True, "interpolation2d": "linear", "metadata": {MARK: True}}
                units = placement.units if placement else None
                self._layers.append(
                    Image(picture, name=NAMES[k], affine=affine, units=units, **style)
                )
                layers.append(self._layers[k])
            elif self._layers[k].data is not picture:
                self._layers[k].data = picture
        if self._layers and list(layers)[-len(pictures) :] != self._layers:
            layers.move_multiple([layers.index(layer) for layer in self._layers], len(layers))
        if active in layers and active != layers.selection.active:  # it has the mouse and the keys
            layers.selection.active = active
        if len(pictures) == 2:
            grid = self._viewer.canvas.grid
            self._users_grid = self._users_grid or grid.model_dump()
            grid.update({"shape": (1, 2), "stride": len(layers) - 1, "enabled": True})

    def _restore_grid(self) -> None:
        if self._users_grid:
            grid, self._users_grid = self._users_grid, None
            self._viewer.canvas.grid.enabled = grid["enabled"]
            self._viewer.canvas.grid.update(grid)
