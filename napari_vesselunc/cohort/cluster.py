"""Run jobs on a Dask cluster whose workers see the same files."""

from collections.abc import Callable, Generator
from itertools import islice
from typing import Any

from distributed import Client, KilledWorker, as_completed

from napari_vesselunc.cohort.job import run_job
from napari_vesselunc.cohort.processes import CRASHED
from napari_vesselunc.errors import InputError

_IN_FLIGHT = 4000  # keeps any cluster busy, and its scheduler small


def connect(address: str) -> Client:
    try:
        return Client(address, set_as_default=False)
    except OSError, ValueError:
        raise InputError(f"no Dask scheduler answers at {address}") from None


def on_dask[J](
    jobs: list[J], client: Client, work: Callable[[Any], str] = run_job
) -> Generator[tuple[J, str]]:
    """Dask itself gives the job of a worker that dies to another."""
    submitted = ((client.submit(work, job, pure=False), job) for job in jobs)
    running = dict(islice(submitted, _IN_FLIGHT))
    finished = as_completed(running, loop=client.loop)
    for future in finished:
        try:
            reason = future.result()
        except KilledWorker:
            reason = CRASHED
        except Exception as error:  # not the input's fault: `work` raises nothing
            raise InputError(f"the cluster stopped the run: {error!r}") from None
        yield running.pop(future), reason
        for following, job in islice(submitted, 1):
            running[following] = job
            finished.add(following)
