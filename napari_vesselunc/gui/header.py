"""What the dock widget always shows: the image's name, the sampling's progress, and messages."""

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFrame, QScrollArea, QWidget

from napari_vesselunc.editor.editor import Editor
from napari_vesselunc.gui.controls import HEADING, QUIET, Bar, Label, button, column, row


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
        self.setFixedHeight(5 * self.fontMetrics().lineSpacing())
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
        self._editor, self._bar = editor, Bar()
        self.title, self.state = Label(style=HEADING, lines=1), Label(style=QUIET, lines=1)
        self.pause = button("Pause", lambda: editor.show(paused=self.pause.isChecked()))
        self.pause.setCheckable(True)
        self.cancel = button("Stop", self._stop_or_rerun)
        self.setLayout(
            layout := column(row(self.title, self.pause, self.cancel), self._bar, self.state)
        )
        layout.setSpacing(2)
        for small in (self.pause, self.cancel):
            small.setFixedWidth(54)
        editor.listen(self.refresh)

    def refresh(self) -> None:
        editor, snapshot = self._editor, self._editor.snapshot
        grader = (snapshot.document.reading.grader if snapshot else "") or editor.settings.grader
        self.title.setText(" · ".join(filter(None, [editor.view.title, grader])))
        self.title.explain(self.title.text())  # a long name is cut off
        self.pause.setEnabled(bool(snapshot))
        self.cancel.setEnabled(bool(snapshot))
        latest = [*snapshot.by_sampler.values()][-1] if snapshot and snapshot.by_sampler else None
        self._bar.show_share(latest.progress if latest else 0)
        if snapshot is None:
            waiting = "Finding vessels… The very first time is slow."
            self.state.setText(waiting if editor.busy else "Drop a photograph here, or use File.")
            return
        self.cancel.setText("Stop" if editor.findings.sampling else "Rerun")
        state = "Probabilities settled" if latest and latest.converged else "Probabilities rough"
        if editor.findings.sampling:
            state = "Paused" if editor.view.paused else "Weighing alternatives…"
        count, place = snapshot.draft.corrections, " elsewhere" * bool(editor.whereabouts)
        saved = f"{count} change{'s' * (count != 1)} saved" if count else "Saved"
        saved = f"{saved}{place}" * bool(snapshot.document.log)
        state = "Signed" if snapshot.draft.status == "done" else state
        self.state.setText(" · ".join(filter(None, [saved, state])))
        details = [f"Proven within {snapshot.reconstruction.gap:.3%} of the best reconstruction."]
        if latest:
            error, r_hat = (
                "unknown" if v is None else f"{v:.3f}"
                for v in (latest.standard_error, latest.r_hat)
            )
            details.append(
                f"{latest.count:,} samples. Largest standard error {error}, R-hat {r_hat}."
            )
        self.state.explain("\n".join(filter(None, [*details, editor.whereabouts])))

    def _stop_or_rerun(self) -> None:
        if self._editor.findings.sampling:
            self._editor.stop_sampling()
        else:
            self._editor.sample_again()
