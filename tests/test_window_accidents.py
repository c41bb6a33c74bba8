"""What people do in the window without meaning to, and what is theirs in napari."""

import gc
import json
import sys
import threading

import napari
import numpy as np
import pytest
from conftest import SAMPLES
from driver import Driver
from PIL import Image
from qtpy.QtCore import QPoint, Qt
from qtpy.QtWidgets import QPushButton, QWidget
from stepped import Stepped

from napari_vesselunc.gui.canvas.layers import NAMES, Layers
from napari_vesselunc.io.images.photograph import read_photograph

PHANTOM = read_photograph(SAMPLES / "phantom.png").pixels


@pytest.fixture
def viewer(qtbot):
    yield (viewer := napari.Viewer())
    viewer.close()


def docked(viewer):
    viewer.window.resize(1500, 950)
    return Driver(viewer.window.add_plugin_dock_widget("napari-vesselunc")[1])


def test_closing_the_dock_leaves_nothing_behind(viewer, photograph):
    def globals_():
        callbacks = (
            viewer.mouse_drag_callbacks,
            viewer.mouse_move_callbacks,
            viewer.mouse_double_click_callbacks,
        )
        return [
            *map(list, callbacks),
            dict(viewer.keymap),
            sys.getswitchinterval(),
            gc.get_threshold(),
        ]

    before, threads, app = globals_(), set(threading.enumerate()), docked(viewer)
    app.editor.open_paths(photograph)
    app.settle()
    assert globals_() == before
    first, second = map(app.middle, app.long_vessels()[:2])
    app.click(first)
    dock = app.widget.parent()
    app.push(dock.findChild(QPushButton, "QTitleBarCloseButton"))
    app.click(second)
    app.press("U")
    app.wait(lambda: not any("vesselunc" in t.name for t in set(threading.enumerate()) - threads))
    assert not viewer.layers and globals_() == before
    assert len(Stepped(photograph).snapshot.document.log) == 1
    docked(viewer).settle()
    assert not viewer.layers


def test_another_active_layer_keeps_its_keys_and_clicks(window, photograph):
    app = window(photograph)
    first, second = map(app.middle, app.long_vessels()[:2])
    app.click(first)
    app.settle()
    app.viewer.add_shapes()
    app.press("Z", Qt.KeyboardModifier.ControlModifier)
    app.click(second)
    app.press("U")
    app.settle()
    assert len(app.log) == 1 and "Select the Reconstruction" in app.widget.legend.pointer.text()


def test_the_wheel_changes_nothing_and_remarks_can_be_undone(window, photograph):
    app = window(photograph, micrometres=15.123)
    size, status = app.widget.measure.pixel, app.widget.worklist.status
    for control in size, status:
        app.scroll(control)
    size.editingFinished.emit()
    app.settle()
    assert not app.log and (size.text(), status.currentData()) == ("15.123", "open")
    app.type(size, "1")
    assert not app.log and "optic disc" in app.message and size.text() == "15.123"
    app.type(size, "16,5")
    app.choose(status, "ungradable")
    app.settle()
    assert (app.shown.document.micrometres, app.shown.draft.status) == (16.5, "ungradable")
    for _ in range(2):
        app.push(app.widget.undo_button)
        app.settle()
    assert (size.text(), status.currentData()) == ("15.123", "open")


def test_controls_stay_put_and_a_stray_note_edits_nothing(window, photograph):
    app = window(photograph.parent)
    tab = app.widget.worklist

    def places():
        return [child.mapTo(app.widget, QPoint()) for child in tab.findChildren(QWidget)]

    before = places()
    app.click(app.middle(app.long_vessels()[0]))
    app.move(app.middle(app.long_vessels()[1]))
    app.settle()
    app.editor.say("A long message. " * 40, ("An offer", print))
    app.settle()
    assert places() == before
    app.leave()
    for letter in "ARKWWUQ":
        app.press(letter)
    app.press("Return")
    app.settle()
    assert len(app.log) == 1 and app.editor.view.tab == "Worklist"


def test_a_double_click_is_two_edits_and_no_zoom(window, photograph):
    app = window(photograph)
    zoom = app.viewer.scene.camera.zoom
    app.click(point := app.middle(app.long_vessels()[0]))
    app.double_click(point)
    app.settle()
    assert [edit.action for edit in app.log] == ["reject", "free"]
    assert app.viewer.scene.camera.zoom == zoom


def test_the_users_layers_are_theirs(window, photograph, tmp_path_factory):
    app, folder = window(photograph.parent), tmp_path_factory.mktemp("other")
    app.click(app.middle(app.long_vessels()[0]))
    for name in "a.png", "b.png":
        Image.fromarray(PHANTOM[::-1]).save(folder / name)
    theirs = app.viewer.open([folder / "a.png", folder / "b.png"], stack=True, plugin="napari")
    theirs += app.viewer.open(folder / "a.png", plugin="napari")
    app.settle()
    assert len(app.log) == 1 and app.editor.worklist
    app.push(app.widget.banner.offer)
    app.settle()
    assert app.shown.document.subject.path == folder / "a.png"
    assert all(layer in app.viewer.layers and layer.visible for layer in theirs)
    assert app.viewer.layers.index("Photograph") > app.viewer.layers.index(theirs[-1])


def test_a_layer_is_traced_as_it_is(viewer, photograph):
    (layer,) = viewer.open(photograph, plugin="napari")
    layer.data = layer.data[:, :600].repeat(2, axis=0)
    layer.scale, layer.translate, layer.units = (7.5, 15), (1000, -500), ("um", "um")
    app = docked(viewer)
    app.widget.files.use_layer.trigger()
    app.settle()
    assert (app.shown.candidates.shape, app.shown.document.micrometres) == ((800, 600), 15)
    ours = viewer.layers["Reconstruction"].data_to_world((100, 200))
    assert ours == pytest.approx(layer.data_to_world((200.5, 200)))
    app.click(app.middle(edge := app.long_vessels()[0]))
    app.settle()
    assert app.log[0].decisions[0].edge == edge
    assert not list(photograph.parent.glob("*.vesselunc"))


def test_an_export_holds_what_was_shown_while_editing_goes_on(window, photograph, tmp_path):
    app = window(photograph)
    app.click(app.middle(app.long_vessels()[0]))
    app.settle()
    shown = app.shown.reconstruction.selected
    app.widget.files.export(tmp_path)
    app.click(app.middle(app.long_vessels()[0]))
    app.wait(lambda: len(app.log) == 2 and (tmp_path / "phantom/graph.json").exists())
    edges = json.loads((tmp_path / "phantom/graph.json").read_text())["edges"]
    assert np.array_equal([edge["selected"] for edge in edges], shown)


def test_a_name_switches_to_that_graders_reading(window, photograph):
    app = window(photograph.parent, grader="First")
    app.click(app.middle(app.long_vessels()[0]))
    app.type(app.widget.worklist.grader, "Second")
    assert not app.log and "First" in app.message
    app.type(app.widget.worklist.grader, " first ")
    assert len(app.log) == 1


@pytest.mark.parametrize(("before", "after"), [(9, 2), (2, 9)])
def test_hidden_names_come_back_in_another_number(viewer, before, after):
    layers = Layers(viewer, lambda _: None)
    for count in before, 0, after:
        layers.write({f"{k} of {count}": np.array([k, k]) for k in range(count)})
        layers.flush()
    names = layers.by_name[NAMES]
    assert names.visible
    assert len(names.data) == after
    assert list(names.text.values) == [f"{k} of {after}" for k in range(after)]
