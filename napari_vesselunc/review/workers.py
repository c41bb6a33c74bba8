"""One thread that edits, in the order asked, and others for what no edit needs to wait for."""

import logging
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from threading import Lock
from typing import Any

from napari_vesselunc.errors import InputError
from napari_vesselunc.review.gate import Gate, is_ending


class Workers:
    def __init__(self, updated: Callable[[], None], refused: Callable[[InputError], None]) -> None:
        """Both callbacks are called on worker threads."""
        self.updated, self._refused, self.gate = updated, refused, Gate()
        self._editor = ThreadPoolExecutor(1, "vesselunc-editor")
        self._others = ThreadPoolExecutor(5, "vesselunc-worker")
        self._lock, self._waiting, self._closed = Lock(), 0, False

    @property
    def busy(self) -> bool:
        return self._waiting > 0

    def call(self, job: Callable[[], Any]) -> Future:
        """Run on the editing thread. The gate is shut meanwhile."""

        def counted() -> None:
            self._guarded(job)
            self._count(-1)
            self.updated()

        self._count(1)
        return self._submit(self._editor, counted)

    def aside(self, job: Callable[[], Any]) -> Future:
        return self._submit(self._others, lambda: self._guarded(job))

    def close(self) -> None:
        """Edits already asked for are still made and saved."""
        with self._lock:
            self._closed, self.updated, self._refused = True, lambda: None, lambda _: None
        self._editor.shutdown(wait=False)
        self._others.shutdown(wait=False, cancel_futures=True)

    def _submit(self, pool: ThreadPoolExecutor, job: Callable[[], None]) -> Future:
        with self._lock:
            return Future() if self._closed else pool.submit(job)

    def _count(self, step: int) -> None:
        with self._lock:
            self._waiting += step
            self.gate.hold("editing", self.busy)

    def _guarded(self, job: Callable[[], Any]) -> None:
        try:
            job()
        except CancelledError:
            pass
        except InputError as error:
            self._refused(error)
        except Exception as error:
            if is_ending():
                return
            logging.getLogger(__name__).exception("a background job failed")
            problem = f"something went wrong ({type(error).__name__}); your saved edits are safe"
            self._refused(InputError(problem))
