"""The change at one visit in figures, with a plot over all visits or a list of single vessels."""

import numpy as np
from qtpy.QtCore import QRectF, Qt
from qtpy.QtGui import QPainter, QPaintEvent
from qtpy.QtSvg import QSvgRenderer
from qtpy.QtWidgets import QSizePolicy, QStackedWidget, QWidget

from napari_vesselunc.follow.changes import Change
from napari_vesselunc.follow.following import Following
from napari_vesselunc.follow.pictures import HEADLINES, PLACES, percent, plot
from napari_vesselunc.follow.series import Visit
from napari_vesselunc.gui.controls import QUIET, Choice, Label, Lines, column, row
from napari_vesselunc.io.exports.overlay import ARTERY, VEIN

_INVITATION = (
    "Add other photographs of this eye, to see what changed and to carry their reviews here."
)
_COLOURS = {"crae_B": f"rgb{ARTERY}", "crve_B": f"rgb{VEIN}"}
_INK = "#9aa3ad"
_REACH = 110  # frame pixels about a vessel that is looked at


class Plot(QWidget):
    """Shows SVG. QSvgWidget lives in different modules in Qt 5 and 6."""

    def __init__(self) -> None:
        super().__init__()
        self.renderer = QSvgRenderer()
        self.setMinimumHeight(80)

    def draw(self, svg: str) -> None:
        self.renderer.load(svg.encode())
        self.renderer.setAspectRatioMode(Qt.AspectRatioMode.KeepAspectRatio)
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            self.renderer.render(painter, QRectF(self.rect()))


class VisitChanges(QWidget):
    def __init__(self, following: Following) -> None:
        super().__init__()
        self._following, self.remark = following, Label()
        self.remark.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.remark.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.heading, self.figures = Label(style="font-weight: bold;", lines=1), Label(lines=3)
        self.figures.setTextFormat(Qt.TextFormat.RichText)  # no word in it is a user's
        self.plot, self.findings, pages = Plot(), Lines(self._look), QStackedWidget()
        pages.addWidget(self.plot)
        pages.addWidget(self.findings)
        self.page = Choice({"Plot": "0", "Vessels": "1"}, lambda k: pages.setCurrentIndex(int(k)))
        self.page.setFixedWidth(126)
        self._results = QWidget()
        self._results.setLayout(layout := column(row(self.heading, self.page), self.figures, pages))
        layout.setSpacing(2)
        self.setLayout(column(self.remark, self._results))

    def draw(self) -> None:
        following, shown = self._following, self._following.viewed
        remark = "Comparing…" if len(following.entries) > 1 else _INVITATION
        if shown:
            visit = shown.visits[following.measured]
            is_measured = any(change.change is not None for change in visit.changes)
            remark = "" if is_measured else f"No change is given: {visit.changes[0].reason}."
        self.remark.setText(remark)
        self.remark.setVisible(bool(remark))
        self._results.setVisible(not remark)
        if not shown or remark:
            return
        self.heading.setText(shown.heading(following.measured))
        changes = [shown.changes(following.measured)[PLACES[name]] for name in HEADLINES]
        self.figures.setText(_table(changes))
        reasons = dict.fromkeys(f"Not available: {c.reason}." for c in changes if c.reason)
        self.figures.explain("\n".join(["In zone B, with 90% intervals.", *reasons]))
        self.plot.draw(plot(shown.sittings, _COLOURS, _INK, (330, 104)))
        self.page.setItemText(1, f"Vessels ({len(visit.findings)})")
        self.findings.offer(_findings(visit))

    def _look(self, place: int) -> None:
        following, shown = self._following, self._following.viewed
        if shown and (snapshot := following.editor.snapshot):
            for finding in shown.visits[following.measured].findings[place : place + 1]:
                (middle,) = shown.placed(finding.middle[None])
                reach = _REACH * snapshot.candidates.scale
                following.editor.show(look_at=middle + np.outer([-1, 1], [reach, reach]))


def _table(changes: list[Change]) -> str:
    rows = []
    for (name, title), change in zip(HEADLINES.items(), changes, strict=True):
        style = f"color: {_COLOURS[name]}" if name in _COLOURS else ""
        figure = ("<b>{}</b>" if change.is_clear else "{}").format(percent(change.change))
        interval = f"{percent(change.low)} to {percent(change.high)}"
        rows.append(
            f'<tr><td style="{style}">{title}</td><td align="right">{figure}</td>'
            f'<td align="right" style="{QUIET}">{"not available" if change.reason else interval}'
            "</td></tr>"
        )
    return f'<table width="100%" cellspacing="0">{"".join(rows)}</table>'


def _findings(visit: Visit) -> list[str]:
    lines = [
        f"{number}  {found.kind.capitalize()} {found.what}"
        + ("" if found.change is None else f", {percent(found.change)}")
        for number, found in enumerate(visit.findings, 1)
    ]
    return lines or ["No single vessel changed clearly."]
