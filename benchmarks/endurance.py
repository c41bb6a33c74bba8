"""Kills at random moments of editing, and a long day of random actions with the workers on.

Both have two windows on one photograph, a read-only folder and a full disk among them. The last
two are made by failing the store's writes, as permissions do not bind root.
"""

import errno
import gc
import multiprocessing
import os
import queue
import shutil
import sys
import time
from functools import partial
from multiprocessing.connection import wait
from pathlib import Path

import numpy as np
import psutil

from benchmarks.common import ROOT, SCRATCH, report
from napari_vesselunc import decide
from napari_vesselunc.editor.editor import Editor
from napari_vesselunc.inference.forest import energy
from napari_vesselunc.io.store import read_all, saver
from napari_vesselunc.opening import open_input
from napari_vesselunc.settings import Settings
from tests.actions import random_action

TROUBLES = ("none", "two windows", "read-only folder", "full disk")
WRITE = saver.write_atomically


class Window(Editor):
    """An editor with its real threads, and a loop in place of Qt's."""

    def __init__(self, **settings):
        self.posted, self.messages = queue.SimpleQueue(), set()
        super().__init__(Settings(**settings), self.posted.put)
        self.listen(lambda: self.messages.add(self.view.message))

    def settle(self):
        while self.busy or not self.posted.empty():
            self.posted.get()()
        return self.snapshot


def cause(trouble, folder, rng):
    def write(files, **options):
        if trouble == "read-only folder" and any(path.parent == folder for path in files):
            raise OSError(errno.EROFS, "Read-only file system")
        if trouble == "full disk" and rng.random() < 0.5:
            raise OSError(errno.ENOSPC, "No space left on device")
        WRITE(files, **options)

    saver.write_atomically = write


def is_lost(log, path):
    saved = open_input(path, Settings(), to_edit=True).snapshot.document.log
    return saved[: len(log)] != log


def edit_for_ever(path, trouble, acknowledge):
    rng, window = np.random.default_rng(os.getpid()), Window(sampler="none", gap=1)
    cause(trouble, path.parent, rng)
    while True:
        if not window.snapshot or "Another window" in window.view.message:
            window.open(path)
        log, edge = window.settle().document.log, rng.integers(len(window.snapshot.candidates))
        window.apply(decide("reject", [edge], present=False))
        if (new := window.settle().document.log) is not log:
            acknowledge.send(new)


def kills(count):
    (folder := SCRATCH / "kills").mkdir()
    path, rng = (
        Path(shutil.copy(ROOT / "sample_data/phantom.png", folder)),
        np.random.default_rng(0),
    )
    opened, lost = open_input(path, Settings()), 0
    opened.saver.save(opened.snapshot.after(decide("reject", [0], present=False)).document)
    context = multiprocessing.get_context("fork")  # so that each child starts warm
    for number in range(count):
        trouble = TROUBLES[number % 4]
        pipes = [context.Pipe(duplex=False) for _ in range(1 + (trouble == "two windows"))]
        children = [
            context.Process(target=edit_for_ever, args=(path, trouble, pipe[1])) for pipe in pipes
        ]
        for child in children:
            child.start()
        logs, listeners, end = [], [pipe[0] for pipe in pipes], np.inf
        while time.monotonic() < end:
            for listen in wait(listeners, 0.002):
                logs.append(listen.recv())
                end = min(end, time.monotonic() + rng.uniform(0, 0.1))
        for child in children:
            child.kill()
            child.join()
        files = list(SCRATCH.rglob("*.vesselunc"))
        lost += len(files) - len(read_all(files)) + is_lost(max(logs, key=len), path)
        lost += any(log != max(logs, key=len)[: len(log)] for log in logs)
    report(f"{count} kills: acknowledged edits lost or files unreadable", lost, "0")


def long_day(data):
    (folder := SCRATCH / "day").mkdir()
    rng, windows, memory, invalid, lost = np.random.default_rng(0), (Window(), Window()), [], 0, 0
    photographs = [
        *sorted(data.glob("DRIVE/*/images/*.tif")),
        *sorted(data.glob("CHASE_DB1/*.jpg")),
    ]
    for number, photograph in enumerate(photographs[:50]):
        path, trouble = Path(shutil.copy(photograph, folder)), TROUBLES[number % 4]
        cause(trouble, folder, np.random.default_rng(number))
        used = windows[: 1 + (trouble == "two windows")]
        for window in used:
            window.open(path)
        for _ in range(20):
            if "Another window" in (window := used[rng.integers(len(used))]).view.message:
                window.open(path)
            shown = window.settle()
            invalid += not np.isfinite(energy(shown.model, shown.reconstruction.states))
            time.sleep(rng.uniform(0, 0.03))
            window.edit(partial(random_action, rng=rng.spawn(1)[0]))
            window.settle()
        lost += sum(is_lost(window.settle().document.log, path) for window in used)
        windows[1].clear()
        gc.collect()
        memory.append(psutil.Process().memory_info().rss / 2**20)
    for window in windows:
        window.close()
    crashes = sum("went wrong" in message for window in windows for message in window.messages)
    counts = f"{crashes}, {invalid}, {lost}"
    report("1,000 random actions on 50 images: crashes, invalid forests, losses", counts, "0, 0, 0")
    medians = f"{np.median(memory[10:20]):.0f}, {np.median(memory[40:]):.0f}"
    report("median MB over images 11–20, and 41–50", medians, "flat")


if __name__ == "__main__":
    kills(100)
    long_day(Path(sys.argv[1]))
