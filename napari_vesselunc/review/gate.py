"""Background work gives way to what a person waits for, since they share the interpreter."""

from concurrent.futures import CancelledError, ThreadPoolExecutor
from threading import Event, Lock

_PROBE = ThreadPoolExecutor(1, "vesselunc-probe")


def is_ending() -> bool:
    """Python waits for all pools before it exits. The only sign is that they refuse work."""
    try:
        _PROBE.submit(int)
    except RuntimeError:
        return True
    return False


class Gate:
    def __init__(self) -> None:
        self._reasons: set[str] = set()
        self._lock, self._open = Lock(), Event()
        self._open.set()

    def hold(self, reason: str, held: bool) -> None:
        """The gate is open while no reason holds it."""
        with self._lock:
            (self._reasons.add if held else self._reasons.discard)(reason)
            (self._open.clear if self._reasons else self._open.set)()

    def checkpoint(self, stale: Event) -> None:
        if not self.wait(stale):
            raise CancelledError

    def wait(self, stale: Event) -> bool:
        """Whether to go on: false once the work is stale, or the program ends."""
        while not (stale.is_set() or self._open.is_set() or self._open.wait(0.05)):
            if is_ending():
                return False
        return not stale.is_set()
