"""Trace the first photograph in another process, while this one starts napari. Light to import."""

import multiprocessing
import signal
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from napari_vesselunc.errors import InputError
from napari_vesselunc.settings import Settings

if TYPE_CHECKING:
    from napari_vesselunc.review.review import Review


class HeadStart:
    def __init__(self, paths: list[Path], settings: Settings) -> None:
        """With no paths, the sample."""
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe(duplex=False)
        self._process = context.Process(target=_trace, args=(paths, settings, theirs), daemon=True)
        self._process.start()
        theirs.close()
        self._ended = False

    def take(self, path: Path | None) -> "Review | None":
        """Only once. On None, open the input as usual, which also names any fault."""
        with suppress(EOFError, OSError), self._pipe:
            traced, review = self._pipe.recv()
            return review if traced == path else None
        if self._ended:
            raise CancelledError
        return None

    def end(self) -> None:
        """When the window has closed."""
        self._ended = True
        self._process.terminate()


def _trace(paths: list[Path], settings: Settings, pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the window answers Ctrl+C
    from napari_vesselunc.io.folders import photographs_in
    from napari_vesselunc.io.inputs import open_input
    from napari_vesselunc.io.sample import SAMPLE_NAME, sample_pixels
    from napari_vesselunc.review.warm_up import compile_ahead

    compile_ahead()
    with suppress(InputError, OSError):
        for path in photographs_in(paths)[:1]:
            pipe.send((path, open_input(path, settings)))
        if not paths:
            pipe.send((None, open_input(sample_pixels(), settings, SAMPLE_NAME)))
