"""The controls of the sweep, which leads along the trees from the disc outward."""

from functools import partial

from qtpy.QtWidgets import QWidget

from napari_vesselunc.editor.editor import Editor
from napari_vesselunc.editor.view import whole_image
from napari_vesselunc.gui.controls import button, row
from napari_vesselunc.review.edits import sweep


class SweepBar(QWidget):
    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._editor, self._ahead = editor, list[sweep.Stop]()  # the first is in view
        self.onwards = button("Sweep", self.step, "W")
        self._confirm = button("Confirm view", self.confirm, "Enter")
        self.setLayout(row(self.onwards, self._confirm))
        editor.listen(self.refresh)

    def refresh(self) -> None:
        is_sweeping = self._editor.view.region is not None
        self._confirm.setEnabled(is_sweeping)
        self.onwards.setText(f"{len(self._ahead) - 1} more  (W)" if is_sweeping else "Sweep  (W)")

    def step(self) -> None:
        """Go on, which counts the last view as inspected. A finished sweep starts again."""
        editor = self._editor
        if not (snapshot := editor.snapshot):
            return
        if editor.view.region is None:
            stops = sweep.stops(snapshot)
            self._show([s for s in stops if not sweep.is_inspected(snapshot, s)] or stops)
            return
        if snapshot.draft.status != "done":
            edit = sweep.inspect(self._ahead[0])
            editor.edit(lambda _: edit)
        self._show(self._ahead[1:])

    def confirm(self) -> None:
        if self._editor.view.region is not None:
            self._editor.edit(partial(sweep.confirm, stop=self._ahead[0]))
            self._show(self._ahead[1:])

    def _show(self, ahead: list[sweep.Stop]) -> None:
        editor, self._ahead = self._editor, ahead
        if ahead:
            box = ahead[0].box
            wider = box.mean(axis=0) + 1.1 * (box - box.mean(axis=0))
            editor.show(region=box, look_at=wider, asking=False, question=None, display="trees")
        elif editor.snapshot:
            editor.show(region=None, look_at=whole_image(editor.snapshot))
            editor.say("The sweep is complete.")
