"""Small Qt parts, made the same way everywhere."""

from collections.abc import Callable
from html import escape
from typing import Any

from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QListWidget,
    QProgressBar,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)


class Label(QLabel):
    """Always plain text: file names and notes must never be read as markup."""

    def __init__(self, text: str = "", style: str = "", lines: int = 0) -> None:
        """With `lines`, it keeps that height whatever it says, so that nothing near it moves."""
        super().__init__(text)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(lines != 1)
        self.setStyleSheet(style)
        if lines:
            self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            self.setFixedHeight(lines * self.fontMetrics().lineSpacing() + 6)

    def explain(self, text: str) -> None:
        self.setToolTip(f"<pre>{escape(text)}</pre>" if text else "")


class Choice(QComboBox):
    """A list that only a click changes, and never a stray wheel."""

    def __init__(self, values: dict[str, str], chosen: Callable[[str], Any]) -> None:
        """`values` are by their text."""
        super().__init__()
        self.offer(values)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.activated.connect(lambda: chosen(self.currentData()))

    def offer(self, values: dict[str, str]) -> None:
        if list(values) != [self.itemText(k) for k in range(self.count())]:
            self.clear()
            for text, value in values.items():
                self.addItem(text, value)

    def show_value(self, value: str) -> None:
        self.setCurrentIndex(self.findData(value))

    def wheelEvent(self, event: Any) -> None:
        event.ignore()


class Lines(QListWidget):
    """A list of plain lines, one of which a click chooses."""

    def __init__(self, chosen: Callable[[int], Any], least: int = 2) -> None:
        """It has room for the `least` lines, and takes more only if there is some to spare."""
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setMinimumHeight(least * (self.fontMetrics().lineSpacing() + 2) + 6)
        self.clicked.connect(lambda index: chosen(index.row()))
        self.lines: list[str] = []

    def offer(self, lines: list[str]) -> None:
        if lines != self.lines:
            self.lines = lines
            self.clear()
            self.addItems(lines)


class Bar(QProgressBar):
    """A thin line that fills."""

    def __init__(self, height: int = 4) -> None:
        super().__init__()
        self.setTextVisible(False)
        self.setFixedHeight(height)

    def show_share(self, share: float) -> None:
        if (percent := round(100 * share)) != self.value():
            self.setUpdatesEnabled(False)  # it would paint the window at once, in mid-click
            self.setValue(percent)
            self.setUpdatesEnabled(True)


class Field(QLineEdit):
    """A line of text that is entered once, when its typing ends."""

    def __init__(self, placeholder: str, entered: Callable[[str], Any]) -> None:
        super().__init__()
        self._entered = entered
        self.setPlaceholderText(placeholder)
        self.editingFinished.connect(self.finish)

    def finish(self) -> None:
        if self.isModified():
            self.setModified(False)
            self._entered(self.text())
        self.clearFocus()

    def show_text(self, text: str) -> None:
        if not self.isModified() and text != self.text():
            self.setText(text)

    def keyPressEvent(self, event: Any) -> None:
        super().keyPressEvent(event)
        event.accept()  # or Enter would go on to the viewer, as a shortcut


def button(text: str, action: Callable[[], Any], key: str = "") -> QPushButton:
    """It never takes the focus, so that the keys keep working."""
    made = QPushButton(f"{text}  ({key})" if key else text)
    made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    made.clicked.connect(lambda: action())
    return made


def timer(milliseconds: int, action: Callable[[], Any]) -> QTimer:
    """Fires once, that long after its last `start`."""
    made = QTimer()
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
