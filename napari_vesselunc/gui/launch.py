"""Open napari with the dock widget."""

import gc
from pathlib import Path

import napari

from napari_vesselunc.gui.plugin import SAMPLE_NAME, sample
from napari_vesselunc.gui.widget import VesselWidget
from napari_vesselunc.settings import Settings


def dock(viewer: napari.Viewer, paths: list[Path], settings: Settings) -> VesselWidget:
    gc.freeze()  # a full collection would walk all of napari's objects, in mid-click
    widget = VesselWidget(viewer)
    widget.settings = settings
    viewer.window.add_dock_widget(
        widget, name="Vessel trees", area="right", add_vertical_stretch=False
    )
    if len(paths) > 1:
        widget.day.open_folder(*paths)
    elif paths:
        widget.open(paths[0])
    else:
        widget.open_array(sample()[0][0], SAMPLE_NAME)
    return widget


def launch(paths: list[Path], settings: Settings) -> None:
    viewer = napari.Viewer(title="Vessel trees")
    dock(viewer, paths, settings)
    napari.run()
