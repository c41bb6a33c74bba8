"""Open napari with the dock widget."""

import gc
from pathlib import Path
from typing import TYPE_CHECKING

from napari_vesselunc.gui.head_start import HeadStart
from napari_vesselunc.settings import Settings

if TYPE_CHECKING:
    from napari_vesselunc.gui.widget import VesselWidget

_YOUNG = 5000  # objects between collections; with Python's 700, one ILP sets off full ones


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
    widget.refresh()
    widget.scene.canvas.flush("Reconstruction")  # in time for the first paint
    viewer.show()
    widget.scene.look_at_all()
    return widget


def _keep_collections_short(widget: "VesselWidget") -> None:
    """A full collection would walk napari's objects, numba's and the workers', in mid-click.

    So the first two are frozen, and it waits for a moment when the workers hold little.
    """
    compiled = False

    def collect_when_quiet() -> None:
        nonlocal compiled
        view = widget.live.view
        if not compiled and view and (view.main or not view.sampling):
            compiled = True
            gc.freeze()
        is_quiet = not view or not (view.sampling or widget.live.busy)
        if compiled and is_quiet and gc.get_count()[2] > 10:
            gc.collect()

    widget.updated.connect(collect_when_quiet)
    gc.freeze()
    gc.set_threshold(_YOUNG, 10, 1000)
    gc.enable()


def launch(paths: list[Path], settings: Settings) -> None:
    head_start = HeadStart(paths, settings)
    try:
        import napari

        open_window(paths, settings, head_start)
        napari.run()
    finally:
        head_start.end()
