"""The choice of what is displayed and by which model, and what its colours mean."""

from functools import partial

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QWidget

from napari_vesselunc.editor.editor import Editor
from napari_vesselunc.editor.view import SAMPLERS_SHOWN
from napari_vesselunc.gui.canvas import strokes
from napari_vesselunc.gui.controls import Choice, Label, column, row
from napari_vesselunc.io.exports.overlay import ARTERY, VEIN, VESSEL
from napari_vesselunc.review.snapshot import Snapshot

DISPLAYS = {
    "Trees and doubt": "trees",
    "Candidate graph": "candidates",
    "Most probable (MAP)": "map",
    "Single samples": "samples",
    "Gibbs heat map": "gibbs",
    "Perturbation heat map": "perturb",
    "Gibbs − perturbation": "difference",
}
_READINGS = {"First reading": "first", "Second reading": "second"}


class Legend(QWidget):
    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._editor, self.choice = editor, Choice(DISPLAYS, self._choose)
        self.model = Choice({"Retina model": "retina", "Paper’s model": "paper"}, self._use_model)
        self.pointer, self.colours = Label(lines=1), Label(lines=1)
        self.colours.setTextFormat(Qt.TextFormat.RichText)  # no word in it is a user's
        self.setLayout(layout := column(self.pointer, row(self.choice, self.model), self.colours))
        layout.setSpacing(2)
        self.keys = {".": partial(self._step, 1), ",": partial(self._step, -1)}
        editor.listen(self.refresh)

    def refresh(self) -> None:
        snapshot, view = self._editor.snapshot, self._editor.view
        self.pointer.setText(view.pointer)
        self.choice.offer(DISPLAYS | _READINGS if view.readings else DISPLAYS)
        self.choice.show_value(view.display)
        self.model.setEnabled(bool(snapshot and snapshot.pixels is not None))
        if snapshot:
            self.model.show_value("retina" if snapshot.candidates.anatomy else "paper")
        self.colours.setText(self._explained(snapshot) if snapshot else "")

    def _choose(self, display: str) -> None:
        self._editor.show(display=display)
        if display in SAMPLERS_SHOWN:  # it may need another sampler
            self._editor.sample_again()

    def _use_model(self, model: str) -> None:
        snapshot = self._editor.snapshot
        if snapshot and bool(snapshot.candidates.anatomy) != (model == "retina"):
            self._editor.switch_model()

    def _step(self, step: int) -> None:
        view = self._editor.view
        self._editor.show(
            display="samples", sample=view.sample + step * (view.display == "samples")
        )

    def _explained(self, snapshot: Snapshot) -> str:
        view, has_kinds = self._editor.view, bool(snapshot.candidates.anatomy)
        if view.display in SAMPLERS_SHOWN:
            is_difference = view.display == "difference"
            stops = strokes.DIFFERENCE if is_difference else strokes.PROBABILITY
            colours = strokes.ramp(stops, [k / 11 for k in range(12)]).astype(int).tolist()
            low, high = ("−25%", "+25%") if is_difference else ("0%", "100% likely")
            return f"{low} {''.join(_mark('█', tuple(colour)) for colour in colours)} {high}"
        marks = (
            [("━", ARTERY, "artery"), ("━", VEIN, "vein")]
            if has_kinds
            else [("━", VESSEL, "vessel")]
        )
        if view.display == "candidates":
            marks = [("━", strokes.WHITE, "segment"), ("━", strokes.CHANGED, "possible link")]
            marks = [*marks[: 1 + has_kinds], ("●", strokes.DOUBT, "node")]
        elif view.display == "samples":
            count = len(snapshot.marginals.samples) if snapshot.marginals else 0
            text = f"{view.sample % count + 1} of {count}; step with , ." if count else "none yet"
            marks.append(("", strokes.WHITE, text))
        elif view.display == "trees":
            marks += [("╍", strokes.GREY, "detached")] * has_kinds
            is_carried = bool(snapshot.draft.carried.lent)
            marks.append(
                ("", strokes.WHITE, "pale: carried")
                if is_carried
                else ("▇", strokes.DOUBT, "unsure")
            )
        return " &nbsp; ".join(f"{_mark(sign, rgb)} {name}" for sign, rgb, name in marks)


def _mark(sign: str, rgb: tuple[int, ...]) -> str:
    return f'<b style="color: rgb{rgb}">{sign}</b>'
