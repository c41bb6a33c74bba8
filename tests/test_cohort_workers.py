"""Processes and clusters: the same results, whoever dies."""

import multiprocessing
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
from cohorts import column, graphs, result, table, vesselunc
from distributed import Client
from filelock import FileLock

pytestmark = pytest.mark.usefixtures("in_a_scratch_folder")


def until(condition):
    for _ in range(3000):
        if found := condition():
            return found
        time.sleep(0.1)
    raise TimeoutError


def held(folder):
    """Keeps the job that writes to this folder waiting."""
    Path(folder).mkdir(parents=True)
    return FileLock(Path(folder, ".vesselunc-run.lock").absolute())


def test_processes_give_what_one_input_alone_gives_and_a_failure_is_one_line(capfd):
    graphs("in/a.json", "in/b.json", "in/c.json")
    for name in "abc":
        assert vesselunc(f"in/{name}.json", output="alone") == 0
    shutil.copytree("alone/c", "out/c")
    Path("in/c.json").write_text('{"nodes": [')
    assert vesselunc("in", "--workers", "2") == 1
    (line,) = capfd.readouterr().err.splitlines()
    assert "c.json" in line and "not valid JSON" in line
    assert not Path("out/c/graph.json").exists()
    assert line.endswith(column("reason")["in/c.json"])
    for name in "ab":
        assert result(name) == result(name, "alone")
        assert table()[f"in/{name}.json"] == table("alone")[f"in/{name}.json"]


def test_a_crashed_worker_fails_only_its_input(capfd):
    graphs("a.json", "b.json")
    with ThreadPoolExecutor() as pool, held("out/a"):
        status = pool.submit(vesselunc, "a.json", "b.json", "--workers", "1")
        until(multiprocessing.active_children)[0].kill()
        assert status.result() == 1
    assert column("status") == {"a.json": "failed", "b.json": "ok"}
    (line,) = capfd.readouterr().err.splitlines()
    assert "a.json" in line and "ended suddenly" in line


def test_dask_finishes_the_job_of_a_killed_worker(computed):
    graphs("in/a.json", "in/b.json", "in/c.json")
    with ExitStack() as stack:

        def dask(*words):
            local = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
            command = [sys.executable, "-m", "dask", *words, *local, "--scheduler-file", "at.json"]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        pool = stack.enter_context(ThreadPoolExecutor())
        dask("scheduler", "--port", "0")
        workers = {n: dask("worker", "--no-nanny", "--nthreads", "1", "--name", n) for n in "xy"}
        client = stack.enter_context(Client(scheduler_file="at.json", set_as_default=False))
        client.wait_for_workers(2, timeout=300)
        with held("out/a"):
            status = pool.submit(vesselunc, "in", "--scheduler", client.scheduler.address)
            stuck = until(lambda: [w for w, s in client.call_stack().items() if "lock" in str(s)])
            workers[client.scheduler_info()["workers"][stuck[0]]["name"]].kill()
        assert status.result() == 0
    assert not computed
    assert vesselunc("in", output="serial") == 0
    assert table() == table("serial")
    assert all(result(name) == result(name, "serial") for name in "abc")
