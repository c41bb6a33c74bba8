"""Turn clicks and drags on our layers into gestures, and show what they would change."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Layer
from numpy.typing import NDArray

from napari_vesselunc.editor.editor import Editor
from napari_vesselunc.editor.view import SELECT
from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.edits import FREE, PRESENT, Edit
from napari_vesselunc.gui.canvas import strokes
from napari_vesselunc.gui.canvas.scene import Scene
from napari_vesselunc.gui.canvas.strokes import WHITE
from napari_vesselunc.gui.tools import ALTERNATIVES, JOIN, LANDMARKS, ON_VESSEL, TOOLS, choose_tool
from napari_vesselunc.review.edits import gestures, grafts
from napari_vesselunc.review.snapshot import Snapshot

_CLICK, _REACH = 5, 12  # screen pixels


class Mouse:
    def __init__(self, editor: Editor, scene: Scene) -> None:
        self._editor, self._scene, self._layers = editor, scene, scene.layers
        self._clicks: list[NDArray] = []
        self._point, self._is_dragging = np.zeros(2), False
        self._tool_in: tuple = ()
        self._hovered: tuple = ()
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
            self._tool_in, self._clicks, self._hovered = (view.tool, view.opening), [], ()
        hovered = (edge, snapshot.reconstruction) if snapshot and edge >= 0 else (-1,)
        if hovered != self._hovered and not (self._clicks or self._is_dragging):
            self._hovered = hovered
            self._light_up(edge)
        text = self._described(snapshot, edge) if snapshot and edge >= 0 else ""
        if snapshot and not self._layers.name_of(self._layers.viewer.layers.selection.active):
            text = "Select the Reconstruction layer to correct it."
        if text != view.pointer:
            self._editor.show(pointer=text)

    def _light_up(self, edge: int) -> None:
        """White is the piece that a click changes; the halo, its vessel and its way to the root."""
        snapshot, drawing = self._editor.snapshot, self._scene.drawing
        if not (snapshot and drawing and edge >= 0):
            self._scene.point_out()
            return
        lit = drawing.mask(gestures.lit(snapshot, edge))
        shown = lit | drawing.mask(snapshot.trees.course(edge))
        halo = drawing.edges(shown, WHITE, np.where(lit, 0.6, 0.22))
        self._scene.point_out(drawing.edges([edge], WHITE), halo)

    def _show_stroke(self, tool: str, points: NDArray) -> None:
        """Show a gesture under way, with the branch that it would move."""
        snapshot, drawing, halo = self._editor.snapshot, self._scene.drawing, strokes.NOTHING
        if tool == JOIN and snapshot and drawing:
            with suppress(InputError):  # not over a trunk yet
                halo = drawing.edges(grafts.moved_by(snapshot, points[0], points[-1]), WHITE, 0.6)
        self._scene.point_out(strokes.painted(_sketch(tool, points), WHITE), halo)

    def _edge_under_pointer(self) -> int:
        """-1 if there is none, or if the lines on the screen are not this reading's."""
        snapshot, drawing, view = self._editor.snapshot, self._scene.drawing, self._editor.view
        if not (snapshot and drawing and self._scene.has_pointer):
            return -1
        if view.display in ("first", "second"):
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
        point = self._follow(event)
        if self._clicks and self._editor.view.tool == JOIN:
            self._show_stroke(JOIN, np.array([*self._clicks, point]))
        self.refresh()

    def _pressed(self, _layer: Layer, event: Any) -> Iterator[None]:
        name, camera = self._editor.view.tool, self._layers.camera
        self._camera_before = camera.center, camera.zoom
        if event.button != 1 or not self._editor.snapshot:
            return
        points, start, travel = [self._follow(event)], np.array(event.pos), 0.0
        name = JOIN if name == SELECT and "Shift" in event.modifiers else name
        is_drag, could_pan = not TOOLS[name].clicks or name == JOIN, camera.mouse_pan
        camera.mouse_pan, self._is_dragging = could_pan and not is_drag, is_drag
        yield
        while event.type == "mouse_move":
            travel = max(travel, float(np.hypot(*(event.pos - start))))
            if is_drag:
                points.append(self._follow(event))
                self._show_stroke(name, np.array(points))
            yield
        camera.mouse_pan, self._is_dragging = could_pan, False
        if is_drag and (travel >= _CLICK or not TOOLS[name].clicks):
            self._finish(name, np.array([*points, self._follow(event)]))
        elif travel < _CLICK and name == self._editor.view.tool:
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
            self._scene.point_out(strokes.painted(mark, WHITE))
        else:
            self._finish(name, np.array(self._clicks))

    def _finish(self, name: str, points: NDArray) -> None:
        editor, self._clicks, self._hovered = self._editor, [], ()
        self._scene.point_out()
        if make := TOOLS[name].edit:
            editor.edit(lambda snapshot: make(snapshot, points))
        elif name == ALTERNATIVES:
            editor.show(alternatives_in=points[[0, -1]])
        elif self._edge_under_pointer() >= 0:
            self._edit_under_pointer(gestures.toggle)
        if name in LANDMARKS and editor.view.asking:  # it answered a question
            choose_tool(editor, SELECT)

    def _described(self, snapshot: Snapshot, edge: int) -> str:
        candidates, marginals, best = (
            snapshot.candidates,
            snapshot.marginals,
            snapshot.reconstruction,
        )
        parts = ["Join" if candidates.is_link[edge] else "Vessel"]
        chance = marginals and marginals.present[edge]
        if candidates.anatomy and best.selected[edge] and not candidates.is_link[edge]:
            parts = ["Vein" if best.vein[edge] else "Artery"]
            chance = marginals and marginals.by_kind[edge, int(best.vein[edge])]
        if (present := snapshot.draft.values[edge, PRESENT]) != FREE:
            parts.append("confirmed" if present else "rejected")
        elif marginals:
            parts[0] += f", {chance:.0%} likely"
        if candidates.anatomy and self._scene.drawing:
            size, width = snapshot.document.micrometres, self._scene.drawing.widths[edge]
            parts.append(f"{width * size:.0f} µm wide" if size else f"{width:.1f} px wide")
        if not best.selected[edge] and present == FREE:
            parts.append("left out")
        return " · ".join(parts)


def _sketch(tool: str, points: NDArray) -> NDArray:
    if tool == "Disc":
        return strokes.rings(points[0], float(np.hypot(*(points[-1] - points[0]))), 48)
    if tool == ALTERNATIVES:
        return strokes.rectangle(points[[0, -1]])
    return strokes.chain(points[[0, -1]] if tool == JOIN else points)
