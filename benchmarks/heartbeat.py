"""Stalls of the event loop, whatever their cause: the gaps between the ticks of a 5 ms timer."""

import time

from qtpy.QtCore import Qt, QTimer


class Heartbeat(QTimer):
    def __init__(self):
        super().__init__()
        self._last, self.gaps = time.perf_counter(), []
        self.setTimerType(Qt.TimerType.PreciseTimer)
        self.timeout.connect(self._tick)
        self.start(5)

    def _tick(self):
        now = time.perf_counter()
        self.gaps.append(1000 * (now - self._last))
        self._last = now

    def longest(self):
        """In milliseconds, since the last call."""
        longest, self.gaps, self._last = max(self.gaps, default=0), [], time.perf_counter()
        return longest
