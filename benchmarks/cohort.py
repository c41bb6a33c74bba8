"""A cohort at default settings: its pace, its memory over time, and equal results on one core.

python -m benchmarks.cohort DATA
"""

import argparse
import compileall
import json
import shutil
import subprocess
import time
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import psutil

from benchmarks.common import ROOT, SCRATCH, VESSELUNC, report


def cohort(photographs: list[Path], count: int, folder: Path) -> Path:
    folder.mkdir(exist_ok=True)
    for number, path in enumerate(islice(cycle(photographs), count)):
        shutil.copyfile(path, folder / f"{number:04}{path.suffix}")
    return folder


def run(inputs: Path, output: Path, workers: int, options: list[str]) -> tuple[float, list[float]]:
    """Seconds, and over time the megabytes that all its processes hold together."""
    words = ["run", str(inputs), "-o", str(output), "--workers", str(workers), *options]
    start, memory = time.perf_counter(), []
    process = psutil.Popen([*VESSELUNC, *words])
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            memory.append(sum(member.memory_info().rss for member in family) / 2**20)
        time.sleep(0.2)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, words)
    return time.perf_counter() - start, memory


def contents(output: Path) -> dict[Path, object]:
    """Every image's results but its timings, which GraphML repeats."""
    found: dict[Path, object] = {}
    for path in output.glob("*/[!.]*.*"):
        if path.name == "graph.json":
            graph = json.loads(path.read_bytes())
            del graph["graph"]["seconds"]
            found[path.relative_to(output)] = graph
        elif path.suffix != ".graphml":
            found[path.relative_to(output)] = path.read_bytes()
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to the runs.")
    parser.add_argument("data", type=Path, help="holds DRIVE")
    parser.add_argument("--count", type=int, default=80, help="of photographs; DRIVE has 40")
    args, options = parser.parse_known_args()
    compileall.compile_dir(ROOT / "napari_vesselunc", quiet=1)  # as installing does
    photographs = sorted(args.data.glob("DRIVE/*/images/*.tif"))
    run(cohort(photographs, 3, inputs := SCRATCH / "in"), SCRATCH / "serial", 1, options)
    seconds, memory = run(cohort(photographs, args.count, inputs), SCRATCH / "all", 2, options)
    report(f"photographs an hour, from {args.count}", round(3600 * args.count / seconds), "≥ 3,000")
    peaks = (f"{quarter.max():.0f}" for quarter in np.array_split(memory, 4))
    report("peak MB in each quarter of the run", ", ".join(peaks), "flat")
    serial, parallel = contents(SCRATCH / "serial"), contents(SCRATCH / "all")
    report("the same results on one core", all(parallel[path] == serial[path] for path in serial))
    report("seconds with nothing left to do", run(inputs, SCRATCH / "all", 2, options)[0])


if __name__ == "__main__":
    main()
