"""The work on one input: the same function in this process, in a worker and on Dask."""

from collections.abc import Generator
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from napari_vesselunc.api import reconstruct
from napari_vesselunc.cohort.ledger import (
    LEDGER,
    Digests,
    Ledger,
    clear_results,
    digest,
    read_ledger,
)
from napari_vesselunc.cohort.table import result_row
from napari_vesselunc.errors import InputError
from napari_vesselunc.io.autosave import beside, data_folder, own_copy
from napari_vesselunc.io.results import RESULT_FILES, write_results
from napari_vesselunc.settings import Settings


@dataclass(frozen=True, slots=True)
class Job:
    source: Path
    folder: Path
    settings: Settings
    notice: str = ""  # for its row of the table
    problem: str = ""  # why it cannot be run


Outcomes = Generator[tuple[Job, str], None, None]
"""Jobs as they end, each with the reason for its failure, or an empty string."""


def run_job(job: Job) -> str:
    """Bring the job's folder up to date. Returns the reason for a failure."""
    if job.problem:
        return job.problem
    try:
        with FileLock(job.folder / f"{LEDGER}.lock"):  # an earlier run's worker may still be here
            if not _is_current(job):
                _compute(job)
    except InputError as error:
        return str(error)
    except MemoryError:
        return "there is not enough memory for it"
    except OSError as error:
        return f"{error.filename or job.folder}: {error.strerror or error}"
    except Exception as error:  # one input must not end a cohort
        return f"an unexpected error, please report it: {type(error).__name__}: {error}"
    return ""


def record_failure(job: Job, reason: str) -> None:
    clear_results(job.folder)
    Ledger(str(job.source), row={"status": "failed", "reason": reason}).save(job.folder)


def _recipe(job: Job) -> str:
    settings = replace(job.settings, workers=None)
    return f"{version('napari-vesselunc')} {settings} {data_folder()} {job.notice}"


def _is_current(job: Job) -> bool:
    ledger = read_ledger(job.folder)
    return bool(
        ledger
        and ledger.recipe == _recipe(job)
        and all((job.folder / name).exists() for name in ledger.written or ())
        and ledger.read == _digests(*map(Path, ledger.read))
    )


def _compute(job: Job) -> None:
    source, folder, settings = job.source, job.folder, job.settings
    clear_results(folder)
    Ledger(str(source), written=None).save(folder)
    # Taken first, so that a correction made meanwhile is seen by the next run.
    read = _digests(source, beside(source), settings.costs, settings.vessels)
    read |= _digests(*settings.weights.iterdir())
    review = reconstruct(source, **vars(settings))
    origin = review.origin
    if origin.path == source:
        read |= _digests(own_copy(origin))
    else:  # a review, whose photograph may come and go
        read |= _digests(origin.path, source.parent / Path(origin.name).name)
    row = result_row(review, write_results(review, folder), job.notice)
    written: Digests = {name: found for name in RESULT_FILES if (found := digest(folder / name))}
    Ledger(str(source), _recipe(job), read, written, row).save(folder)


def _digests(*paths: Path | None) -> Digests:
    return {str(path): digest(path) for path in paths if path}
