"""What the window shows: whole vessels, goals, the displays for demos, and ordinary layers."""

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QApplication
from test_vessel_edits import trunks
from test_window_accidents import docked, viewer  # noqa: F401

from napari_vesselunc import write_results
from napari_vesselunc.api import Review
from napari_vesselunc.gui.legend import DISPLAYS
from napari_vesselunc.io.images.photograph import read_photograph
from napari_vesselunc.review.edits import gestures


def starts(app, name):
    layer = app.viewer.layers[name]
    return layer.data[layer.edge_color[:, 3] > 0, 0]


def distance(points, path):
    return np.linalg.norm(points[:, None] - path, axis=2).min()


def test_the_pointer_lights_up_what_a_key_then_changes(window):
    app = window()
    app.converge()
    edge, before = trunks(Review(app.shown))[4], app.shown
    app.move(app.middle(edge))
    app.settle()
    halo = starts(app, "Highlight")
    app.press("K")
    app.settle()
    changed = [
        e
        for e in app.shown.changes_since(before)
        if before.trees.length[e] > 20 and before.trees.on[e]
    ]
    assert edge in changed and set(changed) <= set(gestures.lit(before, edge))
    assert all(distance(halo, before.candidates.paths[e]) < 1 for e in changed)


def test_one_drag_hangs_a_branch_on_a_trunk(window, photograph):
    app = window(photograph)
    trees, edges = app.shown.trees, trunks(Review(app.shown))
    others = [edge for edge in edges if trees.root[edge] != trees.root[edges[-1]]]
    trunk = min(others, key=lambda e: np.linalg.norm(app.middle(e) - app.middle(edges[-1])))
    centre, ends = app.viewer.scene.camera.center, [app.middle(edges[-1]), app.middle(trunk)]
    app.drag([ends[0], np.mean(ends, axis=0), ends[1]], Qt.KeyboardModifier.ShiftModifier)
    app.settle()
    assert [edit.action for edit in app.log] == ["join"]
    assert app.shown.trees.root[edges[-1]] == app.shown.trees.root[trunk]
    assert app.viewer.scene.camera.center == centre


def test_a_goal_is_reached_and_signed_on_a_small_screen(window):
    app = window()
    main, tab, bars = app.widget.window(), app.widget.review, []
    app.viewer.window.resize(1366, 700)
    app.converge()
    app.choose(tab.goal, "calibres")
    app.press("Q")
    while app.editor.view.asking:
        app.wait(lambda: app.editor.view.question or not app.editor.view.asking)
        app.settle()
        if question := app.editor.view.question:
            bare = max(question.edges, key=lambda edge: app.shown.trees.length[edge], default=None)
            if bare is not None:
                assert distance(starts(app, "Reconstruction"), app.middle(bare)[None]) > 2
            bars.append(tab.bar.value())
            app.press("Return" if question.all_right else "0")
            app.settle()
        assert (main.width(), main.height()) == (1366, 700) and len(bars) < 12
    assert bars[0] == 0 and tab.bar.value() == 100 and "worksheet" in app.widget.banner.offer.text()
    assert app.canvas.width() > 950
    app.press("S")
    app.settle()
    assert app.shown.draft.status == "done" and not app.drawn("Uncertainty") + app.drawn(
        "Candidates"
    )


def test_confirmed_vessels_are_bolder_and_a_finished_sweep_starts_again(window, photograph):
    app = window(photograph)
    before = app.drawn("Reconstruction")
    app.press("W")
    first = app.editor.view.region
    while app.editor.view.region is not None:
        app.press("Return")
        app.settle()
    colours = app.viewer.layers["Reconstruction"].edge_color
    assert app.drawn("Reconstruction") > before and set(colours[:, 3]) <= {0, 1}
    app.press("W")
    assert np.array_equal(app.editor.view.region, first)


def test_each_display_shows_something_else(window, photograph):
    app, seen = window(photograph, samples=64), {}
    for display in DISPLAYS.values():
        app.choose(app.widget.legend.choice, display)
        app.converge()
        layer = app.viewer.layers["Reconstruction"]
        seen[display] = layer.data.tobytes() + layer.edge_color.tobytes()
        if display == "candidates":
            points = starts(app, "Reconstruction")
            assert all(distance(points, path[:1]) < 0.01 for path in app.shown.candidates.paths)
        if display == "difference":
            assert np.median(layer.edge_color[: app.drawn("Reconstruction"), 3]) < 0.4
    assert len({seen[name] for name in ("map", "candidates", "gibbs", "difference")}) == 4
    assert not app.log


def test_trying_the_papers_model_leaves_the_reading_alone(window, photograph):
    app = window(photograph)
    app.click(app.middle(app.long_vessels()[0]))
    app.settle()
    files = {path: path.read_bytes() for path in photograph.parent.iterdir()}
    for model, kinds in ("paper", 1), ("retina", 2), ("paper", 1):
        app.choose(app.widget.legend.model, model)
        app.settle()
        if kinds == 1 and not app.log:
            app.click(app.middle(app.long_vessels()[0]))
            app.settle()
        assert (app.shown.candidates.kinds, len(app.log), app.editor.view.offer) == (kinds, 1, None)
    assert {path: path.read_bytes() for path in photograph.parent.iterdir()} == files


def test_the_selected_image_is_offered_and_results_become_layers(viewer, photograph):  # noqa: F811
    chosen = viewer.add_image(read_photograph(photograph).pixels, name="eye", translate=(50, 0))
    viewer.add_image(np.zeros((9, 9)), name="other")
    viewer.layers.selection.active = chosen
    app = docked(viewer)
    assert app.message.startswith("eye ")
    app.push(app.widget.banner.offer)
    app.settle()
    app.widget.files.add_layers.trigger()
    app.wait(lambda: "Junctions" in viewer.layers)
    labels, paths = viewer.layers["Arteries and veins"], viewer.layers["Paths"]
    best, edge = app.shown.reconstruction, app.long_vessels()[0]
    assert labels.data[tuple(app.middle(edge).round().astype(int))] == 1 + best.vein[edge]
    assert tuple(labels.data_to_world((0, 0))) == (50, 0)
    assert paths.features["edge"].tolist() == np.flatnonzero(best.selected).tolist()
    assert (paths.features["kind"] == "vein").tolist() == best.vein[best.selected].tolist()
    assert set(viewer.layers["Junctions"].features["junction"]) == {"fork", "crossing"}
    app.widget.release()
    assert {"Paths", "eye"} <= {layer.name for layer in viewer.layers}


def test_our_reader_opens_a_result_folder(viewer, solved_phantom, tmp_path):  # noqa: F811
    write_results(solved_phantom, tmp_path / "eye")
    picture, labels, paths, _ = viewer.open(tmp_path / "eye", plugin="napari-vesselunc")
    QApplication.processEvents()
    assert np.allclose(picture.extent.world, labels.extent.world, atol=1)
    assert len(paths.data) == solved_phantom.reconstruction.selected.sum()
