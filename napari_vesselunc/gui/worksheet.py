"""The worksheet in the Measure tab: check and mend the vessels behind CRAE and CRVE."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtGui import QColor, QImage, QPainter
from qtpy.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from napari_vesselunc.editor.editor import Editor
from napari_vesselunc.graph.edits import Edit
from napari_vesselunc.gui.controls import QUIET, Label, button, column, row
from napari_vesselunc.io.exports.strips import REACH, strip
from napari_vesselunc.measure.worksheet import Vessel
from napari_vesselunc.review.edits import gestures, sites
from napari_vesselunc.review.snapshot import Deferred

_TRIM = 5  # points that one key takes off the stretch
_STATES = {"automatic": "", "confirmed": "confirmed", "excluded": "excluded", "branches": "trunk"}


class Strip(QWidget):
    """One vessel, straightened. Drag up or down to move the nearer wall, or sideways to trim."""

    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._editor = editor
        self._vessel: Vessel | None = None
        self._walls, self._pressed = (0.0, 0.0), (0.0, 0.0)
        self.setFixedHeight(72)
        self.setCursor(Qt.CursorShape.SplitVCursor)

    def show_vessel(self, vessel: Vessel | None) -> None:
        if vessel is not self._vessel:
            self._vessel, self._walls = vessel, sites.wall_offsets(vessel) if vessel else (0, 0)
            self.update()

    def paintEvent(self, _event: Any) -> None:
        snapshot, rows, columns = self._editor.snapshot, self.height(), self.width()
        if self._vessel and snapshot and snapshot.pixels is not None:
            picture = strip(
                snapshot.pixels,
                self._vessel,
                self._walls,
                snapshot.candidates.scale,
                (rows, columns),
            )
            data = picture.tobytes()
            with QPainter(self) as painter:
                painter.drawImage(
                    0, 0, QImage(data, columns, rows, 3 * columns, QImage.Format.Format_RGB888)
                )

    def mousePressEvent(self, event: Any) -> None:
        self._pressed = event.pos().x(), event.pos().y()

    def mouseMoveEvent(self, event: Any) -> None:
        if self._vessel and (snapshot := self._editor.snapshot) and not self._is_sideways(event):
            low, high = sites.wall_offsets(self._vessel)
            start, now = (
                (2 * np.clip(y / (self.height() - 1), 0, 1) - 1) * REACH * snapshot.candidates.scale
                for y in (self._pressed[1], event.pos().y())
            )
            self._walls = (now, high) if start < (low + high) / 2 else (low, now)
            self.update()

    def mouseReleaseEvent(self, event: Any) -> None:
        if not (vessel := self._vessel):
            return
        walls, self._walls = self._walls, sites.wall_offsets(vessel)
        if self._is_sideways(event):
            start, stop = (
                round(x / self.width() * len(vessel.line))
                for x in (self._pressed[0], event.pos().x())
            )
            self._editor.apply(partial(sites.trim, vessel, start, stop))
        elif walls != self._walls:
            self._editor.apply(partial(sites.place_walls, vessel, *walls))
        self.update()

    def _is_sideways(self, event: Any) -> bool:
        across, down = (
            abs(event.pos().x() - self._pressed[0]),
            abs(event.pos().y() - self._pressed[1]),
        )
        return bool(across > max(2 * down, 20))


class Worksheet(QWidget):
    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._editor, self.table, self.strip = editor, QTreeWidget(), Strip(editor)
        self._vessels: list[Vessel] = []
        self._place, self._opening, self._is_open = 0, 0, False
        self.table.setHeaderLabels(["", "Width", "Counts", "Your word"])
        self.table.setRootIsDecorated(False)
        self.table.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.table.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        if header := self.table.header():
            header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.table.clicked.connect(lambda index: self._go_to(index.row()))
        self.keys: dict[str, Callable[[], Any]] = {
            "Down": lambda: self._go_to(self._place + 1),
            "Up": lambda: self._go_to(self._place - 1),
            "Enter": self._confirm,
            "K": partial(self._edit, _of_other_kind),
            "X": partial(self._edit, sites.exclude),
            "T": partial(self._edit, lambda vessel: sites.use_trunk(vessel, self._vessels)),
            "B": partial(self._edit, sites.use_branches),
            "[": partial(self._edit, partial(_trimmed, _TRIM, 0)),
            "]": partial(self._edit, partial(_trimmed, 0, _TRIM)),
        }
        names = {"Confirm": "Enter", "Kind": "K", "Exclude": "X", "Trunk": "T", "Branches": "B"}
        self.buttons = [button(name, self.keys[key], key) for name, key in names.items()]
        hint = Label("↑ ↓ step. Drag a wall, or along to trim.", QUIET, lines=1)
        self.setLayout(
            column(self.table, self.strip, row(*self.buttons[:3]), row(*self.buttons[3:]), hint)
        )
        editor.listen(self.refresh)

    @property
    def vessel(self) -> Vessel | None:
        """The chosen one, unless the worksheet is out of date."""
        is_fresh = self._vessels is self._editor.findings.worksheet and self._vessels
        return self._vessels[self._place] if is_fresh else None

    def refresh(self) -> None:
        editor, vessels = self._editor, self._editor.findings.worksheet
        if editor.view.opening != self._opening:
            self._opening, self._place, self._vessels = editor.view.opening, 0, []
            self.table.clear()
            self.strip.show_vessel(None)
        was_open, self._is_open = (
            self._is_open,
            bool(editor.snapshot) and editor.view.tab == "Measure",
        )
        if self._is_open and not was_open:
            self._look_at_the_disc()
        if vessels is None or vessels is self._vessels or not editor.snapshot:
            return
        was = set(self._vessels[self._place].edges) if self._vessels else set()
        same = [k for k, vessel in enumerate(vessels) if was & {*vessel.edges, vessel.trunk}]
        self._vessels, size = vessels, editor.snapshot.document.micrometres
        self.table.clear()
        for vessel in vessels:
            width, error = np.multiply([vessel.width, vessel.error], size or 1)
            text = f"{width:.0f} ± {error:.0f} µm" if size else f"{width:.1f} ± {error:.1f} px"
            item = QTreeWidgetItem(
                self.table, [vessel.name, text, f"{vessel.share:.0%}", _STATES[vessel.state]]
            )
            for cell in range(0 if vessel.is_main else item.columnCount()):
                item.setForeground(cell, QColor("#9aa3ad"))
        self._choose(same[0] if same else self._place)

    def _choose(self, place: int) -> None:
        self._place = max(min(place, len(self._vessels) - 1), 0)
        self.table.setCurrentItem(self.table.topLevelItem(self._place))
        self.strip.show_vessel(vessel := self._vessels[self._place] if self._vessels else None)
        self._editor.show(vessel=vessel)

    def _go_to(self, place: int) -> None:
        self._choose(place)
        self._look_at_the_disc()

    def _look_at_the_disc(self) -> None:
        snapshot = self._editor.snapshot
        if snapshot and snapshot.candidates.anatomy and (disc := snapshot.candidates.anatomy.disc):
            self._editor.show(look_at=disc[:2] + np.outer([-1, 1], [3.9 * disc[2]] * 2))

    def _confirm(self) -> None:
        if self.vessel:
            self._edit(sites.confirm)
            self._go_to(self._place + 1)

    def _edit(self, gesture: Callable[[Vessel], Edit]) -> None:
        if vessel := self.vessel:
            self._editor.apply(partial(gesture, vessel))


def _of_other_kind(vessel: Vessel) -> Edit:
    action = "artery" if vessel.kind == "vein" else "vein"
    return Deferred(action, make=partial(gestures.swap_kind, edge=int(vessel.edges[0])))


def _trimmed(from_start: int, from_end: int, vessel: Vessel) -> Edit:
    measured = np.flatnonzero(vessel.measured) if vessel.measured.any() else [0]
    return sites.trim(
        vessel, measured[0] + from_start, max(measured[-1] - from_end, measured[0] + from_start)
    )
