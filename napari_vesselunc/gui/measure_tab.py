"""The Measure tab: live measurements with their intervals."""

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QHeaderView, QStackedWidget, QTreeWidget, QTreeWidgetItem, QWidget

from napari_vesselunc.editor.editor import Editor
from napari_vesselunc.graph.edits import Edit
from napari_vesselunc.gui.controls import Choice, Field, Label, button, column, row
from napari_vesselunc.gui.worksheet import Worksheet
from napari_vesselunc.measure import Measurement
from napari_vesselunc.measure.keys import QUANTITIES
from napari_vesselunc.review.snapshot import Snapshot
from napari_vesselunc.settings import parse_micrometres

_UNITLESS = ("ratio", "count", "dimensionless", "fraction")


def _figure(measured: Measurement) -> str:
    if measured.value is None:
        return "not available\n"
    unit = "" if measured.key.unit in _UNITLESS else measured.key.unit
    digits = "#.4g" if measured.key.name.endswith("chord") else "#.3g"
    if (measured.high or measured.value) >= 99.95 or measured.key.unit == "count":
        digits = ",.0f"
    interval = (
        "" if measured.low is None else f"{measured.low:{digits}} to {measured.high:{digits}}"
    )
    return f"{measured.value:{digits}} {unit}".strip() + f"\n{interval}"


def _headline(measurements: list[Measurement]) -> str:
    found, lines = {m.key.column: m for m in measurements}, []
    for name in ("crae", "crve", "avr") * bool(found):
        measured, count = found[f"{name}_B"], found.get(f"{name}_vessels_B")
        value, interval = _figure(measured).split("\n")
        notes = ", ".join(
            filter(None, [interval, f"{count.value:g} vessels" if count and count.value else ""])
        )
        lines.append(f"{name.upper()}  {value}" + f"  ({notes})" * bool(notes))
    reasons = [found[name].reason for name in ("crae_B", "crve_B") if found and found[name].reason]
    if len(reasons) == 2:
        return f"No calibres: {reasons[0]}."
    return "\n".join([*lines[:2], f"No AVR: {reasons[0]}."] if reasons else lines)


class MeasureTab(QWidget):
    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._editor = editor
        self._shown: list[Measurement] = []
        zones = {"Zone B": "B", "Zone C": "C", "Whole image": "whole"}
        kinds = {"All vessels": "all", "Arteries": "artery", "Veins": "vein"}
        self.zone, self.kind = (
            Choice(values, lambda _: self.refresh()) for values in (zones, kinds)
        )
        self.table = QTreeWidget()
        self.table.setHeaderLabels(["Measurement", "Value, 90% interval"])
        self.table.setRootIsDecorated(False)
        self.table.setStyleSheet("QTreeView::item { padding: 3px 0; }")
        self.table.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        if header := self.table.header():
            header.setStretchLastSection(False)
            header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
            header.setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        self.pixel = Field("unknown", self._set_size)
        self.rank = button("Ask about the selected measurement", self._rank)
        self.rank.setCheckable(True)
        (everything := QWidget()).setLayout(
            column(row(self.zone, self.kind), self.table, self.rank)
        )
        self.worksheet, self.headline, self.pages = (
            Worksheet(editor),
            Label(lines=3),
            QStackedWidget(),
        )
        self.pages.addWidget(self.worksheet)
        self.pages.addWidget(everything)
        self.page = Choice(
            {"Worksheet": "0", "All measurements": "1"},
            lambda k: self.pages.setCurrentIndex(int(k)),
        )
        (unit := Label("µm/px")).setWordWrap(False)
        self.setLayout(column(self.headline, self.pages, row(self.page, self.pixel, unit)))
        editor.before_leaving.append(self.pixel.finish)
        editor.listen(self.refresh)

    @property
    def shows_worksheet(self) -> bool:
        return self.pages.currentWidget() is self.worksheet

    def refresh(self) -> None:
        editor, zone, kind = self._editor, self.zone.currentData(), self.kind.currentData()
        size = editor.snapshot and editor.snapshot.document.micrometres
        if not editor.busy:
            self.pixel.show_text(f"{size:g}" if size else "")
        self.headline.setEnabled(bool(editor.findings.measurements))
        self.table.setEnabled(
            bool(editor.findings.measurements)
        )  # greyed while they are out of date
        if editor.snapshot and not editor.findings.measurements:
            return
        self.headline.setText(_headline(editor.findings.measurements))
        shown = [
            m
            for m in editor.findings.measurements
            if m.key.zone == zone and (m.key.kind == kind or QUANTITIES[m.key.name].only)
        ]
        if shown == self._shown:
            return
        selected, self._shown = self.table.currentIndex().row(), shown
        self.table.clear()
        for m in shown:
            item = QTreeWidgetItem(
                self.table, [QUANTITIES[m.key.name].label.replace(" (", "\n("), _figure(m)]
            )
            item.setToolTip(1, m.reason or m.key.label)
        self.table.setCurrentItem(self.table.topLevelItem(max(selected, 0)))

    def _rank(self) -> None:
        is_on = bool(self._shown) and self.rank.isChecked()
        key = self._shown[self.table.currentIndex().row()].key if is_on else None
        self.rank.setChecked(is_on)
        message = f"Questions are now ranked by their effect on: {key.label}." if key else ""
        self._editor.show(rank_by=key, message=message, offer=None)

    def _set_size(self, text: str) -> None:
        def gesture(snapshot: Snapshot) -> Edit | None:
            size = parse_micrometres(text) if text.strip() else 0
            is_new = size != snapshot.draft.micrometres
            return Edit("set the pixel size", micrometres=size) if is_new else None

        self._editor.edit(gesture)
