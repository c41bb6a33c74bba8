"""The keys. docs/keys.md lists them."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from napari_vesselunc.gui.mouse import TOOLS
from napari_vesselunc.review import gestures
from napari_vesselunc.review.topics import MAX_ANSWERS

if TYPE_CHECKING:
    from napari_vesselunc.gui.widget import VesselWidget


def key_actions(widget: "VesselWidget") -> dict[str, Callable[[], Any]]:
    guide, scene = widget.guide, widget.scene
    on_vessel = {
        "A": gestures.accept,
        "R": gestures.reject,
        "F": gestures.free,
        "K": gestures.swap_kind,
        "D": gestures.reverse,
        "L": gestures.lock_tree,
    }

    def toggle(setting: str) -> None:
        setattr(scene, setting, not getattr(scene, setting))
        scene.show()

    return {
        **{key: partial(widget.mouse.edit_under_pointer, edit) for key, edit in on_vessel.items()},
        **{tool.key: partial(widget.tools.choose, name) for name, tool in TOOLS.items()},
        **{str(k + 1): partial(guide.answer, k) for k in range(MAX_ANSWERS)},
        "0": partial(guide.answer, None),
        "Escape": widget.escape,
        "Q": guide.next_question,
        "Z": guide.stop,
        "W": guide.next_region,
        "Enter": guide.confirm_region,
        ".": partial(guide.step_sample, 1),
        ",": partial(guide.step_sample, -1),
        "U": widget.undo,
        "Control-Z": widget.undo,
        "Shift-U": widget.redo,
        "Control-Shift-Z": widget.redo,
        "H": partial(toggle, "hidden"),
        "G": partial(toggle, "red_free"),
        "N": partial(widget.day.step, 1),
        "P": partial(widget.day.step, -1),
    }
