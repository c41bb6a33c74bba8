"""One question with its answers, each a button with a picture."""

from collections.abc import Callable
from functools import partial

from numpy.typing import NDArray
from qtpy.QtCore import QEvent, QObject, QSize
from qtpy.QtGui import QIcon, QImage, QPixmap
from qtpy.QtWidgets import QWidget

from napari_vesselunc.gui.parts import HEADING, button, column, label
from napari_vesselunc.io.overlay import overlay
from napari_vesselunc.review.questions import Question
from napari_vesselunc.review.topics import MAX_ANSWERS
from napari_vesselunc.review.view import View

_PICTURE = 76


class Card(QWidget):
    def __init__(
        self, answer: Callable[[int | None], None], preview: Callable[[int | None], None]
    ) -> None:
        super().__init__()
        self._preview, self.text = preview, label(style=HEADING)
        self.buttons = [button("", partial(answer, k)) for k in range(MAX_ANSWERS)]
        for choice in self.buttons:
            choice.setIconSize(QSize(_PICTURE, _PICTURE))
            choice.setStyleSheet("text-align: left; padding: 2px;")
            choice.installEventFilter(self)
        self.setLayout(
            column(self.text, *self.buttons, button("Cannot tell", lambda: answer(None), "0"))
        )

    def ask(self, question: Question, view: View, box: NDArray) -> None:
        self.text.setText(question.text)
        for k, choice in enumerate(self.buttons):
            choice.setVisible(k < len(question.answers))
        for k, (choice, answer) in enumerate(zip(self.buttons, question.answers, strict=False)):
            share = f"\n       {answer.probability:.0%} likely" * bool(answer.probability >= 0)
            choice.setText(f"  {k + 1}   {answer.label}{share}".replace("&", "&&"))
            side = round(_PICTURE * self.devicePixelRatioF())
            picture = overlay(
                view.review.pixels,
                view.draft.candidates,
                question.preview(k, view.draft.candidates, view.reconstruction.states),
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
