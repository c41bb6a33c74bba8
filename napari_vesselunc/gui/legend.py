"""The choice of heat map, what the colours mean, and what is under the pointer."""

from collections.abc import Callable

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QComboBox, QLabel, QWidget

from napari_vesselunc.gui import strokes
from napari_vesselunc.gui.parts import QUIET, column, label, row
from napari_vesselunc.io.overlay import ARTERY, VEIN, VESSEL

HEAT_MAPS = {
    "doubt": ("Glow where unsure", ((45, 48, 55), strokes.DOUBT), "sure", "unsure"),
    "gibbs": ("Probability (Gibbs)", strokes.PROBABILITY, "0%", "100%"),
    "perturb": ("Probability (perturb.)", strokes.PROBABILITY, "0%", "100%"),
    "difference": ("Gibbs minus perturb.", strokes.DIFFERENCE, "−25%", "+25%"),
    "none": ("No heat map", (), "", ""),
}


class Legend(QWidget):
    def __init__(self, chosen: Callable[[str], None]) -> None:
        super().__init__()
        self.choice = QComboBox()
        self.choice.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.choice.setMinimumWidth(170)
        for mode, (name, *_) in HEAT_MAPS.items():
            self.choice.addItem(name, mode)
        self._low, self._bar, self._high = label(style=QUIET), QLabel(), label(style=QUIET)
        for end in (self._low, self._high):
            end.setWordWrap(False)
        self._bar.setFixedSize(50, 10)
        self._colours, self.pointer = QLabel(), label(" ")
        self._colours.setWordWrap(True)
        self.setLayout(
            column(
                self.pointer,
                row(self.choice, None, self._low, self._bar, self._high),
                self._colours,
            )
        )
        self.choice.currentIndexChanged.connect(self._show_scale)
        self.choice.currentIndexChanged.connect(lambda: chosen(self.choice.currentData()))
        self._show_scale()
        self.show_kinds(True)

    def describe(self, text: str) -> None:
        self.pointer.setText(text or " ")

    def show_kinds(self, kinds: bool) -> None:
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
