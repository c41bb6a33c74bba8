"""The work on one eye's visits: the same function in this process, in a worker and on Dask."""

from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock

from napari_vesselunc.api import Review, settle
from napari_vesselunc.cohort.job import (
    Job,
    failure_of,
    is_current,
    open_job,
    record_failure,
    write_job,
)
from napari_vesselunc.cohort.ledger import Digests
from napari_vesselunc.errors import InputError
from napari_vesselunc.follow.alignment import ITSELF, Alignment, align
from napari_vesselunc.follow.files import REPORT, SERIES_FILES, latest, series_files
from napari_vesselunc.follow.series import compare, lend
from napari_vesselunc.io.files import legible, short_hash, write_atomically
from napari_vesselunc.review.snapshot import Snapshot

UNREAD = "it could not be used: "


@dataclass(frozen=True)
class EyeJob:
    jobs: tuple[Job, ...]  # by visit
    inputs: tuple[str, ...]  # as they were given
    sittings: tuple[str, ...]
    folder: Path
    any_first: bool = False  # if the first photograph fails or is another eye, take the next


def run_eye(eye: EyeJob) -> str:
    """Bring the eye's folder and those of its visits up to date. Returns why that failed."""
    # The notice is part of a ledger's recipe, so another series, or a plain run, redoes a visit.
    mark = short_hash(([str(job.source) for job in eye.jobs], eye.inputs, eye.sittings, eye.folder))
    notice = f"It is a visit of series {mark:.8}, whose other photographs may lend it evidence."
    jobs = tuple(replace(job, notice=f"{job.notice} {notice}".strip()) for job in eye.jobs)

    def work() -> None:
        eye.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(eye.folder / ".follow.lock"):
            stamp = eye.folder / f".follow-{mark}"
            is_whole = all((eye.folder / name).exists() for name in (stamp.name, *SERIES_FILES))
            if not (is_whole and all(map(is_current, jobs))):
                stale = [*eye.folder.glob(".follow-*"), *(eye.folder / n for n in SERIES_FILES)]
                for path in stale:  # or they might pass for this run's
                    path.unlink(missing_ok=True)
                _compute(replace(eye, jobs=jobs))
                stamp.touch()

    return failure_of(work, eye.folder)


def _compute(eye: EyeJob) -> None:
    opened: dict[int, tuple[Snapshot, Digests]] = {}
    alignments: dict[int, Alignment] = {}
    for k, job in enumerate(eye.jobs):
        work = lambda k=k, job=job: opened.update({k: open_job(job)})  # noqa: E731
        if reason := job.problem or failure_of(work, job.folder):
            record_failure(job, reason)
            alignments[k] = Alignment(None, f"{UNREAD}{reason}")
    if not opened or not (eye.any_first or 0 in opened):
        raise InputError(f"{eye.inputs[0]}: {alignments[0].reason.removeprefix(UNREAD)}")
    snapshots = {k: snapshot for k, (snapshot, _) in opened.items()}
    first, found = _aligned(snapshots, eye.any_first)
    alignments |= found
    order = sorted(snapshots, key=lambda k: k != first)
    lent = lend([snapshots[k] for k in order], [alignments[k] for k in order])
    for k, snapshot in zip(order, lent, strict=True):
        snapshots[k] = settle(Review(snapshot)).snapshot
        write_job(eye.jobs[k], snapshots[k], opened[k][1])
    order = sorted(alignments, key=lambda k: (k != first, k))
    visits = compare(
        [legible(eye.inputs[k]) for k in order],
        [eye.sittings[k] for k in order],
        [snapshots.get(k) for k in order],
        [alignments[k] for k in order],
    )
    report = (eye.jobs[order[latest(visits)]].folder / REPORT).read_bytes()
    write_atomically(
        {eye.folder / name: data for name, data in series_files(visits, report).items()}
    )


def _aligned(snapshots: dict[int, Snapshot], any_first: bool) -> tuple[int, dict[int, Alignment]]:
    """Choose the first visit, and align all to it: the earliest that most others match."""
    tried = {}
    for first in snapshots if any_first else [0]:
        found = {
            k: ITSELF if k == first else align(snapshots[first], s) for k, s in snapshots.items()
        }
        tried[first] = sum(bool(alignment.warp) for alignment in found.values()), found
        if 2 * tried[first][0] >= len(snapshots):
            break
    first = max(tried, key=lambda k: tried[k][0])
    return first, tried[first][1]
