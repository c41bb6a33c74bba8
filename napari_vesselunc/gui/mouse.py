"""Mouse tools: which gesture each takes, and what it makes of the points."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.edits import FREE, Edit
from napari_vesselunc.gui import strokes
from napari_vesselunc.review import gestures, new_vessels, reshaping
from napari_vesselunc.review.review import Review
from napari_vesselunc.review.view import View

if TYPE_CHECKING:
    from napari_vesselunc.gui.widget import VesselWidget

_CLICK, _REACH = 5, 12  # screen pixels


class Tool(NamedTuple):
    key: str
    clicks: int  # 0: a drag
    hint: str
    edit: Callable[[Review, NDArray], Edit] | None = None


SELECT, ALTERNATIVES = "Select", "Alternatives"
TOOLS = {
    SELECT: Tool(
        "Escape", 1, "Click a line to add or remove it; click again to leave it to the model."
    ),
    "Trace": Tool(
        "T",
        2,
        "Click where the missed vessel starts, then where it ends.",
        lambda r, p: new_vessels.trace(r, *p),
    ),
    "Draw": Tool(
        "B", 0, "Drag along the missed vessel, from where it branches off.", new_vessels.freehand
    ),
    "Cut": Tool("C", 1, "Click where a vessel should be cut.", lambda r, p: reshaping.cut(r, p[0])),
    "Join": Tool("J", 2, "Click the two ends to join.", lambda r, p: reshaping.join(r, *p)),
    "Redraw": Tool("E", 0, "Drag along the right course of a segment.", reshaping.redraw),
    "Width": Tool(
        "I",
        0,
        "Drag across a vessel, from wall to wall.",
        lambda r, p: reshaping.set_width(r, p[0], p[-1]),
    ),
    "Lasso": Tool("X", 0, "Drag around everything that is not a vessel.", gestures.reject_in_lasso),
    "Disc": Tool(
        "O",
        0,
        "Click the disc’s centre, or drag from it to the edge.",
        lambda r, p: reshaping.place_disc(r, p[0], p[-1]),
    ),
    "Fovea": Tool("Y", 1, "Click the fovea.", lambda r, p: reshaping.place_fovea(r, p[0])),
    ALTERNATIVES: Tool("M", 0, "Drag a box to see other readings of that region."),
}


class Mouse:
    def __init__(self, widget: "VesselWidget") -> None:
        self._widget, self.tool = widget, SELECT
        self._clicks: list[NDArray] = []
        self._hovered: int | None = None

    def choose(self, tool: str) -> None:
        self.tool, self._clicks = tool, []
        self._widget.scene.point_out(strokes.NOTHING)

    def edge_under_pointer(self) -> int | None:
        scene = self._widget.scene
        if not (scene.view and scene.drawing and self._widget.has_the_mouse) or scene.canvas.jumped:
            return None
        point = np.array(self._widget.viewer.cursor.position[-2:])
        return scene.drawing.edge_at(
            point, _REACH / scene.canvas.zoom, scene.view.reconstruction.states
        )

    def edit_under_pointer(self, gesture: Callable[[Review, int], Edit]) -> None:
        if (edge := self.edge_under_pointer()) is None:
            self._widget.say("Point at a vessel first.")
        else:
            self._widget.edit(
                lambda review: gesture(review, edge) if edge < len(review.candidates) else None
            )

    def moved(self, *_: Any) -> None:
        self._widget.scene.canvas.jumped = False
        self.describe()

    def describe(self) -> None:
        scene, edge = self._widget.scene, self.edge_under_pointer()
        self._widget.legend.describe(
            "" if edge is None or not scene.view else described(scene.view, edge)
        )
        if edge != self._hovered and scene.drawing and not self._clicks and TOOLS[self.tool].clicks:
            scene.point_out(
                scene.drawing.edges(np.array([] if edge is None else [edge], int), strokes.WHITE)
            )
        self._hovered = edge

    def pressed(self, _viewer: Any, event: Any) -> Iterator[None]:
        widget, tool = self._widget, TOOLS[self.tool]
        if event.button != 1 or not widget.scene.view or not widget.has_the_mouse:
            return
        points, camera = [np.array(event.position[-2:])], widget.scene.canvas.camera
        start, travel = np.array(event.pos), 0.0
        camera.mouse_pan = bool(tool.clicks)
        yield
        while event.type == "mouse_move":
            travel = max(travel, float(np.hypot(*(event.pos - start))))
            if not tool.clicks:
                points.append(np.array(event.position[-2:]))
                widget.scene.point_out(
                    strokes.painted(self._sketch(np.array(points)), strokes.WHITE)
                )
            yield
        camera.mouse_pan = True
        if not tool.clicks:
            self._finish(np.array([*points, event.position[-2:]]))
        elif travel < _CLICK:
            self._clicked(points[0])

    def double_clicked(self, _viewer: Any, event: Any) -> None:
        """Qt reports the second of two quick clicks as this, with no press."""
        if event.button == 1 and TOOLS[self.tool].clicks and self._widget.has_the_mouse:
            self._clicked(np.array(event.position[-2:]))

    def _sketch(self, points: NDArray) -> NDArray:
        if self.tool == "Disc":
            return strokes.rings(points[0], float(np.hypot(*(points[-1] - points[0]))), 48)
        return (
            strokes.outline(points[[0, -1]]) if self.tool == ALTERNATIVES else strokes.chain(points)
        )

    def _clicked(self, point: NDArray) -> None:
        self._widget.scene.canvas.jumped = False
        self._clicks.append(point)
        if len(self._clicks) < TOOLS[self.tool].clicks:
            mark = strokes.rings(point, 6 / self._widget.scene.canvas.zoom, 12)
            self._widget.scene.point_out(strokes.painted(mark, strokes.WHITE))
        else:
            self._finish(np.array(self._clicks))

    def _finish(self, points: NDArray) -> None:
        self.choose(self.tool)
        if make := TOOLS[self.tool].edit:
            self._widget.edit(lambda review: make(review, points))
        elif self.tool == ALTERNATIVES:
            self._widget.guide.offer_alternatives(points[[0, -1]])
        elif self.edge_under_pointer() is not None:
            self.edit_under_pointer(gestures.toggle)


def described(view: View, edge: int) -> str:
    candidates, marginals = view.draft.candidates, view.main
    what = "Join" if candidates.is_link[edge] else "Vessel"
    parts = [f"{what} {marginals.present[edge]:.0%} likely" if marginals else what]
    if candidates.anatomy and marginals:
        artery = candidates.artery_chance(marginals.probabilities)[edge]
        parts.append(f"artery {artery:.0%}" if artery >= 0.5 else f"vein {1 - artery:.0%}")
    present = view.draft.values[edge, 0]
    if present != FREE:
        parts.append("accepted" if present else "rejected")
    elif not view.reconstruction.states[edge]:
        parts.append("left out")
    return " · ".join(parts)
