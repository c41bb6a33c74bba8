"""Open napari with the dock widget."""

import gc
from pathlib import Path
from typing import TYPE_CHECKING

from napari_vesselunc.gui.head_start import HeadStart
from napari_vesselunc.settings import Settings

if TYPE_CHECKING:
    from napari_vesselunc.gui.widget import VesselWidget


def open_window(
    paths: list[Path], settings: Settings, head_start: HeadStart | None = None
) -> "VesselWidget":
    import napari

    gc.disable()  # starting napari makes many objects and little garbage
    viewer = napari.Viewer(title="Vessel trees", show=False)
    from napari_vesselunc.gui.widget import VesselWidget

    widget = VesselWidget(viewer)
    widget.settings, widget.opener.head_start = settings, head_start
    viewer.window.add_dock_widget(
        widget, name="Vessel trees", area="right", add_vertical_stretch=False
    )
    widget.opener.open(*paths)
    # napari is slow to make a layer, which would stall a window that is already shown.
    widget.scene.canvas.make_layers()
    widget.scene.canvas.flush()
    gc.freeze()  # a full collection would walk all of napari's objects, in mid-click
    gc.enable()
    viewer.show()
    return widget


def launch(paths: list[Path], settings: Settings) -> None:
    head_start = HeadStart(paths, settings)
    try:
        import napari

        open_window(paths, settings, head_start)
        napari.run()
    finally:
        head_start.end()
