"""Turn clicks and drags on our layers into gestures, and say what is under the pointer."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Layer
from numpy.typing import NDArray

from napari_vesselunc.editor.editor import Editor
from napari_vesselunc.graph.calibres import edge_widths
from napari_vesselunc.graph.edits import FREE, PRESENT, Edit
from napari_vesselunc.gui.canvas import strokes
from napari_vesselunc.gui.canvas.scene import Scene
from napari_vesselunc.gui.tools import ALTERNATIVES, ON_VESSEL, TOOLS
from napari_vesselunc.review.edits import gestures
from napari_vesselunc.review.snapshot import Snapshot

_CLICK, _REACH = 5, 12  # screen pixels


class Mouse:
    def __init__(self, editor: Editor, scene: Scene) -> None:
        self._editor, self._scene, self._layers = editor, scene, scene.layers
        self._clicks: list[NDArray] = []
        self._point, self._hovered = np.zeros(2), -1
        self._tool_in: tuple = ()
        self._camera_before: tuple | None = None
        self.keys = {
            key: partial(self._edit_under_pointer, edit) for key, edit in ON_VESSEL.items()
        }
        editor.listen(self.refresh)

    def attach(self, layer: Layer) -> None:
        """napari calls these only while the layer is the active one."""
        layer.mouse_move_callbacks.append(self._moved)
        layer.mouse_drag_callbacks.append(self._pressed)
        layer.mouse_double_click_callbacks.append(self._double_clicked)

    def leave(self) -> None:
        self._scene.has_pointer = False
        self.refresh()

    def refresh(self) -> None:
        snapshot, view, edge = self._editor.snapshot, self._editor.view, self._edge_under_pointer()
        if self._tool_in != (view.tool, view.opening):
            self._tool_in, self._clicks = (view.tool, view.opening), []
            self._scene.point_out(strokes.NOTHING)
        drawing = self._scene.drawing
        if edge != self._hovered and drawing and not self._clicks and TOOLS[view.tool].clicks:
            self._scene.point_out(drawing.edges(np.array([edge] * (edge >= 0), int), strokes.WHITE))
        self._hovered, text = edge, _described(snapshot, edge) if snapshot and edge >= 0 else ""
        if snapshot and not self._layers.name_of(self._layers.viewer.layers.selection.active):
            text = "Select the Reconstruction layer to correct it."
        if text != view.pointer:
            self._editor.show(pointer=text)

    def _edge_under_pointer(self) -> int:
        """-1 if there is none."""
        snapshot, drawing = self._editor.snapshot, self._scene.drawing
        if not (snapshot and drawing and self._scene.has_pointer):
            return -1
        return drawing.edge_at(
            self._point, _REACH / self._layers.zoom, snapshot.reconstruction.states
        )

    def _edit_under_pointer(self, gesture: Callable[[Snapshot, int], Edit]) -> None:
        if (edge := self._edge_under_pointer()) < 0:
            self._editor.say("Point at a vessel first.")
        else:
            self._editor.edit(
                lambda now: gesture(now, edge) if edge < len(now.candidates) else None
            )

    def _follow(self, event: Any) -> NDArray:
        self._point, self._scene.has_pointer = self._layers.from_world(event.position), True
        return self._point

    def _moved(self, _layer: Layer, event: Any) -> None:
        self._follow(event)
        self.refresh()

    def _pressed(self, _layer: Layer, event: Any) -> Iterator[None]:
        name, camera = self._editor.view.tool, self._layers.camera
        self._camera_before = camera.center, camera.zoom
        if event.button != 1 or not self._editor.snapshot:
            return
        points, start, travel = [self._follow(event)], np.array(event.pos), 0.0
        is_drag, could_pan = not TOOLS[name].clicks, camera.mouse_pan
        camera.mouse_pan = could_pan and not is_drag
        yield
        while event.type == "mouse_move":
            travel = max(travel, float(np.hypot(*(event.pos - start))))
            if is_drag:
                points.append(self._follow(event))
                self._scene.point_out(
                    strokes.painted(_sketch(name, np.array(points)), strokes.WHITE)
                )
            yield
        camera.mouse_pan = could_pan
        if is_drag:
            self._finish(name, np.array([*points, self._follow(event)]))
        elif travel < _CLICK:
            self._clicked(self._follow(event))

    def _double_clicked(self, _layer: Layer, event: Any) -> None:
        """The second of two quick clicks is an edit too, so napari's zoom is taken back."""
        if event.button == 1 and self._camera_before and TOOLS[self._editor.view.tool].clicks:
            self._layers.camera.center, self._layers.camera.zoom = self._camera_before
            self._clicked(self._follow(event))

    def _clicked(self, point: NDArray) -> None:
        name = self._editor.view.tool
        self._clicks.append(point)
        if len(self._clicks) < TOOLS[name].clicks:
            mark = strokes.rings(point, 6 / self._layers.zoom, 12)
            self._scene.point_out(strokes.painted(mark, strokes.WHITE))
        else:
            self._finish(name, np.array(self._clicks))

    def _finish(self, name: str, points: NDArray) -> None:
        self._clicks = []
        self._scene.point_out(strokes.NOTHING)
        if make := TOOLS[name].edit:
            self._editor.edit(lambda snapshot: make(snapshot, points))
        elif name == ALTERNATIVES:
            self._editor.show(alternatives_in=points[[0, -1]])
        elif self._edge_under_pointer() >= 0:
            self._edit_under_pointer(gestures.toggle)


def _sketch(tool: str, points: NDArray) -> NDArray:
    if tool == "Disc":
        return strokes.rings(points[0], float(np.hypot(*(points[-1] - points[0]))), 48)
    return strokes.outline(points[[0, -1]]) if tool == ALTERNATIVES else strokes.chain(points)


def _described(snapshot: Snapshot, edge: int) -> str:
    candidates, marginals = snapshot.candidates, snapshot.marginals
    what = "Join" if candidates.is_link[edge] else "Vessel"
    parts = [f"{what} {marginals.present[edge]:.0%} likely" if marginals else what]
    if candidates.anatomy and marginals:
        artery = candidates.artery_chance(marginals)[edge]
        parts.append(f"artery {artery:.0%}" if artery >= 0.5 else f"vein {1 - artery:.0%}")
    if candidates.anatomy:
        size = snapshot.document.micrometres
        parts.append(
            f"{edge_widths(candidates)[edge] * (size or 1):.3g} {'µm' if size else 'px'} wide"
        )
    if (present := snapshot.draft.values[edge, PRESENT]) != FREE:
        parts.append("accepted" if present else "rejected")
    elif not snapshot.reconstruction.selected[edge]:
        parts.append("left out")
    return " · ".join(parts)
