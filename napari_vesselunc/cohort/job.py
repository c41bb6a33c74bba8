"""The work on one input: the same function in this process, in a worker and on Dask."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from napari_vesselunc.api import Review, settle
from napari_vesselunc.cohort.agreement import paired
from napari_vesselunc.cohort.ledger import Digests, Ledger, keep_if_changed, read_ledger
from napari_vesselunc.cohort.table import result_row
from napari_vesselunc.errors import InputError
from napari_vesselunc.io import store
from napari_vesselunc.io.exports.results import RESULT_FILES, replace_results, result_files
from napari_vesselunc.io.files import digest, folder_digest
from napari_vesselunc.io.folders import LEDGER
from napari_vesselunc.io.review_file import read_review
from napari_vesselunc.io.store.stages import progress_of, stage_of
from napari_vesselunc.opening import open_input
from napari_vesselunc.review.document import Subject
from napari_vesselunc.review.snapshot import Snapshot
from napari_vesselunc.settings import Settings


@dataclass(frozen=True, slots=True)
class Job:
    source: Path
    folder: Path
    settings: Settings
    notice: str = ""  # for its row of the table
    problem: str = ""  # why it cannot be run
    reading: Path | None = None  # its review, if that is not named after it


Outcomes = Generator[tuple[Job, str]]
"""Jobs as they end, each with the reason for its failure, or an empty string."""


def run_job(job: Job) -> str:
    """Bring the job's folder up to date. Returns the reason for a failure."""

    def work() -> None:
        with FileLock(job.folder / f"{LEDGER}.lock"):  # an earlier run's worker may still be here
            if not is_current(job):
                snapshot, read = open_job(job)
                write_job(job, settle(Review(snapshot)).snapshot, read)
            elif (ledger := _ledger(job)).failure:
                replace(ledger, failure="").save(job.folder)

    return job.problem or failure_of(work, job.folder)


def failure_of(work: Callable[[], object], folder: Path) -> str:
    """Do some work for a folder. Returns the reason if it fails, or else an empty string."""
    try:
        work()
    except InputError as error:
        return str(error)
    except MemoryError:
        return "there is not enough memory for it"
    except OSError as error:
        return f"{error.filename or folder}: {error.strerror or error}"
    except Exception as error:  # one input must not end a cohort
        return f"an unexpected error, please report it: {type(error).__name__}: {error}"
    return ""


def record_failure(job: Job, reason: str) -> None:
    """Earlier results stay. Those of a file that has changed since are renamed, as not its own."""
    ledger = _ledger(job)
    if digest(job.source) not in (None, ledger.read.get(ledger.source)):
        for name in RESULT_FILES:
            keep_if_changed(job.folder / name, None)
        ledger = Ledger(str(job.source))
    replace(ledger, failure=reason).save(job.folder)


def _ledger(job: Job) -> Ledger:
    return read_ledger(job.folder) or Ledger(str(job.source))


def _recipe(job: Job) -> str:
    settings, weights = replace(job.settings, workers=None), folder_digest(job.settings.weights)
    return f"{version('napari-vesselunc')} {settings} {weights} {store.data_folder()} {job.notice}"


def _inputs(job: Job, fingerprint: str | None) -> Digests:
    readings = store.reading_files(Subject(job.source.name, job.source, fingerprint))
    return _digests(job.source, job.reading, job.settings.costs, job.settings.vessels, *readings)


def is_current(job: Job) -> bool:
    """Whether the folder's results come from these settings, and from the files as they are."""
    ledger = _ledger(job)
    return (
        ledger.recipe == _recipe(job)
        and all((job.folder / name).exists() for name in ledger.written or ())
        and ledger.read == _digests(*map(Path, ledger.read)) | _inputs(job, ledger.fingerprint)
    )


def open_job(job: Job) -> tuple[Snapshot, Digests]:
    """Open the input, and note the files that it was read from."""
    source = job.source
    read = _inputs(job, None)  # first, so that a correction made meanwhile is seen by the next run
    reading = store.Saved(job.reading, read_review(job.reading)) if job.reading else None
    snapshot = open_input(source, job.settings, reading=reading).snapshot
    subject = snapshot.document.subject
    read = _inputs(job, subject.fingerprint) | read
    if subject.path != source:  # a review, whose photograph may come and go
        read |= _digests(subject.path, source.parent / Path(subject.name).name)
    return snapshot, read


def write_job(job: Job, snapshot: Snapshot, read: Digests) -> None:
    """Write the results and the ledger. Files that someone changed are kept aside."""
    source, folder, subject = job.source, job.folder, snapshot.document.subject
    before = _ledger(job)
    files, measurements = result_files(snapshot)
    stage, pair = _double_grading(job, snapshot)
    row = result_row(snapshot, measurements, job.notice) | {"stage": stage}
    if before.written is not None:
        for name in RESULT_FILES:
            keep_if_changed(folder / name, before.written.get(name))
    replace(before, recipe="", written=None).save(folder)
    replace_results(folder, files)
    written = {name: digest(folder / name) for name in files}
    photograph = str(subject.path or source)
    Ledger(
        str(source), _recipe(job), read, written, row, subject.fingerprint, photograph, pair
    ).save(folder)


def _double_grading(job: Job, snapshot: Snapshot) -> tuple[str, dict | None]:
    """Give the stage, and two graders' readings side by side, unless the run is one grader's."""
    document, subject = snapshot.document, snapshot.document.subject
    if not document.log:
        return stage_of([]), None
    found = store.readings_of(subject)[0] if subject.path == job.source else []
    stage = stage_of([progress_of(d) for d in [saved.document for saved in found] or [document]])
    graders = [saved for saved in found if saved.document.reading.role == "grader"][:2]
    if len(graders) < 2 or job.settings.grader:
        return stage, None
    return stage, paired(
        [open_input(job.source, job.settings, reading=r).snapshot for r in graders]
    )


def _digests(*paths: Path | None) -> Digests:
    return {str(path): digest(path) for path in paths if path}
