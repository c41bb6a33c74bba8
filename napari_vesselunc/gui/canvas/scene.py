"""Decide what our layers show of the editor's snapshot, and redraw only what has changed."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.editor.editor import Editor
from napari_vesselunc.editor.view import View, box_around, whole_image
from napari_vesselunc.gui.canvas import DOCUMENT, strokes, worksheet_marks
from napari_vesselunc.gui.canvas.layers import NAMES, PHOTOGRAPH, RECONSTRUCTION, Layers
from napari_vesselunc.gui.canvas.strokes import NOTHING, Drawing, Strokes
from napari_vesselunc.gui.controls import timer
from napari_vesselunc.measure.worksheet import Vessel
from napari_vesselunc.review.snapshot import Snapshot

_CLOSE_UP = 1.8  # screen pixels to a frame pixel
_EXPERT = (10, 20, 90)


class Scene:
    def __init__(self, editor: Editor, layers: Layers) -> None:
        self._editor, self.layers = editor, layers
        self.drawing: Drawing | None = None
        self.has_pointer = False  # not after it leaves the canvas, or the view jumps from under it
        self._inputs: dict[str, tuple] = {}
        self._listed: list[Vessel] = []
        self._fade = timer(2500, lambda: editor.show(changed=None))
        self.zoomed = timer(80, self._follow_zoom)
        editor.listen(self.refresh)

    def refresh(self) -> None:
        snapshot, view = self._editor.snapshot, self._editor.view
        if snapshot is None:
            if self._is_new("nothing", (view.opening,)):
                self.drawing, self._listed, self._inputs = None, [], {"nothing": (view.opening,)}
                self.layers.begin(view.placement)
                if view.title != View.title:  # another one is coming
                    self.layers.make_missing()
            return
        if self.drawing is None:
            self.layers.come_forward()
            self._look_at(whole_image(snapshot))
        if self.drawing is None or self.drawing.candidates is not snapshot.candidates:
            self.drawing = Drawing(snapshot.candidates)
        if self._is_new("camera", (view.look_at,)) and view.look_at is not None:
            self._look_at(view.look_at)
        if self._is_new("tool", (view.tool, view.asking, view.region)):
            self.layers.activate()
        if (
            self._is_new(PHOTOGRAPH, (snapshot.pixels, view.red_free))
            and snapshot.pixels is not None
        ):
            self.layers.show_photograph(
                _red_free(snapshot.pixels) if view.red_free else snapshot.pixels
            )
        if self._editor.worksheet is not None:  # the last one stays until the next is ready
            self._listed = self._editor.worksheet
        for name, (inputs, make) in self._contents(snapshot, view, self.drawing).items():
            if self._is_new(name, (self.drawing, view.hidden, *inputs)):
                self.layers.draw(name, (lambda: NOTHING) if view.hidden else make)
        if self._is_new(NAMES, (self._listed, view.hidden, view.tab == "Measure")):
            shown = view.tab == "Measure" and not view.hidden
            self.layers.write(
                worksheet_marks.names(snapshot.candidates, self._listed) if shown else {}
            )
        if layer := self.layers.by_name.get(RECONSTRUCTION):
            layer.metadata[DOCUMENT] = snapshot.document
        if self._is_new("changed", (view.changed,)) and view.changed is not None:
            self._announce(snapshot, view.changed)

    def point_out(self, pointer: Strokes) -> None:
        if self.drawing:
            self.layers.draw("Pointer", lambda: pointer)

    def lose_layer(self, layer: Any) -> None:
        """Without the photograph or the trees there is no review; other layers come back."""
        if name := self.layers.name_of(layer):
            del self.layers.by_name[name]
            self._inputs.pop(name, None)
            if name in (PHOTOGRAPH, RECONSTRUCTION):
                self._editor.clear()

    def stop(self) -> None:
        self._fade.stop()
        self.zoomed.stop()

    def _contents(
        self, snapshot: Snapshot, view: View, drawing: Drawing
    ) -> dict[str, tuple[tuple, Callable[[], Strokes]]]:
        """By layer: all that it depends on, and how to draw it."""
        best, plain = snapshot.reconstruction.states, view.preview is None
        states = best if view.preview is None else view.preview
        close, zones = plain and self.layers.zoom * drawing.scale > _CLOSE_UP, view.tab == "Measure"
        lines = view.heat in ("doubt", "none") or not plain  # a heat map takes the vessels' colours
        is_busy = view.asked is not None or view.expert is not None or zones
        quiet = not plain or (view.heat == "doubt" and is_busy)

        def highlight() -> Strokes:
            changed, asked = view.changed, view.asked
            parts = [] if changed is None else [drawing.edges(changed, strokes.CHANGED, 0.7)]
            if asked is not None:
                parts.append(drawing.edges(asked, strokes.WHITE, 0.45))
            if asked is not None and 0 < len(asked) < 12:  # a short join is easy to overlook
                box = box_around(snapshot, asked, 34)
                ring = strokes.rings(box.mean(axis=0), np.ptp(box[:, 0]) / 2, 48)
                parts.append(strokes.painted(ring, strokes.WHITE, 0.25))
            if view.region is not None:
                parts.append(strokes.painted(strokes.outline(view.region), strokes.WHITE, 0.35))
            return strokes.together(*parts)

        def reconstruction() -> Strokes:
            dark = strokes.REJECTED
            return drawing.reconstruction(states) if lines else drawing.edges(states > 0, dark, 0.6)

        def markers() -> Strokes:
            walls = worksheet_marks.walls(self._listed, view.vessel) if zones else NOTHING
            return strokes.together(drawing.markers(snapshot, close and not zones, zones), walls)

        def underlay() -> Strokes:
            parts = (
                []
                if view.expert is None
                else [strokes.painted(strokes.chain(view.expert), _EXPERT)]
            )
            return strokes.together(*parts, NOTHING if quiet else drawing.heat(snapshot, view.heat))

        return {
            RECONSTRUCTION: ((states, lines), reconstruction),
            "Highlight": ((view.changed, view.asked, view.region), highlight),
            "Uncertainty": ((snapshot.by_sampler, view.heat, quiet, view.expert), underlay),
            "Candidates": ((best, snapshot.draft), lambda: drawing.leftovers(snapshot)),
            "Markers": (
                (best, snapshot.draft, close, zones, self._listed, view.vessel),
                markers,
            ),
            "Pointer": ((), lambda: NOTHING),
        }

    def _look_at(self, box: NDArray) -> None:
        self.has_pointer = False
        self.layers.look_at(box)

    def _follow_zoom(self) -> None:
        self.layers.fit_widths()
        self.refresh()

    def _announce(self, snapshot: Snapshot, changed: NDArray) -> None:
        self._fade.start()
        (low, high), tips = self.layers.visible_box, snapshot.candidates.paths.tips[changed]
        far = changed[~((tips >= low) & (tips <= high)).all(axis=2).any(axis=1)]
        if len(far) and not (self._editor.view.asking or self._editor.view.message):
            box = box_around(snapshot, far)
            self._editor.say(
                f"That also changed {len(far)} piece{'s' * (len(far) > 1)} off screen.",
                ("Show me", lambda: self._editor.show(look_at=box, changed=far.copy())),
            )

    def _is_new(self, name: str, inputs: tuple[Any, ...]) -> bool:
        before, self._inputs[name] = self._inputs.get(name), inputs
        return before is None or any(a is not b for a, b in zip(before, inputs, strict=True))


def _red_free(pixels: NDArray) -> NDArray:
    """Green shows vessels best. Local equalisation brings out the faint ones."""
    green = cv2.convertScaleAbs(pixels[..., 1], alpha=255 / np.iinfo(pixels.dtype).max)
    return cv2.cvtColor(cv2.createCLAHE(3.0).apply(green), cv2.COLOR_GRAY2RGB)
