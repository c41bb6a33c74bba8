"""Decide what our layers show of the editor's snapshot, and redraw only what has changed."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.editor.editor import Editor
from napari_vesselunc.editor.view import SAMPLERS_SHOWN, View, box_around, whole_image
from napari_vesselunc.graph.edits import PRESENT
from napari_vesselunc.graph.states import undirected
from napari_vesselunc.gui.canvas import (
    DOCUMENT,
    enhancing,
    markers,
    question_marks,
    strokes,
    worksheet_marks,
)
from napari_vesselunc.gui.canvas.drawing import Drawing
from napari_vesselunc.gui.canvas.layers import NAMES, OUTLINE, PHOTOGRAPH, RECONSTRUCTION, Layers
from napari_vesselunc.gui.canvas.strokes import NOTHING, WHITE, Strokes, painted, together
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
        self._pictures: dict[Callable, NDArray] = {}  # of the photograph, by what made them
        self._lit = NOTHING
        self._fade = timer(2000, lambda: editor.show(changed=None))
        self.zoomed = timer(80, self._follow_zoom)
        editor.listen(self.refresh)

    def refresh(self) -> None:
        snapshot, view = self._editor.snapshot, self._editor.view
        if snapshot is None:
            if self._is_new("nothing", (view.opening,)):
                self.drawing, self._listed, self._inputs = None, [], {"nothing": (view.opening,)}
                self._pictures, self._lit = {}, NOTHING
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
        self._show_photograph(snapshot, view)
        if (listed := self._editor.findings.worksheet) is not None:  # or the last one stays
            self._listed = listed
        if layer := self.layers.by_name.get(RECONSTRUCTION):
            layer.metadata[DOCUMENT] = snapshot.document
        if self._editor.findings.awaits_question(snapshot, view):
            return  # the whole tree would only flash up between two questions
        for name, (inputs, make) in self._contents(snapshot, view, self.drawing).items():
            if self._is_new(name, (self.drawing, view.hidden, view.display, *inputs)):
                self.layers.draw(name, (lambda: NOTHING) if view.hidden else make)
        if self._is_new(NAMES, (self._listed, view.hidden, view.tab == "Measure", view.question)):
            self.layers.write({} if view.hidden else self._names(snapshot, view))
        if self._is_new("changed", (view.changed,)) and view.changed is not None:
            self._announce(snapshot, view.changed)

    def point_out(self, pointer: Strokes = NOTHING, lit: Strokes = NOTHING) -> None:
        """Show a fine line above the trees, and a halo beneath them."""
        if self.drawing:
            self.layers.draw("Pointer", lambda: pointer)
            self._lit = lit
            self.refresh()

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

    def _show_photograph(self, snapshot: Snapshot, view: View) -> None:
        """It is brightened for questions and the sweep. That is slow, so the last one stays."""
        if (pixels := snapshot.pixels) is None:
            return
        pictures, jobs = self._pictures, self._editor.jobs
        is_judging = view.asking or view.question or view.region is not None
        look = enhancing.brightened if is_judging else enhancing.plain
        look = enhancing.red_free if view.red_free else look

        def keep(picture: NDArray) -> None:
            pictures[look] = picture
            self.refresh()

        if not pictures:
            pictures[enhancing.plain] = enhancing.plain(pixels)
            self.layers.show_photograph(pictures[enhancing.plain])
            self._inputs[PHOTOGRAPH] = (enhancing.plain,)
        if look not in pictures and not jobs.has("picture", tag := (view.opening, look)):
            jobs.start("picture", tag, partial(look, pixels), keep)
        elif look in pictures and self._is_new(PHOTOGRAPH, (look,)):
            self.layers.show_photograph(pictures[look])

    def _contents(
        self, snapshot: Snapshot, view: View, drawing: Drawing
    ) -> dict[str, tuple[tuple, Callable[[], Strokes]]]:
        """By layer: all that it depends on, and how to draw it."""
        best, draft, zoom = snapshot.reconstruction.states, snapshot.draft, self.layers.zoom
        is_measuring, is_plain = (
            view.tab == "Measure",
            view.display == "trees" and not view.question,
        )
        is_open = is_plain and draft.status != "done" and not is_measuring
        is_close = is_plain and not is_measuring and zoom * drawing.scale > _CLOSE_UP
        samples = snapshot.by_sampler if view.display in ("samples", *SAMPLERS_SHOWN) else None
        step = 2 ** (round(2 * np.log2(zoom)) / 2)  # lines are weighed anew only for a clear change
        lines = cache(partial(_lines, drawing, snapshot, view, step))
        inputs = (best, draft, view.question, view.choice, samples, view.sample, step)

        def highlight() -> Strokes:
            parts = [self._lit]
            for edges, colour in (view.changed, strokes.CHANGED), (view.contradicted, WHITE):
                if edges is not None and not view.question:
                    parts.append(drawing.edges(edges, colour, 0.6))
            if view.region is not None:
                parts.append(painted(strokes.rectangle(view.region), WHITE, 0.25))
            return together(*parts)

        def marks() -> Strokes:
            parts = [markers.hatching(snapshot.candidates)]
            if is_measuring:
                parts += [markers.zones(snapshot.candidates)]
                parts += [worksheet_marks.walls(self._listed, view.vessel)]
            return together(*parts, markers.details(drawing, best) if is_close else NOTHING)

        def underlay() -> Strokes:
            if view.expert is not None:
                return painted(strokes.chain(view.expert), _EXPERT)
            return drawing.doubt(snapshot) if is_open else NOTHING

        def leftovers() -> Strokes:
            return drawing.leftovers(snapshot) if is_open else NOTHING

        return {
            RECONSTRUCTION: (inputs, lines),
            OUTLINE: (inputs, lambda: strokes.outlined(lines())),
            "Highlight": (
                (view.changed, view.contradicted, view.region, view.question, self._lit),
                highlight,
            ),
            "Uncertainty": ((is_open and snapshot.by_sampler, view.expert), underlay),
            "Candidates": ((best, draft, is_open), leftovers),
            "Markers": ((is_close and best, is_measuring, self._listed, view.vessel), marks),
            "Pointer": ((), lambda: NOTHING),
        }

    def _names(self, snapshot: Snapshot, view: View) -> dict[str, NDArray]:
        if view.tab == "Measure":
            return worksheet_marks.names(snapshot.candidates, self._listed)
        return question_marks.numbers(snapshot, view.question) if view.question else {}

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
            box = box_around(snapshot, changed)
            self._editor.say(
                "That change goes on beyond the screen.",
                ("Show all of it", lambda: self._editor.show(look_at=box, changed=changed.copy())),
            )

    def _is_new(self, name: str, inputs: tuple[Any, ...]) -> bool:
        before, self._inputs[name] = self._inputs.get(name), inputs
        return before is None or not all(map(_is_same, before, inputs, strict=False))


def _is_same(one: Any, other: Any) -> bool:
    return one is other or (
        isinstance(one, int | float | str) and np.isscalar(other) and one == other
    )


def _lines(drawing: Drawing, snapshot: Snapshot, view: View, zoom: float) -> Strokes:
    """What the main layer shows."""
    if view.display in ("first", "second") and view.readings:
        snapshot = view.readings[view.display == "second"]
        drawing = Drawing(snapshot.candidates)
    states, marginals = snapshot.reconstruction.states, snapshot.marginals
    if view.display == "candidates":
        lines = drawing.candidate_graph()
    elif view.display in SAMPLERS_SHOWN:
        lines = drawing.heat(snapshot, view.display)
    elif view.display == "samples" and marginals and len(marginals.samples):
        lines = drawing.trees(marginals.samples[view.sample % len(marginals.samples)], zoom)
    elif view.display == "trees" and view.question:
        lines = question_marks.lines(drawing, snapshot, view.question, view.choice, zoom)
    else:
        draft, anatomy = snapshot.draft, snapshot.candidates.anatomy
        detached = ~snapshot.trees.rooted & bool(anatomy and anatomy.disc)
        confirmed = (draft.values[:, PRESENT] == 1) | (draft.status == "done")
        carried = draft.carried.against(undirected(states, drawing.candidates.kinds))[0]
        lines = drawing.trees(states, zoom, 1.0, detached, confirmed, carried & ~confirmed)
    return together(lines, markers.landmarks(snapshot.candidates))
