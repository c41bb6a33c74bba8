"""Run jobs on this machine's cores.

The standard pools lose or fail other jobs when one worker dies. Here each worker has a pipe of
its own, so a death names its job, and a worker ends when this process does.
"""

import multiprocessing
import signal
from collections.abc import Callable, Generator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

import cv2

from napari_vesselunc.cohort.job import run_job

CRASHED = "the process that worked on it ended suddenly; it may have run out of memory"


def on_processes[J](
    jobs: list[J], count: int, work: Callable[[Any], str] = run_job
) -> Generator[tuple[J, str]]:
    """Yield jobs as they end, each with what `work` returned: why it failed, or nothing."""
    waiting = jobs[::-1]
    workers: dict[Any, BaseProcess] = {}  # by pipe
    running: dict[Future, tuple[Any, J]] = {}
    idle: list[Any] = []
    # A thread waits at each pipe, since Windows cannot wait for more than 63 at once.
    with ThreadPoolExecutor(count, "vesselunc-cohort") as listeners:
        try:
            while waiting or running:
                while waiting and len(running) < count:
                    pipe, job = idle.pop() if idle else _start(workers), waiting.pop()
                    running[listeners.submit(_ask, pipe, work, job)] = pipe, job
                for answer in wait(running, return_when=FIRST_COMPLETED).done:
                    pipe, job = running.pop(answer)
                    if answer.result() != CRASHED:
                        idle.append(pipe)
                    yield job, answer.result()
        finally:
            for pipe, process in workers.items():
                pipe.close() if pipe in idle else process.terminate()
            for process in workers.values():
                process.join()


def _ask[J](pipe: Connection, work: Callable[[J], str], job: J) -> str:
    try:
        pipe.send((work, job))
        return pipe.recv()
    except EOFError, OSError:
        return CRASHED


def _start(workers: dict[Any, BaseProcess]) -> Any:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs,), daemon=True)
    process.start()
    theirs.close()
    workers[ours] = process
    return ours


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl+C
    cv2.setNumThreads(1)
    with suppress(EOFError, OSError):
        while True:
            work, job = pipe.recv()
            pipe.send(work(job))
