"""What the dock widget always shows: the image's name, the sampling's progress, and messages."""

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFrame, QProgressBar, QScrollArea, QWidget

from napari_vesselunc.editor.editor import Editor
from napari_vesselunc.gui.controls import HEADING, QUIET, Label, button, column, row


class Banner(QScrollArea):
    """One message at a time, with at most one thing to do about it. Its room never changes."""

    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._editor, self._frame = editor, QFrame()
        self.text, self.offer = Label(), button("", self._take)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._frame.setObjectName("banner")
        self._frame.setStyleSheet("#banner { border-left: 3px solid #56b4e9; }")
        self._frame.setLayout(layout := column(self.text, self.offer))
        layout.setContentsMargins(10, 2, 0, 2)
        self.setWidget(holder := QWidget())
        holder.setLayout(column(self._frame, None))
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setFixedHeight(6 * self.fontMetrics().lineSpacing())
        editor.listen(self.refresh)

    def refresh(self) -> None:
        view = self._editor.view
        # Paths have no spaces, and may break after each slash.
        self.text.setText(view.message.replace("/", "/\u200b").replace("\\", "\\\u200b"))
        self.offer.setText(view.offer[0] if view.offer else "")
        self.offer.setVisible(bool(view.offer))
        self._frame.setVisible(bool(view.message))

    def _take(self) -> None:
        offer = self._editor.view.offer
        self._editor.say("")
        if offer:
            offer[1]()


class Progress(QWidget):
    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._editor, self._bar = editor, QProgressBar()
        self.title, self.state = Label(style=HEADING, lines=1), Label(style=QUIET, lines=2)
        self._bar.setTextVisible(False)
        self._bar.setFixedHeight(4)
        self.pause = button("Pause", lambda: editor.show(paused=self.pause.isChecked()))
        self.pause.setCheckable(True)
        self.cancel = button(
            "Stop", lambda: editor.stop_sampling() if editor.sampling else editor.sample_again()
        )
        self.setLayout(column(self.title, self._bar, row(self.state, self.pause, self.cancel)))
        for small in (self.pause, self.cancel):
            small.setFixedWidth(62)
        editor.listen(self.refresh)

    def refresh(self) -> None:
        editor, snapshot = self._editor, self._editor.snapshot
        self.title.setText(editor.view.title)
        self.pause.setEnabled(bool(snapshot))
        self.cancel.setEnabled(bool(snapshot))
        latest = [*snapshot.by_sampler.values()][-1] if snapshot and snapshot.by_sampler else None
        if (percent := round(100 * latest.progress) if latest else 0) != self._bar.value():
            self._bar.setUpdatesEnabled(False)  # it would paint the window at once, in mid-click
            self._bar.setValue(percent)
            self._bar.setUpdatesEnabled(True)
        if snapshot is None:
            waiting = "Finding vessels… The first time after installing takes half a minute."
            self.state.setText(waiting if editor.busy else "Drop a photograph here, or use File.")
            return
        self.cancel.setText("Stop" if editor.sampling else "Rerun")
        state = (
            "Probabilities settled" if latest and latest.converged else "Probabilities are rough"
        )
        if editor.sampling:
            state = "Paused" if editor.view.paused else "Weighing alternatives…"
        has_room = not editor.whereabouts  # the line holds the count or "elsewhere", not both
        count = f"{latest.count:,} samples · " if latest and latest.count and has_room else ""
        edits = snapshot.draft.edit_count
        saved = " saved elsewhere" if editor.whereabouts else " saved"
        self.state.setText(f"{state}\n{count}{edits} edit{'s' * (edits != 1)}{saved * bool(edits)}")
        details = [f"Proven within {snapshot.reconstruction.gap:.3%} of the best reconstruction."]
        if latest:
            error, r_hat = (
                "unknown" if v is None else f"{v:.3f}"
                for v in (latest.standard_error, latest.r_hat)
            )
            details.append(f"Largest standard error {error}, R-hat {r_hat}.")
        self.state.explain("\n".join(filter(None, [*details, editor.whereabouts])))
