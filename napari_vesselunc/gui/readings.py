"""The Measure tab: live measurements with their intervals."""

from typing import TYPE_CHECKING

from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QComboBox,
    QDoubleSpinBox,
    QHeaderView,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from napari_vesselunc.graph.edits import Edit
from napari_vesselunc.gui.parts import button, column, label, row
from napari_vesselunc.measure import Measurement
from napari_vesselunc.measure.keys import QUANTITIES
from napari_vesselunc.review.view import View

if TYPE_CHECKING:
    from napari_vesselunc.gui.widget import VesselWidget

_UNITLESS = ("ratio", "count", "dimensionless", "fraction")


def _figure(measured: Measurement) -> str:
    if measured.value is None:
        return "not available\n"
    unit = "" if measured.key.unit in _UNITLESS else measured.key.unit
    interval = "" if measured.low is None else f"{measured.low:.4g} to {measured.high:.4g}"
    return f"{measured.value:.4g} {unit}\n{interval}"


class Readings(QWidget):
    def __init__(self, widget: "VesselWidget") -> None:
        super().__init__()
        self._widget = widget
        self._shown: list[Measurement] = []
        self.zone, self.kind = QComboBox(), QComboBox()
        for box, choices in (
            (self.zone, {"Zone B": "B", "Zone C": "C", "Whole image": "whole"}),
            (self.kind, {"All vessels": "all", "Arteries": "artery", "Veins": "vein"}),
        ):
            for text, value in choices.items():
                box.addItem(text, value)
            box.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            box.currentIndexChanged.connect(lambda: widget.refresh())
        self.table = QTreeWidget()
        self.table.setHeaderLabels(["Measurement", "Value, 90% interval"])
        self.table.setRootIsDecorated(False)
        self.table.setStyleSheet("QTreeView::item { padding: 3px 0; }")
        self.table.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        if header := self.table.header():
            header.setStretchLastSection(False)
            header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
            header.setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        self.pixel = QDoubleSpinBox()
        self.pixel.setRange(0, 200)
        self.pixel.setSuffix(" µm")
        self.pixel.setSpecialValueText("unknown")
        self.pixel.editingFinished.connect(self._set_scale)
        self.rank = button("Ask about the selected measurement", self._rank)
        self.rank.setCheckable(True)
        self.setLayout(
            column(
                row(self.zone, self.kind),
                self.table,
                self.rank,
                row(label("Pixel size"), self.pixel),
            )
        )

    def refresh(self, view: View | None) -> None:
        zone, kind = self.zone.currentData(), self.kind.currentData()
        if view and not self.pixel.hasFocus():
            self.pixel.setValue(view.review.micrometres or 0)
        self.table.setEnabled(bool(view and view.measurements))  # greyed while they are out of date
        if view and not view.measurements:
            return
        shown = [
            m
            for m in (view.measurements if view else [])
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
        live = self._widget.live
        chosen = (
            self._shown[self.table.currentIndex().row()].key
            if self._shown and self.rank.isChecked()
            else None
        )
        live.digest.rank_by = chosen
        self.rank.setChecked(chosen is not None)
        self._widget.say(
            f"Questions are now ranked by their effect on: {chosen.label}." if chosen else ""
        )
        live.restart()

    def _set_scale(self) -> None:
        view, size = (
            self._widget.scene.view,
            max(self.pixel.value(), 0.1) if self.pixel.value() else None,
        )
        if view and size and size != view.review.micrometres:
            self._widget.edit(lambda _: Edit("status", micrometres=size))
        self.pixel.clearFocus()
