"""The Correct tab: the mouse tools, and a reminder of the keys."""

from functools import partial
from typing import TYPE_CHECKING

from qtpy.QtWidgets import QButtonGroup, QGridLayout, QWidget

from napari_vesselunc.gui.mouse import SELECT, TOOLS
from napari_vesselunc.gui.parts import QUIET, button, column, label

if TYPE_CHECKING:
    from napari_vesselunc.gui.widget import VesselWidget

_KEYS = """Point at a vessel and press:
A  accept      R  reject      F  free
K  artery ↔ vein      D  reverse direction
L  confirm and lock its whole tree

H  hide the overlays      G  red-free view"""


class Toolbox(QWidget):
    def __init__(self, widget: "VesselWidget") -> None:
        super().__init__()
        self._widget, self.buttons = widget, {}
        group, grid = QButtonGroup(self), QGridLayout()
        for k, (name, tool) in enumerate(TOOLS.items()):
            made = self.buttons[name] = button(name, partial(self.choose, name), tool.key[:3])
            made.setCheckable(True)
            made.setChecked(name == SELECT)
            made.setToolTip(tool.hint)
            group.addButton(made)
            grid.addWidget(made, *divmod(k, 2))
        self.setLayout(column(grid, label(TOOLS[SELECT].hint), label(_KEYS, QUIET), None))  # type: ignore[arg-type]

    def choose(self, name: str) -> None:
        self.buttons[name].setChecked(True)
        self._widget.mouse.choose(name)
        self._widget.say("" if name == SELECT else f"{TOOLS[name].hint} Escape ends this tool.")
