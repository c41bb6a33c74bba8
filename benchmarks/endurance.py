"""Kills at random moments of editing, and long runs of random actions with the workers on."""

import gc
import multiprocessing
import os
import shutil
import sys
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.common import ROOT, SCRATCH, report
from napari_vesselunc import decide
from napari_vesselunc.inference.forest import energy
from napari_vesselunc.io.inputs import open_for_editing
from napari_vesselunc.io.review_file import read_review_file
from napari_vesselunc.review.live import LiveReview
from napari_vesselunc.settings import Settings
from tests.actions import random_action


def edit_for_ever(path, acknowledge):
    review, rng = open_for_editing(path, Settings()), np.random.default_rng(os.getpid())
    while True:
        review.apply(decide("reject", [rng.integers(len(review.candidates))], present=False))
        acknowledge.send(len(review.log))


def kills(count):
    path, rng, lost = (
        Path(shutil.copy(ROOT / "sample_data/phantom.png", SCRATCH)),
        np.random.default_rng(0),
        0,
    )
    open_for_editing(path, Settings()).apply(decide("reject", [0], present=False))
    context = multiprocessing.get_context("fork")  # so that each child starts warm
    for _ in range(count):
        listen, acknowledge = context.Pipe(duplex=False)
        (child := context.Process(target=edit_for_ever, args=(path, acknowledge))).start()
        acknowledged = listen.recv()
        time.sleep(rng.uniform(0, 0.05))
        child.kill()
        child.join()
        while listen.poll():
            acknowledged = listen.recv()
        for file in SCRATCH.rglob("*.vesselunc"):
            lost += len(read_review_file(file).log) < acknowledged
    report(f"{count} kills: acknowledged edits lost or files unreadable", lost, "0")


def long_day(data):
    folder, rng, refusals, memory, invalid = SCRATCH / "day", np.random.default_rng(0), [], [], 0
    folder.mkdir()
    photographs = [
        *sorted(data.glob("DRIVE/*/images/*.tif")),
        *sorted(data.glob("CHASE_DB1/*.jpg")),
    ][:50]
    live = LiveReview(lambda: None, lambda refusal: refusals.append(str(refusal)))
    for photograph in photographs:
        path = Path(shutil.copy(photograph, folder))
        live.open(lambda path=path: open_for_editing(path, Settings()))
        for _ in range(20):
            live.call(lambda: None).result()
            invalid += not np.isfinite(
                energy(live.view.review.model, live.view.reconstruction.states)
            )
            time.sleep(rng.uniform(0, 0.03))
            live.change(lambda review: random_action(review, rng))
        gc.collect()
        memory.append(psutil.Process().memory_info().rss / 2**20)
    live.close()
    crashes = sum("went wrong" in refusal for refusal in refusals)
    report(
        "1,000 random actions on 50 images: crashes, invalid forests",
        f"{crashes}, {invalid}",
        "0, 0",
    )
    report(
        "median MB over images 11–20, and 41–50",
        f"{np.median(memory[10:20]):.0f}, {np.median(memory[40:]):.0f}",
        "flat",
    )


if __name__ == "__main__":
    kills(100)
    long_day(Path(sys.argv[1]))
