"""Plan a cohort, run it, and report each failure in one line."""

import os
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, TextIO

from tqdm import tqdm

from napari_vesselunc.cohort.job import Outcomes, record_failure, run_job
from napari_vesselunc.cohort.plan import plan
from napari_vesselunc.cohort.processes import on_processes
from napari_vesselunc.cohort.sources import find_sources
from napari_vesselunc.cohort.table import PASSED_OVER, write_passed_over, write_table
from napari_vesselunc.errors import InputError
from napari_vesselunc.opening import check_options
from napari_vesselunc.settings import Settings, core_count

_MOST_PRINTED = 20


def run_cohort(
    paths: Iterable[Path | str],
    output: Path | str,
    settings: Settings,
    pixel_sizes: Path | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> int:
    """Write the results of each input, and one table.

    Args:
        paths: Photographs, reviews, candidate graphs, and folders of them.
        output: The folder for the results.
        settings: For every input.
        pixel_sizes: A CSV table of images and their micrometres.
        scheduler: The address of a Dask cluster to run on.
        progress: Called with the inputs finished and their total. It may raise, to stop the run.

    Returns:
        The exit status: 1 if any input failed. An `InputError` means that none can go on.
    """
    output = Path(output)
    try:
        check_options(settings)
        with ExitStack() as stack:
            cluster = cluster_module() if scheduler else None
            client = cluster and stack.enter_context(cluster.connect(scheduler))
            sources = find_sources(map(Path, paths), settings.vessels)
            for folder, reason in sources.unusable.items():
                complain(folder, reason)
            _list_passed_over(sources.surprises, output)
            if not sources.inputs:
                return 1
            jobs = plan(sources, output, settings, pixel_sizes and Path(pixel_sizes))
            write_passed_over(output, sources.passed_over)
            stack.callback(write_table, output)
            outcomes: Outcomes = ((job, run_job(job)) for job in jobs)
            if len(jobs) > 1 or cluster:
                jobs = [replace(job, settings=replace(job.settings, workers=1)) for job in jobs]
                workers = settings.workers or core_count()
                outcomes = cluster.on_dask(jobs, client) if cluster else on_processes(jobs, workers)
            return int(_count_failures(outcomes, len(jobs), progress) + len(sources.unusable) > 0)
    except OSError as error:
        raise InputError(f"{error.filename or output}: {error.strerror or error}") from None


def cluster_module() -> Any:
    try:
        return import_module("napari_vesselunc.cohort.cluster")
    except ImportError:
        raise InputError('--scheduler needs: pip install "dask[distributed]"') from None


def _list_passed_over(reasons: dict[Path, str], output: Path) -> None:
    """Print the first few; the file lists them all."""
    for path, reason in list(reasons.items())[:_MOST_PRINTED]:
        complain(path, f"passed over: {reason}", sys.stdout)
    if (more := len(reasons) - _MOST_PRINTED) > 0:
        complain(output / PASSED_OVER, f"lists {more} more that were passed over", sys.stdout)


def _count_failures(
    outcomes: Outcomes, total: int, progress: Callable[[int, int], object] | None
) -> int:
    failures = 0
    with closing(outcomes), tqdm(total=total, unit="image", disable=None, leave=False) as bar:
        for done, (job, reason) in enumerate(outcomes, 1):
            if reason:
                failures += 1
                complain(job.source, reason)
                with suppress(OSError):  # often the very cause that was just reported
                    record_failure(job, reason)
            bar.update()
            if progress:
                progress(done, total)
    return failures


def complain(path: Path, reason: str, stream: TextIO | None = None) -> None:
    line = f"vesselunc: {str(path).removeprefix(f'{Path.cwd()}{os.sep}')}: {reason}"
    tqdm.write("".join(c if c.isprintable() else " " for c in line), file=stream or sys.stderr)
