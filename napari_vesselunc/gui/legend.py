"""The choice of heat map, what the colours mean, and what is under the pointer."""

from qtpy.QtWidgets import QLabel, QWidget

from napari_vesselunc.editor.editor import Editor
from napari_vesselunc.gui.canvas import strokes
from napari_vesselunc.gui.controls import QUIET, Choice, Label, column, row
from napari_vesselunc.io.exports.overlay import ARTERY, VEIN, VESSEL

HEAT_MAPS = {
    "doubt": ("Glow where unsure", ((45, 48, 55), strokes.DOUBT), "sure", "unsure"),
    "gibbs": ("Probability (Gibbs)", strokes.PROBABILITY, "0%", "100%"),
    "perturb": ("Probability (perturb.)", strokes.PROBABILITY, "0%", "100%"),
    "difference": ("Gibbs minus perturb.", strokes.DIFFERENCE, "−25%", "+25%"),
    "none": ("No heat map", (), "", ""),
}


class Legend(QWidget):
    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._editor, self._has_kinds = editor, True
        self.choice = Choice({name: mode for mode, (name, *_) in HEAT_MAPS.items()}, self._choose)
        self.choice.setMinimumWidth(170)
        self._low, self._bar, self._high = Label(style=QUIET), QLabel(), Label(style=QUIET)
        for end in (self._low, self._high):
            end.setWordWrap(False)
        self._bar.setFixedSize(50, 10)
        self._colours, self.pointer = QLabel(), Label(lines=1)
        self._colours.setWordWrap(True)
        self.setLayout(
            column(
                self.pointer,
                row(self.choice, None, self._low, self._bar, self._high),
                self._colours,
            )
        )
        self._show_scale()
        self._show_marks(kinds=True)
        editor.listen(self.refresh)

    def refresh(self) -> None:
        self.pointer.setText(self._editor.view.pointer)
        if (snapshot := self._editor.snapshot) and bool(
            snapshot.candidates.anatomy
        ) != self._has_kinds:
            self._has_kinds = not self._has_kinds
            self._show_marks(self._has_kinds)

    def _choose(self, mode: str) -> None:
        self._show_scale()
        self._editor.show(heat=mode)
        if mode not in ("doubt", "none"):  # it may need another sampler
            self._editor.sample_again()

    def _show_marks(self, kinds: bool) -> None:
        marks = (
            [("━", ARTERY, "artery"), ("━", VEIN, "vein")] if kinds else [("━", VESSEL, "vessel")]
        )
        marks += [
            ("─", strokes.GREY, "left out"),
            ("━", strokes.CHANGED, "changed"),
            ("═", marks[0][1], "decided"),
        ]
        marks += [
            (sign, strokes.WHITE, name)
            for sign, name in zip("•◇○+", ("fork", "crossing", "disc", "fovea"), strict=True)
        ]
        items = (f'<b style="color: rgb{rgb}">{sign}</b> {name}' for sign, rgb, name in marks)
        self._colours.setText(" &nbsp; ".join(item.replace("> ", ">&nbsp;") for item in items))

    def _show_scale(self) -> None:
        _, colours, low, high = HEAT_MAPS[self.choice.currentData()]
        stops = ", ".join(
            f"stop: {k / (len(colours) - 1)} rgb{rgb}" for k, rgb in enumerate(colours)
        )
        self._bar.setStyleSheet(
            f"background: qlineargradient(x1: 0, x2: 1, {stops});" if stops else ""
        )
        self._low.setText(low)
        self._high.setText(high)
