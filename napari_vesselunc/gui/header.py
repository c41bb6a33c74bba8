"""The top of the dock widget: the image's name, the sampling's progress, and messages."""

from collections.abc import Callable
from typing import Any

from qtpy.QtWidgets import QFrame, QProgressBar, QWidget

from napari_vesselunc.gui.parts import HEADING, QUIET, button, column, label, row
from napari_vesselunc.review.live import LiveReview
from napari_vesselunc.review.view import View

Offer = tuple[str, Callable[[], Any]]


class Banner(QFrame):
    """One message at a time, never modal, with at most one thing to do about it."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("banner")
        self.setStyleSheet("#banner { border-left: 3px solid #56b4e9; }")
        self.text, self.offer = label(), button("", self._take)
        self._action: Callable[[], Any] | None = None
        layout = column(self.text, self.offer)
        layout.setContentsMargins(10, 2, 0, 2)
        self.setLayout(layout)
        self.hide()

    def say(self, text: str, offer: Offer | None = None) -> None:
        self.text.setText(text)
        self.offer.setText(offer[0] if offer else "")
        self._action = offer[1] if offer else None
        self.offer.setVisible(bool(offer))
        self.setVisible(bool(text))

    def _take(self) -> None:
        action = self._action
        self.say("")
        if action:
            action()


class Progress(QWidget):
    def __init__(self, live: LiveReview) -> None:
        super().__init__()
        self.title, self.state, self._bar = (
            label("No photograph", HEADING),
            label(style=QUIET),
            QProgressBar(),
        )
        self._bar.setTextVisible(False)
        self._bar.setFixedHeight(4)
        self.pause = button("Pause", lambda: live.gate.hold("paused", self.pause.isChecked()))
        self.pause.setCheckable(True)
        self.cancel = button(
            "Stop", lambda: live.cancel() if live.view and live.view.sampling else live.restart()
        )
        self.setLayout(column(self.title, self._bar, row(self.state, self.pause, self.cancel)))
        self.state.setMinimumHeight(2 * self.state.fontMetrics().lineSpacing() + 4)
        for small in (self.pause, self.cancel):
            small.setFixedWidth(62)

    def _fill(self, percent: int) -> None:
        if percent != self._bar.value():
            self._bar.setUpdatesEnabled(False)  # it would paint the window at once, in mid-click
            self._bar.setValue(percent)
            self._bar.setUpdatesEnabled(True)

    def refresh(self, view: View | None, opening: bool) -> None:
        self.pause.setEnabled(bool(view))
        self.cancel.setEnabled(bool(view))
        if view is None:
            self._fill(0)
            waiting = "Finding vessels… The first time after installing takes half a minute."
            self.state.setText(waiting if opening else "Drop a photograph here, or use File.")
            return
        latest = [*view.marginals.values()][-1] if view.marginals else None
        self._fill(round(100 * latest.progress) if latest else 0)
        self.cancel.setText("Stop" if view.sampling else "Rerun")
        if view.sampling:
            state = "Paused" if self.pause.isChecked() else "Weighing alternatives…"
        else:
            state = (
                "Probabilities settled"
                if latest and latest.converged
                else "Probabilities are rough"
            )
        count = f"{latest.count:,} samples · " if latest and latest.count else ""
        edits = view.review.edit_count
        self.state.setText(
            f"{state}\n{count}{edits} edit{'s' * (edits != 1)}{' saved' * bool(edits)}"
        )
        details = f"Proven within {view.reconstruction.gap:.3%} of the best reconstruction."
        if latest:
            details += (
                f"\nLargest standard error {latest.standard_error:.3f}, R-hat {latest.r_hat:.3f}."
            )
        self.state.setToolTip(details)
