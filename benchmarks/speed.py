"""Wall time and peak memory of the CLI, and warm times of the API, on small and large inputs.

python -m benchmarks.speed DATA CASES [--only first|warm|api|tenfold]
"""

import argparse
import compileall
import json
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

import cv2
import numpy as np

from benchmarks.common import ROOT, SCRATCH, VESSELUNC, large_photograph, report, timed
from napari_vesselunc import measurements, reconstruct, write_results

# A small parent, since a child's peak memory starts at its parent's.
PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""
DRIVE, HRF = "DRIVE/test/images/{:02}_test.tif", "HRF/images/10_g.jpg"


def run(path, **environment):
    """Seconds and peak megabytes of `vesselunc run` into a new folder."""
    line = [sys.executable, "-c", PEAK, *VESSELUNC, "run", path, "-o", mkdtemp(dir=SCRATCH)]
    peak, seconds = timed(lambda: subprocess.check_output(line, env=os.environ | environment))
    return np.array([seconds, int(peak) / 1024])


def tenfold(path, joins):
    """Ten copies side by side, each joined to the next by some edges."""
    graph = json.loads(path.read_text())
    count, width, nodes, edges = len(graph["nodes"]), graph["graph"]["shape"][1], [], []
    for k in range(10):
        nodes += [
            n | {"id": n["id"] + k * count, "col": n["col"] + k * width} for n in graph["nodes"]
        ]
        for edge in graph["edges"]:
            moved = {end: edge[end] + k * count for end in ("source", "target")}
            edges.append(
                edge | moved | {"path": [[row, col + k * width] for row, col in edge["path"]]}
            )
        edges += [
            {"source": (k - 1) * count + node, "target": k * count + node, "probability": 0.9}
            for node in range(0, 100 * joins * (k > 0), 100)
        ]
    header = {"shape": [graph["graph"]["shape"][0], 10 * width]}
    (large := SCRATCH / f"tenfold-{joins}.json").write_text(
        json.dumps({"graph": header, "nodes": nodes, "edges": edges})
    )
    return large


def first(data, _):
    seconds, peak = run(data / HRF, NUMBA_CACHE_DIR=str(SCRATCH / "kernels"))
    report("first run after installing, HRF: seconds", seconds, "≤ 15")
    report("  its peak, MB", round(peak), "≤ 1024")


def warm(data, _):
    run(ROOT / "sample_data/retina.jpg")
    inputs = {"DRIVE, median of five": [data / DRIVE.format(k) for k in range(1, 6)]}
    inputs |= {"HRF": [data / HRF], "24 megapixels": [large_photograph(data)]}
    for name, paths in inputs.items():
        seconds, peak = np.median([run(path) for path in paths], axis=0)
        report(f"warm run, {name}: seconds, MB", f"{seconds:.2f}, {peak:.0f}", "≤ 2.5, ≤ 1024")


def api(data, _):
    cv2.setNumThreads(1)
    write_results(reconstruct(ROOT / "sample_data/retina.jpg", samples=8), SCRATCH / "api")
    inputs = {
        "DRIVE, median of five": [data / DRIVE.format(k) for k in range(1, 6)],
        "LES-AV, median of five": sorted(data.glob("LES-AV/images/*"))[:5],
        "HRF": [data / HRF],
    }
    cpu = partial(timed, clock=time.process_time)
    for name, paths in inputs.items():
        rows = []
        for path in paths:
            trees = cpu(partial(reconstruct, path, sampler="none", workers=1))[1]
            review, whole = cpu(partial(reconstruct, path, workers=1))
            later = partial(measurements, review), partial(write_results, review, SCRATCH / "api")
            rows.append([trees, whole, *(cpu(step)[1] for step in later)])
        report(
            f"{name}: CPU s for trees, with marginals; measuring; writing",
            ", ".join(f"{seconds:.2f}" for seconds in np.median(rows, axis=0)),
            "≤ 0.8, ≤ 1.5, ≤ 0.3",
        )


def ten_times(_, cases):
    """Time in the API, where starting Python does not flatter; memory of the whole command."""
    reconstruct(one := cases / "full-0.json", samples=8)
    cpu, peak = partial(timed, clock=time.process_time), run(one)[1]
    seconds = np.median([cpu(partial(reconstruct, one, seed=k))[1] for k in range(3)])
    for joins in 1, 5:
        review, longer = cpu(partial(reconstruct, large := tenfold(one, joins)))
        gap, higher = review.reconstruction.gap, run(large)[1]
        report(
            f"ten copies, {joins} joins, gap {gap:.0e}: times the CPU time, and the memory",
            f"{longer / seconds:.1f}×, {higher / peak:.1f}×",
            "≤ 12×, ≤ 12×",
        )


if __name__ == "__main__":
    parts = {"first": first, "warm": warm, "api": api, "tenfold": ten_times}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    args = parser.parse_args()
    compileall.compile_dir(ROOT / "napari_vesselunc", quiet=1)  # as installing does
    for part in args.only:
        parts[part](args.data, args.cases)
