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
    _keep_collections_short(widget)
    viewer.show()
    widget.refresh()
    widget.scene.canvas.flush("Reconstruction")  # in time for the first paint
    return widget


def _keep_collections_short(widget: "VesselWidget") -> None:
    """A full collection would walk all of napari's objects, and then numba's, in mid-click."""

    def once_sampled() -> None:
        nonlocal waiting
        if waiting and widget.live.view and widget.live.view.main:
            waiting = False
            gc.freeze()

    waiting = True
    widget.updated.connect(once_sampled)
    gc.freeze()
    gc.set_threshold(5000)  # an ILP alone would set off several full ones
    gc.enable()


def launch(paths: list[Path], settings: Settings) -> None:
    head_start = HeadStart(paths, settings)
    try:
        import napari

        open_window(paths, settings, head_start)
        napari.run()
    finally:
        head_start.end()
