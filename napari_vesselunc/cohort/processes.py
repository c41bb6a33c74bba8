"""Run jobs on this machine's cores.

The standard pools lose or fail other jobs when one worker dies. Here each worker has a pipe of
its own, so a death names its job, and a worker ends when this process does.
"""

import multiprocessing
import signal
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

import cv2

from napari_vesselunc.cohort.job import Job, Outcomes, run_job

CRASHED = "the process that worked on it ended suddenly; it may have run out of memory"


def on_processes(jobs: list[Job], count: int) -> Outcomes:
    waiting = jobs[::-1]
    workers: dict[Any, BaseProcess] = {}  # by pipe
    running: dict[Any, Job] = {}
    try:
        while waiting or running:
            while waiting and len(running) < count:
                pipe = next((p for p in workers if p not in running), None) or _start(workers)
                running[pipe] = waiting.pop()
                with suppress(OSError):  # a dead worker shows when its pipe is read
                    pipe.send(running[pipe])
            ready: list[Any] = wait(list(running))
            for pipe in ready:
                try:
                    reason = pipe.recv()
                except (EOFError, OSError):
                    workers.pop(pipe).join()
                    reason = CRASHED
                yield running.pop(pipe), reason
    finally:
        for pipe, process in workers.items():
            pipe.close()
            if pipe in running:
                process.terminate()
        for process in workers.values():
            process.join()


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
            pipe.send(run_job(pipe.recv()))
