"""The Correct tab: the mouse tools, and a reminder of the keys."""

from functools import partial

from qtpy.QtWidgets import QButtonGroup, QGridLayout, QWidget

from napari_vesselunc.editor.editor import Editor
from napari_vesselunc.editor.view import SELECT
from napari_vesselunc.gui.controls import QUIET, Label, button, column
from napari_vesselunc.gui.tools import TOOLS, choose_tool

_KEYS = """Point at a vessel, and it lights up. Then:
K  artery ↔ vein; with Shift, from here on
R  no vessel; with Shift, nor its branches
A  accept     F  free     L  confirm its tree
Shift+drag  it comes from that trunk
H  hide the lines     G  red-free view"""


class CorrectTab(QWidget):
    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self.buttons = {}
        self.keys = {tool.key: partial(choose_tool, editor, name) for name, tool in TOOLS.items()}
        group, grid = QButtonGroup(self), QGridLayout()
        for k, (name, tool) in enumerate(TOOLS.items()):
            made = self.buttons[name] = button(name, self.keys[tool.key], tool.key[:3])
            made.setCheckable(True)
            made.setToolTip(tool.hint)
            group.addButton(made)
            grid.addWidget(made, *divmod(k, 2))
        self.setLayout(column(grid, Label(TOOLS[SELECT].hint), Label(_KEYS, QUIET), None))  # type: ignore[arg-type]
        editor.listen(lambda: self.buttons[editor.view.tool].setChecked(True))
