"""The Visits tab: other photographs of this eye, how it changed, and their reviews carried here."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import napari
import numpy as np
from qtpy.QtCore import Qt, QTimer
from qtpy.QtGui import QPainter, QPixmap
from qtpy.QtSvg import QSvgRenderer
from qtpy.QtWidgets import QFileDialog, QLabel, QListWidget, QMenu, QSlider, QWidget

from napari_vesselunc.editor.editor import Editor
from napari_vesselunc.errors import InputError
from napari_vesselunc.follow import pictures
from napari_vesselunc.follow.api import write_changes
from napari_vesselunc.follow.lending import carry_from
from napari_vesselunc.follow.series import Visit
from napari_vesselunc.follow.viewing import Viewed, viewed
from napari_vesselunc.gui.canvas.visit_layers import VisitLayers
from napari_vesselunc.gui.controls import QUIET, Choice, Label, button, column, row
from napari_vesselunc.io.files import legible
from napari_vesselunc.opening import open_input
from napari_vesselunc.review.snapshot import Snapshot

TAB = "Visits"
MODES = ("Change map", "Flicker", "Swipe", "Side by side", "Trees")
_INVITATION = (
    "Add other photographs of this eye, to see what changed and to carry their reviews here."
)


@dataclass(frozen=True, eq=False)
class _Entry:
    snapshot: Snapshot | None = None  # None for the open photograph
    pooled: bool = False  # with the one above


class VisitsTab(QWidget):
    def __init__(self, editor: Editor, viewer: napari.Viewer) -> None:
        super().__init__()
        self._editor, self._layers = editor, VisitLayers(viewer)
        self._entries: tuple[_Entry, ...] = (_Entry(),)
        self._opening = editor.view.opening
        self._renewing: Snapshot | None = None
        self._drawn: tuple = ()
        self.viewed: Viewed | None = None
        self._flicker, self._shows_other = QTimer(self), False
        self._flicker.setInterval(600)
        self._flicker.timeout.connect(self._flick)

        self.list, self.findings = _list(self._draw), _list(self._look)
        self.add_button = button("Add…", self._ask_for_photographs)
        self.earlier_button = button("Earlier", self._move_up)
        self.remove_button = button("Remove", self._remove)
        self.mode = Choice({mode: mode for mode in MODES}, lambda _: self._draw())
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.slider.setValue(50)
        self.slider.valueChanged.connect(lambda: self._draw_pictures())
        self.caption, self.summary = Label(style=QUIET, lines=2), Label(lines=4)
        columns = {title: name for name, title in pictures.HEADLINES.items()}
        self.measurement, self.plot = Choice(columns, lambda _: self._draw()), QLabel()
        self.plot.setFixedSize(240, 100)
        self.carry_button, more = (
            button("Carry reviews here", self.carry),
            button("More", lambda: None),
        )
        more.setMenu(menu := QMenu(self))
        add: Any = menu.addAction
        self.pool_action = add("Same sitting as the one above", self._pool)
        self.pool_action.setCheckable(True)
        self.save_action = add("Save the changes…", self._ask_for_folder)
        self.renew_action = add("Trace again, and carry my review", self.renew)
        layout = column(
            self.list,
            row(self.add_button, self.earlier_button, self.remove_button),
            row(self.mode, self.slider),
            self.caption,
            self.summary,
            self.measurement,
            row(None, self.plot, None),
            self.findings,
            row(self.carry_button, more),
        )
        self.setLayout(layout)
        editor.listen(self.refresh)
        self._rearrange(self._entries, 0)

    def release(self) -> None:
        """Take our layers away, and give the viewer its own grid back."""
        self._flicker.stop()
        self._layers.show([])

    def add(self, *paths: Path) -> None:
        """Put photographs or reviews just before the open one, which is usually the latest."""
        editor, opening = self._editor, self._editor.view.opening
        settings = replace(editor.settings, micrometres=None, vessels=None)

        def read() -> tuple[list[_Entry], list[str]]:
            entries, problems = [], []
            for path in paths:
                try:
                    entries.append(_Entry(open_input(path, settings, to_edit=True).snapshot))
                except InputError as error:
                    problems.append(f"{legible(path.name)}: {error}.")
            return entries, problems

        def take(found: tuple[list[_Entry], list[str]]) -> None:
            if editor.view.opening == opening:
                entries, here = self._entries, self._here
                self._rearrange((*entries[:here], *found[0], *entries[here:]), here)
                editor.say(" ".join(found[1]))

        editor.say("Tracing the other photographs…")
        editor.jobs.start(f"visits from {paths}", opening, read, take)

    def carry(self) -> None:
        """Give this review the evidence of the other visits that show its eye."""
        if shown := self.viewed:
            pairs = zip(self._entries, shown.pictures, strict=True)
            self._carry([e.snapshot for e, picture in pairs if e.snapshot and picture is not None])

    def renew(self) -> None:
        self._renewing = self._editor.snapshot
        self._editor.reopen(afresh=True)

    def save(self, folder: Path) -> None:
        """Write the tables and the report into a new folder within `folder`."""

        def write(visits: list[Visit]) -> str:
            places = (folder / (f"changes-{k}" if k > 1 else "changes") for k in count(1))
            try:
                write_changes(visits, place := next(p for p in places if not p.exists()))
            except OSError as error:
                raise InputError(f"the changes could not be written: {error.strerror}") from None
            return f"The changes are in {legible(place)}."

        if self.viewed:
            work = partial(write, self.viewed.visits)
            self._editor.jobs.start("saving visits", folder, work, self._editor.say)

    def refresh(self) -> None:
        editor, snapshot = self._editor, self._editor.snapshot
        if self._opening != editor.view.opening:  # it may be another patient's
            self._opening = editor.view.opening
            self._rearrange((_Entry(),), 0)
            return
        if snapshot and (old := self._renewing):
            self._renewing = None
            if old.document.subject.fingerprint == snapshot.document.subject.fingerprint:
                self._carry([old])
        if snapshot and len(self._entries) > 1 and editor.view.tab == TAB and not editor.busy:
            tag = self._entries, len(snapshot.document.log)
            if not editor.jobs.has("visits", tag):
                snapshots = [entry.snapshot or snapshot for entry in self._entries]
                work = partial(viewed, snapshots, self._sittings, self._here)
                editor.jobs.start("visits", tag, work, self._take)
        if self._drawn != (state := (editor.view.tab, snapshot is None)):
            self._drawn = state
            self._draw()

    @property
    def _here(self) -> int:
        return next(k for k, entry in enumerate(self._entries) if not entry.snapshot)

    @property
    def _sittings(self) -> list[str]:
        begins = [not (k and entry.pooled) for k, entry in enumerate(self._entries)]
        return [f"Visit {number}" for number in np.cumsum(begins)]

    @property
    def _other(self) -> int:
        """The visit that the open photograph is shown against."""
        chosen = max(self.list.currentRow(), 0)
        return chosen if chosen != self._here else 0 if chosen else len(self._entries) - 1

    @property
    def _measured(self) -> int:
        """The visit whose change from the first is shown."""
        return self._other or self._here

    def _take(self, found: Viewed) -> None:
        self.viewed = found
        self._draw()

    def _carry(self, sources: list[Snapshot]) -> None:
        self._editor.edit(lambda snapshot: carry_from(snapshot, sources))

    def _rearrange(self, entries: tuple[_Entry, ...], chosen: int) -> None:
        self._entries, self.viewed, self._drawn = entries, None, ()
        self._editor.jobs.cancel("visits")
        self.list.clear()
        for entry, sitting in zip(entries, self._sittings, strict=True):
            name = entry.snapshot.document.subject.name if entry.snapshot else "this photograph"
            self.list.addItem(f"{sitting}: {name}")
        self.list.setCurrentRow(chosen)
        self.refresh()

    def _move_up(self) -> None:
        entries, k = list(self._entries), self.list.currentRow()
        entries[k - 1 : k + 1] = entries[k], entries[k - 1]
        self._rearrange(tuple(replace(entry, pooled=False) for entry in entries), k - 1)

    def _remove(self) -> None:
        k = self.list.currentRow()
        rest = [
            replace(e, pooled=e.pooled and self._entries[k].pooled)
            for e in self._entries[k + 1 : k + 2]
        ]
        self._rearrange((*self._entries[:k], *rest, *self._entries[k + 2 :]), 0)

    def _pool(self) -> None:
        entries, k = list(self._entries), self.list.currentRow()
        entries[k] = replace(entries[k], pooled=not entries[k].pooled)
        self._rearrange(tuple(entries), k)

    def _ask_for_photographs(self) -> None:
        if names := QFileDialog.getOpenFileNames(self, "Other photographs of this eye")[0]:
            self.add(*map(Path, sorted(names)))

    def _ask_for_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Save the changes"):
            self.save(Path(name))

    def _draw(self) -> None:
        shown, chosen, snapshot = self.viewed, self.list.currentRow(), self._editor.snapshot
        matches = sum(picture is not None for picture in shown.pictures) if shown else 0
        self.add_button.setEnabled(bool(snapshot))
        self.renew_action.setEnabled(bool(snapshot and snapshot.pixels is not None))
        self.earlier_button.setEnabled(chosen > 0)
        self.remove_button.setEnabled(chosen not in (-1, self._here))
        self.pool_action.setEnabled(chosen > 0)
        self.pool_action.setChecked(self._entries[chosen].pooled)
        self.carry_button.setEnabled(matches > 1)
        for part in self.save_action, self.mode, self.measurement:
            part.setEnabled(bool(shown))
        self.findings.clear()
        self.plot.clear()
        if shown:
            visit = shown.visits[self._measured]
            self.summary.setText(_summary(visit, shown.visits[0]))
            svg = pictures.plot(shown.sittings, self.measurement.currentData(), "#9aa3ad")
            _paint(self.plot, svg)
            self.findings.addItems(_findings(visit))
        else:
            self.summary.setText("Comparing…" if len(self._entries) > 1 else _INVITATION)
        self._draw_pictures()

    def _draw_pictures(self) -> None:
        shown, mode, view = self.viewed, self.mode.currentData(), self._editor.view
        self.slider.setEnabled(bool(shown) and mode == "Swipe")
        ours, theirs = (shown.pictures[k] if shown else None for k in (self._here, self._other))
        if not shown or ours is None or theirs is None or view.tab != TAB or mode == "Trees":
            self.caption.setText("")
            self.release()
            return
        name = shown.visits[self._other].input
        if mode == "Change map":
            layers = [shown.change_map(self._measured)]
            caption = "Purple is narrower, green wider, and orange is listed below."
        elif mode == "Flicker":
            layers = [theirs if self._shows_other else ours]
            caption = f"Now showing {name if self._shows_other else 'this photograph'}."
        else:
            cut = ours.shape[1] * self.slider.value() // self.slider.maximum()
            swiped = np.hstack([theirs[:, :cut], ours[:, cut:]])
            swiped[:, max(cut - 1, 0) : cut + 1] = 255
            layers = [swiped] if mode == "Swipe" else [theirs, ours]
            caption = f"Left: {name}. Right: this photograph."
        self.caption.setText(caption)
        self._layers.show(layers, shown.zoom, view.placement)  # type: ignore[arg-type]
        self._flicker.start() if mode == "Flicker" else self._flicker.stop()

    def _flick(self) -> None:
        self._shows_other = not self._shows_other
        self._draw_pictures()

    def _look(self) -> None:
        shown, k, snapshot = self.viewed, self.findings.currentRow(), self._editor.snapshot
        if shown and snapshot and shown.visits[shown.here].same_eye:
            for finding in shown.visits[self._measured].findings[k : k + 1] if k >= 0 else ():
                (middle,) = shown.placed(finding.middle[None])
                reach = 110 * snapshot.candidates.scale
                self._editor.show(look_at=middle + np.outer([-1, 1], [reach, reach]))


def _list(chosen: Callable[[], None]) -> QListWidget:
    made = QListWidget()
    made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    made.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    made.setMinimumHeight(48)
    made.itemClicked.connect(lambda _: chosen())
    return made


def _paint(label: QLabel, svg: str) -> None:
    pixmap = QPixmap(label.size() * label.devicePixelRatioF())
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        QSvgRenderer(svg.encode()).render(painter)
    pixmap.setDevicePixelRatio(label.devicePixelRatioF())
    label.setPixmap(pixmap)


def _summary(visit: Visit, first: Visit) -> str:
    changes = [visit.changes[pictures.PLACES[name]] for name in pictures.HEADLINES]
    if all(change.reason for change in changes):
        return f"No change is given for {visit.input}: {changes[0].reason}."
    lines = [f"{visit.sitting} against {first.sitting.lower()}, with 90% intervals"]
    for title, c in zip(pictures.HEADLINES.values(), changes, strict=True):
        figures = "{}  ({} to {})".format(*map(pictures.percent, (c.change, c.low, c.high)))
        lines.append(f"{title}  {'not available' if c.reason else figures}")
    return "\n".join(lines)


def _findings(visit: Visit) -> list[str]:
    lines = [
        f"{number}  {found.kind.capitalize()} {found.what}"
        + ("" if found.change is None else f", {pictures.percent(found.change)}")
        for number, found in enumerate(visit.findings, 1)
    ]
    return lines or ["No single vessel changed clearly."] * bool(visit.calibres)
