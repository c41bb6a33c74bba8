"""Open napari with the dock widget."""

from pathlib import Path
from typing import cast

import napari
from qtpy.QtWidgets import QDockWidget, QWidget

from napari_vesselunc.gui.widget import VesselWidget
from napari_vesselunc.opening import SAMPLE_NAME, check_options, sample_photograph
from napari_vesselunc.settings import Settings


def open_window(paths: list[Path], settings: Settings) -> VesselWidget:
    """With no paths, open the sample."""
    check_options(settings)
    viewer = napari.Viewer(title="Vessel trees", show=False)
    widget = VesselWidget(viewer)
    widget.editor.settings = settings
    viewer.window.add_dock_widget(
        widget, name="Vessel trees", area="right", add_vertical_stretch=False
    )
    # The photograph gets the room. napari's Window menu brings its own panels back.
    for dock in cast(QWidget, widget.window()).findChildren(QDockWidget):
        dock.setVisible(dock.isAncestorOf(widget))
    if paths:
        widget.editor.open_paths(*paths)
    else:
        widget.editor.open(sample_photograph, SAMPLE_NAME)
    # napari is slow to make a layer, which would stall a window that is already shown.
    widget.layers.make_missing()
    widget.layers.flush()
    viewer.show()
    return widget


def launch(paths: list[Path], settings: Settings) -> None:
    open_window(paths, settings)
    napari.run()
