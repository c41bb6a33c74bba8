"""`vesselunc follow`: one eye from its paths, or many eyes from a table."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from napari_vesselunc.cohort.eye_job import UNREAD, EyeJob, run_eye
from napari_vesselunc.cohort.job import Job
from napari_vesselunc.cohort.ledger import read_ledger
from napari_vesselunc.cohort.plan import plan
from napari_vesselunc.cohort.processes import on_processes
from napari_vesselunc.cohort.run import cluster_module, complain
from napari_vesselunc.cohort.sources import Sources, find_sources
from napari_vesselunc.cohort.table import TABLE, write_table
from napari_vesselunc.cohort.visits_table import Entry, read_visits
from napari_vesselunc.errors import InputError
from napari_vesselunc.follow.alignment import TOO_POOR
from napari_vesselunc.follow.files import COLUMNS, FOLLOW, SERIES_FILES
from napari_vesselunc.follow.series import sitting_names
from napari_vesselunc.io import store
from napari_vesselunc.io.exports.tables import ENCODING, Row, write_rows
from napari_vesselunc.io.files import legible, short_hash
from napari_vesselunc.io.records import read_json
from napari_vesselunc.opening import check_options
from napari_vesselunc.settings import Settings, core_count

MATCHES = "matches.csv"
_MATCH_COLUMNS = ("eye", "date", "input", "visit", "status", "reason", "folder")
_NUMBERS = ("change", "low", "high", "value_low", "row", "col")
Run = Callable[[list[EyeJob]], list[tuple[EyeJob, str]]]


def follow_paths(
    paths: Sequence[Path],
    sittings: str | None,
    output: Path,
    settings: Settings,
    pixel_sizes: Path | None = None,
    scheduler: str | None = None,
) -> int:
    """Follow one eye. A folder stands for its photographs, in the order of their names.

    Returns the exit status: 1 if an input failed. Another eye is a result, and no failure.
    """
    with _blaming(output):
        found, inputs = Sources(), list[str]()
        for path in paths:
            own = find_sources([path], settings.vessels)
            if own.unusable:
                raise InputError(f"{path}: {own.unusable[path]}")
            found.inputs += own.inputs
            found.readings |= own.readings
            inputs += map(str, own.inputs if path.is_dir() else [path])
        names = sitting_names(sittings.split(",") if sittings else None, len(inputs))
        _require_apart(output, pixel_sizes)
        with _workers(settings, scheduler) as run:
            jobs = _planned(found, output, settings, pixel_sizes)
            eye = EyeJob(tuple(jobs), tuple(inputs), tuple(names), output.resolve())
            ((_, failure),) = run([eye])
        write_table(output)
        if failure:
            raise InputError(failure)
        visits = read_json(output / FOLLOW)["visits"]
    for visit in visits:
        if not visit["same_eye"]:
            complain(Path(visit["input"]), f"not compared with {inputs[0]}: {visit['reason']}")
    return int(any((visit["reason"] or "").startswith(UNREAD) for visit in visits))


def follow_cohort(
    table: Path,
    dates: str | None,
    output: Path,
    settings: Settings,
    pixel_sizes: Path | None = None,
    scheduler: str | None = None,
) -> int:
    """Follow each eye of a table, and stack their changes. Returns 1 if any image failed."""
    with _blaming(output):
        eyes = read_visits(table, dates)
        _require_apart(output, table, pixel_sizes)
        sources = Sources([store.located(e.image) for entries in eyes.values() for e in entries])
        with _workers(settings, scheduler) as run:
            planned = iter(_planned(sources, output / "visits", settings, pixel_sizes))
            jobs = {
                name: EyeJob(
                    tuple(next(planned) for _ in entries),
                    tuple(str(entry.image) for entry in entries),
                    tuple(entry.date.isoformat() for entry in entries),
                    output.resolve() / "eyes" / _folder_name(name),
                    any_first=True,
                )
                for name, entries in eyes.items()
            }
            failures = {eye.folder: failure for eye, failure in run(list(jobs.values()))}
        write_table(output / "visits")
        done = {name: job.folder for name, job in jobs.items() if not failures[job.folder]}
        for name, columns in COLUMNS.items():
            _write(output / name, ("eye", *columns), _stacked(done, name))
        matches = [
            {"eye": name, "folder": job.folder.name} | row
            for name, job in jobs.items()
            for row in _matches(eyes[name], job, failures[job.folder])
        ]
        _write(output / MATCHES, _MATCH_COLUMNS, iter(matches))
    for row in matches:
        if row["reason"]:
            complain(Path(row["input"]), f"filed under {row['eye']}: {row['reason']}")
    return int(any(row["status"] == "failed" for row in matches))


@contextmanager
def _blaming(output: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{error.filename or output}: {error.strerror or error}") from None


@contextmanager
def _workers(settings: Settings, scheduler: str | None) -> Iterator[Run]:
    """Check the options and the cluster before anything is written."""
    check_options(settings)
    with ExitStack() as stack:
        cluster = cluster_module() if scheduler else None
        client = cluster and stack.enter_context(cluster.connect(scheduler))

        def run(eyes: list[EyeJob]) -> list[tuple[EyeJob, str]]:
            if len(eyes) == 1 and not cluster:
                return [(eyes[0], run_eye(eyes[0]))]
            eyes = [replace(eye, jobs=tuple(map(_on_one_core, eye.jobs))) for eye in eyes]
            outcomes = (
                cluster.on_dask(eyes, client, run_eye)
                if cluster
                else on_processes(eyes, settings.workers or core_count(), run_eye)
            )
            with closing(outcomes):
                return list(tqdm(outcomes, total=len(eyes), unit="eye", disable=None, leave=False))

        yield run


def _on_one_core(job: Job) -> Job:
    return replace(job, settings=replace(job.settings, workers=1))


def _require_apart(output: Path, *tables: Path | None) -> None:
    written = [(output / name).resolve() for name in (*SERIES_FILES, MATCHES, TABLE)]
    for table in tables:
        if table and table.resolve() in written:
            raise InputError(f"{table}: a table of results goes there; rename this one")


def _planned(found: Sources, output: Path, settings: Settings, sizes: Path | None) -> list[Job]:
    """A job for each input, in order. One that is given twice has one folder."""
    once = replace(found, inputs=list(dict.fromkeys(found.inputs)))
    jobs = {job.source: job for job in plan(once, output, settings, sizes)}
    return [jobs[source] for source in found.inputs]


def _folder_name(eye: str) -> str:
    return f"{re.sub(r'[^A-Za-z0-9]+', '-', eye)[:40].strip('-') or 'eye'}-{short_hash(eye):.6}"


def _matches(entries: list[Entry], job: EyeJob, failure: str) -> Iterator[Row]:
    """Say of each image whether it shows the eye that it is filed under."""
    visits = [] if failure else read_json(job.folder / FOLLOW)["visits"]
    places = {visit["input"]: k for k, visit in enumerate(visits)}
    for entry, name, own in zip(entries, map(legible, job.inputs), job.jobs, strict=True):
        row = {"date": entry.date.isoformat(), "input": name, "visit": places.get(name)}
        if visits:
            visit = visits[places[name]]
        else:
            ledger = read_ledger(own.folder)
            visit = {"reason": UNREAD + (ledger.failure if ledger and ledger.failure else failure)}
        status, reason = "ok" if len(entries) > 1 else "only visit", visit["reason"] or ""
        if reason.startswith(UNREAD):
            status, reason = "failed", reason.removeprefix(UNREAD)
        elif reason:
            status = "too poor" if reason == TOO_POOR else "wrong eye"
            reason = f"not compared with {Path(visits[0]['input']).name}: {reason}"
        elif {entry.side, visit["side"]} == {"left", "right"}:
            status, reason = "wrong side", f"it looks like a {visit['side']} eye"
        yield row | {"status": status, "reason": reason}


def _stacked(folders: dict[str, Path], name: str) -> Iterator[Row]:
    for eye, folder in folders.items():
        for row in csv.DictReader(io.StringIO((folder / name).read_text(ENCODING))):
            # As text, a negative number would be taken for a formula.
            yield row | {k: float(row[k]) for k in _NUMBERS if row.get(k)} | {"eye": eye}


def _write(path: Path, columns: Sequence[str], rows: Iterator[Row]) -> None:
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("w", encoding=ENCODING, errors="replace", newline="") as file:
        write_rows(file, columns, rows)
    partial.replace(path)
