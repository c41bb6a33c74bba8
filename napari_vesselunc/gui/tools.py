"""The mouse tools and the keys that act on a vessel. docs/keys.md lists them."""

from collections.abc import Callable
from typing import NamedTuple

from numpy.typing import NDArray

from napari_vesselunc.editor.editor import Editor
from napari_vesselunc.editor.view import SELECT
from napari_vesselunc.graph.edits import Edit
from napari_vesselunc.review.edits import gestures, grafts, new_vessels, reshaping
from napari_vesselunc.review.snapshot import Snapshot


class Tool(NamedTuple):
    key: str
    clicks: int  # 0: a drag
    hint: str
    edit: Callable[[Snapshot, NDArray], Edit] | None = None


ALTERNATIVES, JOIN, LANDMARKS = "Alternatives", "Join", ("Disc", "Fovea")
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
    JOIN: Tool(
        "J",
        2,
        "Drag from a branch to the trunk that it comes from, or to the disc.",
        lambda r, p: grafts.join(r, p[0], p[-1]),
    ),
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
ON_VESSEL = {
    "A": gestures.accept,
    "R": gestures.reject,
    "Shift-R": gestures.reject_branch,
    "F": gestures.free,
    "K": gestures.swap_kind,
    "Shift-K": gestures.swap_kind_onwards,
    "D": gestures.reverse,
    "L": gestures.lock_tree,
}


def choose_tool(editor: Editor, name: str) -> None:
    hint = "" if name == SELECT else f"{TOOLS[name].hint} Escape ends this tool."
    editor.show(tool=name, message=hint, offer=None)
