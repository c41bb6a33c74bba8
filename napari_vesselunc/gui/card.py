"""One question with its answers, each a button."""

from collections.abc import Callable
from functools import partial

import numpy as np
from qtpy.QtCore import QEvent, QObject, QSize
from qtpy.QtGui import QIcon, QImage, QPixmap
from qtpy.QtWidgets import QWidget

from napari_vesselunc.editor.view import box_around
from napari_vesselunc.gui.controls import HEADING, Label, button, column
from napari_vesselunc.io.exports.overlay import overlay
from napari_vesselunc.review.questions.agenda import MOST_TOGETHER
from napari_vesselunc.review.questions.question import Question
from napari_vesselunc.review.snapshot import Snapshot

MOST_ANSWERS = MOST_TOGETHER + 1
_PICTURE = 44


class Card(QWidget):
    def __init__(
        self, answer: Callable[[int | None], None], preview: Callable[[int | None], None]
    ) -> None:
        super().__init__()
        self._preview, self.text = preview, Label(style=HEADING)
        self.buttons = [button("", partial(answer, k)) for k in range(MOST_ANSWERS)]
        unsure = button(" 0    Cannot tell", lambda: answer(None))
        for choice in *self.buttons, unsure:
            choice.setIconSize(QSize(_PICTURE, _PICTURE))
            choice.setStyleSheet("text-align: left; padding: 4px;")
            choice.setMinimumWidth(100)
        for choice in self.buttons:
            choice.installEventFilter(self)
        self.setLayout(layout := column(self.text, *self.buttons, unsure))
        layout.setSpacing(3)

    def ask(self, question: Question, snapshot: Snapshot) -> None:
        self.text.setText(question.text)
        for k, choice in enumerate(self.buttons):
            choice.setVisible(k < len(question.answers))
        # Words say enough of a vessel; ways of joining need a picture each.
        needs_pictures = snapshot.candidates.is_link[question.edges].any()
        for k, (choice, answer) in enumerate(zip(self.buttons, question.answers, strict=False)):
            chance = f"{answer.probability:.0%}" if answer.probability >= 0.01 else "<1%"
            share = f"  ({chance})" * bool(answer.probability >= 0)
            key = "Enter" if k == question.all_right else k + 1
            choice.setText(f" {key}    {answer.label}{share}".replace("&", "&&"))
            choice.setIcon(self._picture(question, k, snapshot) if needs_pictures else QIcon())

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        if event and event.type() in (QEvent.Type.Enter, QEvent.Type.Leave):
            under = [k for k, choice in enumerate(self.buttons) if choice is watched]
            self._preview(under[0] if event.type() == QEvent.Type.Enter else None)
        return False

    def _picture(self, question: Question, choice: int, snapshot: Snapshot) -> QIcon:
        side, box = (
            round(_PICTURE * self.devicePixelRatioF()),
            box_around(snapshot, question.edges, 30, 1.2),
        )
        square = box.mean(axis=0) + np.outer([-0.5, 0.5], [np.ptp(box, axis=0).max()] * 2)
        states = question.preview(choice, snapshot)
        picture = overlay(
            snapshot.pixels, snapshot.candidates, states, side, square, question.edges
        )
        image = QImage(picture.tobytes(), side, side, 3 * side, QImage.Format.Format_RGB888)
        return QIcon(QPixmap.fromImage(image.copy()))
