"""Plan a cohort, run it, and report each failure in one line."""

import os
import sys
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from napari_vesselunc.cohort.job import Job, Outcomes, record_failure, run_job
from napari_vesselunc.cohort.plan import plan
from napari_vesselunc.cohort.processes import on_processes
from napari_vesselunc.cohort.sources import find_sources
from napari_vesselunc.cohort.table import write_table
from napari_vesselunc.errors import InputError
from napari_vesselunc.settings import Settings, core_count


def run_cohort(
    paths: Iterable[Path | str],
    output: Path | str,
    settings: Settings,
    pixel_sizes: Path | None = None,
    scheduler: str | None = None,
) -> int:
    """The exit status: 1 if any input failed. An `InputError` means that none can go on."""
    try:
        sources, unusable = find_sources(map(Path, paths), settings.vessels)
        for folder, reason in unusable.items():
            _complain(folder, reason)
        if not sources:
            return 1
        jobs = plan(sources, Path(output), settings, pixel_sizes)
        outcomes: Outcomes
        if len(jobs) == 1 and not scheduler:
            outcomes = ((job, run_job(job)) for job in jobs)
        else:
            jobs = [replace(job, settings=replace(job.settings, workers=1)) for job in jobs]
            workers = settings.workers or core_count()
            outcomes = _on_dask(jobs, scheduler) if scheduler else on_processes(jobs, workers)
        try:
            return int(_count_failures(outcomes, len(jobs)) + len(unusable) > 0)
        finally:
            write_table(Path(output))
    except OSError as error:
        raise InputError(f"{error.filename or output}: {error.strerror or error}") from None


def _on_dask(jobs: list[Job], scheduler: str) -> Outcomes:
    try:
        from napari_vesselunc.cohort.cluster import on_dask
    except ImportError:
        raise InputError('--scheduler needs: pip install "napari-vesselunc[dask]"') from None
    return on_dask(jobs, scheduler)


def _count_failures(outcomes: Outcomes, total: int) -> int:
    failures = 0
    with closing(outcomes), tqdm(total=total, unit="image", disable=None, leave=False) as progress:
        for job, reason in outcomes:
            if reason:
                failures += 1
                _complain(job.source, reason)
                with suppress(OSError):  # often the very cause that was just reported
                    record_failure(job, reason)
            progress.update()
    return failures


def _complain(path: Path, reason: str) -> None:
    line = f"vesselunc: {str(path).removeprefix(f'{Path.cwd()}{os.sep}')}: {reason}"
    tqdm.write("".join(c if c.isprintable() else " " for c in line), file=sys.stderr)
