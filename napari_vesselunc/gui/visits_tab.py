"""The Visits tab: a list of this eye's photographs, above the ways to compare them."""

from pathlib import Path
from typing import Any

import napari
from qtpy.QtWidgets import QFileDialog, QMenu, QWidget

from napari_vesselunc.editor.editor import Editor
from napari_vesselunc.follow.alignment import OTHER_EYE, OTHER_SIDE
from napari_vesselunc.follow.following import Following
from napari_vesselunc.gui.controls import Lines, button, column, row
from napari_vesselunc.gui.visit_changes import VisitChanges
from napari_vesselunc.gui.visit_views import VisitViews

_MISMATCHES = {OTHER_SIDE: "the other eye", OTHER_EYE: "another eye"}


class VisitsTab(QWidget):
    def __init__(self, editor: Editor, viewer: napari.Viewer) -> None:
        super().__init__()
        self.following = following = Following(editor, self._draw)
        self.views, self.changes = VisitViews(following, viewer), VisitChanges(following)
        self.list = Lines(following.choose, least=3)
        self.add_button = button("Add…", self._ask_for_photographs)
        self.carry_button = button("Carry reviews here", following.carry)
        more = button("More", lambda: None)
        more.setMenu(menu := QMenu(self))
        add: Any = menu.addAction
        self.earlier = add("Move earlier", lambda: following.move(-1))
        self.later = add("Move later", lambda: following.move(1))
        self.pool = add("Same sitting as the one above", following.pool)
        self.pool.setCheckable(True)
        self.remove = add("Remove from the list", following.remove)
        menu.addSeparator()
        self.save = add("Save the changes…", self._ask_for_folder)
        self.renew = add("Trace again, and carry my review", following.renew)
        buttons = row(self.add_button, self.carry_button, more)
        self.setLayout(layout := column(self.list, buttons, self.views, self.changes))
        layout.setStretchFactor(self.list, 1)
        layout.setStretchFactor(self.changes, 3)
        self._draw()

    def release(self) -> None:
        self.views.hide_pictures()

    def _draw(self) -> None:
        following, snapshot = self.following, self.following.editor.snapshot
        chosen, shown, lines = following.chosen, following.viewed, []
        for k, (entry, name) in enumerate(zip(following.entries, following.sittings, strict=True)):
            if shown and (reason := shown.visits[k].alignment.reason):
                name += f" ({_MISMATCHES.get(reason, 'too poor')})"
            subject = entry.snapshot and entry.snapshot.document.subject
            lines.append(f"{name}: {subject.name if subject else 'this photograph'}")
        self.list.offer(lines)
        self.list.setCurrentRow(chosen)
        for control, is_possible in (
            (self.add_button, snapshot),
            (self.carry_button, following.sources),
            (self.earlier, chosen > 0),
            (self.later, chosen < len(lines) - 1),
            (self.pool, chosen > 0),
            (self.remove, chosen != following.here),
            (self.save, shown),
            (self.renew, snapshot and snapshot.pixels is not None and snapshot.draft.edit_count),
        ):
            control.setEnabled(bool(is_possible))
        self.pool.setChecked(following.entries[chosen].pooled)
        self.views.draw()
        self.changes.draw()

    def _ask_for_photographs(self) -> None:
        snapshot = self.following.editor.snapshot
        path = snapshot and snapshot.document.subject.path
        title, folder = "Other photographs of this eye", str(path.parent) if path else ""
        if names := QFileDialog.getOpenFileNames(self, title, folder)[0]:
            self.following.add(*map(Path, sorted(names)))

    def _ask_for_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Save the changes"):
            self.following.save(Path(name))
