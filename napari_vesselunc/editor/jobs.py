"""One thread that writes, in the order asked, and background jobs that give way to it."""

import logging
from collections.abc import Callable, Hashable
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor, wait
from functools import partial
from typing import Any

from napari_vesselunc.errors import InputError


class Jobs:
    """All methods, and all callbacks, run on the owner's thread."""

    def __init__(
        self,
        post: Callable[[Callable[[], None]], None],
        refused: Callable[[InputError], None],
        writer: Executor | None = None,
        background: Executor | None = None,
    ) -> None:
        """`post` has a function called on the owner's thread, from any thread, in order."""
        self._post, self._refused = post, refused
        self._writer = writer or ThreadPoolExecutor(1, "vesselunc-writer")
        self._background = background or ThreadPoolExecutor(8, "vesselunc-background")
        self._last_write: Future | None = None
        self._tags: dict[str, Hashable] = {}
        self.closed = False

    def write[T](self, work: Callable[[], T], then: Callable[[T | None], None]) -> None:
        """Run after all earlier writes, even if closed meanwhile. After a failure, T is None."""

        def deliver(result: T | None, error: InputError | None) -> None:
            then(result)
            if error:
                self._refused(error)

        if not self.closed:
            self._last_write = self._writer.submit(self._run, work, deliver)

    def start[T](
        self,
        name: str,
        tag: Hashable,
        work: Callable[[], T],
        then: Callable[[T], Any],
        failed: Callable[[], None] = lambda: None,
    ) -> None:
        """Run in the background. The result counts only if `name` still has this `tag` by then."""

        def deliver(result: Any, error: InputError | None) -> None:
            if self.has(name, tag) and error:
                failed()
                self._refused(error)
            elif self.has(name, tag):
                then(result)

        if not self.closed:
            self._tags[name] = tag
            self._background.submit(self._run, work, deliver)

    def has(self, name: str, tag: Hashable) -> bool:
        return name in self._tags and self._tags[name] == tag

    def cancel(self, *names: str) -> None:
        for name in names:
            self._tags.pop(name, None)

    def is_stale(self, name: str, tag: Hashable) -> bool:
        """For background threads. Waits for the writer first, as all share the interpreter."""
        if (last := self._last_write) and not last.done():
            wait([last])
        return self._tags.get(name, self) != tag

    def checkpoint(self, name: str, tag: Hashable) -> Callable[[], None]:
        """Make a function that ends the background job which calls it, once that is stale."""

        def checkpoint() -> None:
            if self.is_stale(name, tag):
                raise CancelledError

        return checkpoint

    def post(self, action: Callable[[], Any]) -> None:
        """For any thread."""
        if not self.closed:
            self._post(lambda: None if self.closed else action())

    def close(self) -> None:
        self.closed = True
        self._tags.clear()
        self._writer.shutdown(wait=False)
        self._background.shutdown(wait=False, cancel_futures=True)

    def _run(self, work: Callable[[], Any], deliver: Callable[[Any, Any], None]) -> None:
        result, refusal = None, None
        try:
            result = work()
        except CancelledError:
            return
        except InputError as error:
            refusal = error
        except Exception as error:
            if not self.closed:
                logging.getLogger(__name__).exception("a job failed")
            cause = type(error).__name__
            refusal = InputError(f"something went wrong ({cause}); your saved edits are safe")
        self.post(partial(deliver, result, refusal))
