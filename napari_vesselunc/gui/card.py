"""One question with its answers, each a button with a picture."""

from collections.abc import Callable
from functools import partial

from numpy.typing import NDArray
from qtpy.QtCore import QEvent, QObject, QSize
from qtpy.QtGui import QIcon, QImage, QPixmap
from qtpy.QtWidgets import QWidget

from napari_vesselunc.gui.controls import HEADING, Label, button, column
from napari_vesselunc.io.exports.overlay import overlay
from napari_vesselunc.review.questions.queue import Question
from napari_vesselunc.review.questions.topics import MAX_ANSWERS
from napari_vesselunc.review.snapshot import Snapshot

_PICTURE = 76


class Card(QWidget):
    def __init__(
        self, answer: Callable[[int | None], None], preview: Callable[[int | None], None]
    ) -> None:
        super().__init__()
        self._preview, self.text = preview, Label(style=HEADING)
        self.buttons = [button("", partial(answer, k)) for k in range(MAX_ANSWERS)]
        for choice in self.buttons:
            choice.setIconSize(QSize(_PICTURE, _PICTURE))
            choice.setStyleSheet("text-align: left; padding: 2px;")
            choice.installEventFilter(self)
        self.setLayout(
            column(self.text, *self.buttons, button("Cannot tell", lambda: answer(None), "0"))
        )

    def ask(self, question: Question, snapshot: Snapshot, box: NDArray) -> None:
        self.text.setText(question.text)
        for k, choice in enumerate(self.buttons):
            choice.setVisible(k < len(question.answers))
        for k, (choice, answer) in enumerate(zip(self.buttons, question.answers, strict=False)):
            chance = f"{answer.probability:.0%}" if answer.probability >= 0.01 else "under 1%"
            share = f"\n       {chance} likely" * bool(answer.probability >= 0)
            choice.setText(f"  {k + 1}   {answer.label}{share}".replace("&", "&&"))
            side = round(_PICTURE * self.devicePixelRatioF())
            picture = overlay(
                snapshot.pixels,
                snapshot.candidates,
                question.preview(k, snapshot.candidates, snapshot.reconstruction.states),
                side,
                box,
                question.edges,
            )
            image = QImage(picture.tobytes(), side, side, 3 * side, QImage.Format.Format_RGB888)
            choice.setIcon(QIcon(QPixmap.fromImage(image.copy())))

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        if event and event.type() in (QEvent.Type.Enter, QEvent.Type.Leave):
            under = [k for k, choice in enumerate(self.buttons) if choice is watched]
            self._preview(under[0] if event.type() == QEvent.Type.Enter else None)
        return False
