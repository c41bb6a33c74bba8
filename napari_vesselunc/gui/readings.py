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
from napari_vesselunc.review.live import View

if TYPE_CHECKING:
    from napari_vesselunc.gui.widget import VesselWidget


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
        self.table.setHeaderLabels(["Measurement", "Value", "90% interval"])
        self.table.setRootIsDecorated(False)
        self.table.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.table.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)  # type: ignore[union-attr]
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
            value = "–" if m.value is None else f"{m.value:.4g} {m.key.unit}"
            interval = m.reason or ("" if m.low is None else f"{m.low:.3g} to {m.high:.3g}")
            QTreeWidgetItem(self.table, [QUANTITIES[m.key.name].label, value, interval]).setToolTip(
                0, m.key.label
            )
        self.table.setCurrentItem(self.table.topLevelItem(max(selected, 0)))

    def _rank(self) -> None:
        live = self._widget.live
        chosen = (
            self._shown[self.table.currentIndex().row()].key
            if self._shown and self.rank.isChecked()
            else None
        )
        live.rank_by = chosen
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
            self._widget.live.change(lambda _: Edit("status", micrometres=size))
            self._widget.live.restart()
        self.pixel.clearFocus()
