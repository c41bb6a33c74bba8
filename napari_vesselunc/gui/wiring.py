"""Connect the dock widget to the viewer's events, and undo that when the widget goes."""

from contextlib import suppress
from typing import TYPE_CHECKING

from qtpy.QtWidgets import QApplication

from napari_vesselunc.gui.parts import timer

if TYPE_CHECKING:
    from napari_vesselunc.gui.widget import VesselWidget


def connect_viewer(widget: "VesselWidget") -> None:
    viewer, mouse = widget.viewer, widget.mouse
    zoomed = timer(widget, 80, widget.scene.follow_zoom)
    events = [
        (viewer.layers.events.inserted, lambda event: widget.opener.notice(event.value)),
        (viewer.layers.events.removed, lambda event: widget.lose_layer(event.value)),
        (viewer.scene.camera.events.zoom, lambda _: zoomed.start()),
    ]
    callbacks = [
        (viewer.mouse_drag_callbacks, mouse.pressed),
        (viewer.mouse_move_callbacks, mouse.moved),
        (viewer.mouse_double_click_callbacks, mouse.double_clicked),
    ]
    zooming = list(viewer.mouse_double_click_callbacks)  # two quick clicks are edits here
    viewer.mouse_double_click_callbacks.clear()
    widget.bind_keys(viewer)
    for event, handler in events:
        event.connect(handler)
    for listeners, callback in callbacks:
        listeners.append(callback)

    def release() -> None:
        widget.shut_down()
        for event, handler in events:
            event.disconnect(handler)
        for listeners, callback in callbacks:
            with suppress(ValueError):
                listeners.remove(callback)
        viewer.mouse_double_click_callbacks.extend(zooming)
        for target in (viewer, *widget.scene.canvas.layers.values()):
            for key in widget.keys:
                target.bind_key(key, None, overwrite=True)

    widget.destroyed.connect(release)
    if application := QApplication.instance():
        application.aboutToQuit.connect(widget.shut_down)
