"""Decide what the canvas shows of the current view, and redraw only what has changed."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.model import States
from napari_vesselunc.gui import strokes
from napari_vesselunc.gui.canvas import Canvas, red_free
from napari_vesselunc.gui.strokes import NOTHING, Drawing, Strokes
from napari_vesselunc.review.view import View

_CLOSE_UP = 1.8  # screen pixels to a frame pixel


class Scene:
    def __init__(self, canvas: Canvas) -> None:
        self.canvas, self.heat, self.zones, self.red_free = canvas, "doubt", False, False
        self._drawn: dict[str, tuple] = {}
        self.reset()

    def reset(self) -> None:
        self.view: View | None = None
        self.drawing: Drawing | None = None
        self.preview: States | None = None  # shown in place of the reconstruction
        self.asked: NDArray | None = None  # the edges of a question
        self.region: NDArray | None = None
        self.expert: Strokes = NOTHING
        self.flash, self.hidden = True, False
        self._drawn.clear()
        self.canvas.blank()

    def forget(self, name: str) -> None:
        self._drawn.pop(name, None)

    def show(self, view: View | None = None) -> None:
        self.view = view = view or self.view
        if view is None:
            return
        if self.drawing is None:
            self.look_at_all()
            self.canvas.fit_widths()
        if self.drawing is None or self.drawing.candidates is not view.draft.candidates:
            self.drawing = Drawing(view.draft.candidates)
        drawing, pixels, heat, zones = self.drawing, view.review.pixels, self.heat, self.zones
        if self._is_new("Photograph", (pixels, self.red_free)) and pixels is not None:
            self.canvas.show_photograph(red_free(pixels) if self.red_free else pixels)
        states = view.reconstruction.states if self.preview is None else self.preview
        plain = self.preview is None
        close = plain and self.canvas.zoom * drawing.scale > _CLOSE_UP
        lines = heat in ("doubt", "none") or not plain  # a heat map takes the vessels' colours
        changed = view.changed if self.flash else None
        expert, asked, region = self.expert, self.asked, self.region

        def highlight() -> Strokes:
            parts = [] if changed is None else [drawing.edges(changed, strokes.CHANGED, 0.7)]
            if asked is not None:
                parts.append(drawing.edges(asked, strokes.WHITE, 0.45))
            if asked is not None and 0 < len(asked) < 12:  # a short join is easy to overlook
                box = self.box_around(asked, 34, 1.5)
                ring = strokes.rings(box.mean(axis=0), np.ptp(box[:, 0]) / 2, 48)
                parts.append(strokes.painted(ring, strokes.WHITE, 0.25))
            if region is not None:
                parts.append(strokes.painted(strokes.outline(region), strokes.WHITE, 0.35))
            return strokes.together(*parts)

        def reconstruction() -> Strokes:
            return (
                drawing.reconstruction(states)
                if lines
                else drawing.edges(states > 0, strokes.REJECTED, 0.6)
            )

        quiet = not plain or (heat == "doubt" and (asked is not None or expert is not NOTHING))

        def underlay() -> Strokes:
            return strokes.together(expert, NOTHING if quiet else drawing.heat(view, heat))

        layers: dict[str, tuple[tuple, Callable[[], Strokes]]] = {
            "Reconstruction": ((states, lines), reconstruction),
            "Highlight": ((changed, asked, region), highlight),
            "Uncertainty": ((view.marginals, heat, quiet, expert), underlay),
            "Candidates": (
                (view.reconstruction.states, view.draft),
                lambda: drawing.leftovers(view),
            ),
            "Markers": (
                (view.reconstruction.states, view.draft, close, zones),
                lambda: drawing.markers(view, close, zones),
            ),
            "Pointer": ((), lambda: NOTHING),
        }
        for name, (inputs, make) in layers.items():
            if self._is_new(name, (drawing, self.hidden, *inputs)):
                self.canvas.draw(name, (lambda: NOTHING) if self.hidden else make)

    def follow_zoom(self) -> None:
        self.canvas.fit_widths()
        self.show()

    def point_out(self, pointer: Strokes) -> None:
        if self.view:
            self.canvas.draw("Pointer", lambda: pointer)

    def look_at_all(self) -> None:
        if self.view:
            shape = np.array(self.view.draft.candidates.shape)
            self.canvas.look_at(np.outer([-0.01, 1.01], shape))

    def box_around(self, edges: NDArray, least: float = 110, margin: float = 1.5) -> NDArray:
        """A square, at least `least` frame pixels wide."""
        assert self.view
        candidates = self.view.draft.candidates
        points = candidates.paths.boxes[edges].reshape(-1, 2)
        side = max(margin * np.ptp(points, axis=0).max(), least * candidates.scale)
        return (points.min(axis=0) + points.max(axis=0)) / 2 + np.outer([-0.5, 0.5], [side, side])

    def changes_off_screen(self) -> NDArray:
        assert self.view
        (low, high), changed = self.canvas.visible_box, self.view.changed
        tips = self.view.draft.candidates.paths.tips[changed]
        return changed[~((tips >= low) & (tips <= high)).all(axis=2).any(axis=1)]

    def _is_new(self, name: str, inputs: tuple[Any, ...]) -> bool:
        before, self._drawn[name] = self._drawn.get(name), inputs
        return before is None or any(a is not b for a, b in zip(before, inputs, strict=True))
