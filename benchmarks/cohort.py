"""Cohorts: equal results on one core and two, the speed-up, and memory as the cohort grows.

python -m benchmarks.cohort DATA
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

import psutil

_COMMAND = "import sys; from napari_vesselunc.cli import main; sys.exit(main())"


def cohort(photographs: list[Path], count: int, folder: Path) -> Path:
    folder.mkdir(exist_ok=True)
    for number, path in enumerate(islice(cycle(photographs), count)):
        shutil.copyfile(path, folder / f"{number:04}{path.suffix}")
    return folder


def run(inputs: Path, output: Path, workers: int, options: list[str]) -> tuple[float, float]:
    """Seconds, and the peak of the megabytes that all its processes hold together."""
    words = ["run", str(inputs), "-o", str(output), "--workers", str(workers), *options]
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-c", _COMMAND, *words])
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.1)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, words)
    return time.perf_counter() - start, peak / 2**20


def contents(output: Path) -> dict[Path, object]:
    """Everything that a run wrote but its timings, which GraphML repeats."""
    found: dict[Path, object] = {}
    for path in output.rglob("[!.]*.*"):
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
    parser.add_argument("--counts", type=int, nargs=2, default=(40, 400), metavar=("FEW", "MANY"))
    args, options = parser.parse_known_args()
    photographs, (few, many) = sorted(args.data.glob("DRIVE/*/images/*.tif")), args.counts
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        run(cohort(photographs, 1, scratch / "one"), scratch / "warm", 1, options)  # compiles
        inputs = cohort(photographs, few, scratch / "in")
        serial, _ = run(inputs, scratch / "serial", 1, options)
        parallel, memory = run(inputs, scratch / "parallel", 2, options)
        print(f"Same results: {contents(scratch / 'serial') == contents(scratch / 'parallel')}")
        print(f"{few} images: {serial:.1f} s on one core, {parallel:.1f} s on two")
        print(f"Speed-up: {serial / parallel:.2f}×")
        print(f"Nothing left to do: {run(inputs, scratch / 'parallel', 2, options)[0]:.1f} s")
        _, grown = run(cohort(photographs, many, inputs), scratch / "many", 2, options)
        print(f"Peak memory: {memory:.0f} MB for {few} images, {grown:.0f} MB for {many}")


if __name__ == "__main__":
    main()
