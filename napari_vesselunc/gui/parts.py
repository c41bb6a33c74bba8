"""Small Qt parts, made the same way everywhere."""

from collections.abc import Callable
from typing import Any

from qtpy.QtCore import QObject, Qt, QTimer
from qtpy.QtWidgets import QBoxLayout, QHBoxLayout, QLabel, QPushButton, QVBoxLayout, QWidget


def label(text: str = "", style: str = "") -> QLabel:
    """Always plain text: file names and notes must never be read as markup."""
    made = QLabel(text)
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setWordWrap(True)
    made.setStyleSheet(style)
    return made


def button(text: str, action: Callable[[], Any], key: str = "") -> QPushButton:
    """It never takes the focus, so that the keys keep working."""
    made = QPushButton(f"{text}  ({key})" if key else text)
    made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    made.clicked.connect(lambda: action())
    return made


def timer(parent: QObject, milliseconds: int, action: Callable[[], Any]) -> QTimer:
    """Fires once, that long after its last `start`."""
    made = QTimer(parent)
    made.setSingleShot(True)
    made.setInterval(milliseconds)
    made.timeout.connect(action)
    return made


def _filled(layout: QBoxLayout, parts: tuple[QWidget | QBoxLayout | None, ...]) -> QBoxLayout:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(6)
    for part in parts:
        if part is None:
            layout.addStretch()
        elif isinstance(part, QWidget):
            layout.addWidget(part)
        else:
            layout.addLayout(part)
    return layout


def row(*parts: QWidget | QBoxLayout | None) -> QBoxLayout:
    """None is a stretch."""
    return _filled(QHBoxLayout(), parts)


def column(*parts: QWidget | QBoxLayout | None) -> QBoxLayout:
    return _filled(QVBoxLayout(), parts)


HEADING, QUIET = "font-weight: bold; font-size: 14px;", "color: #9aa3ad;"
