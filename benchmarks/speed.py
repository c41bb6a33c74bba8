"""Wall time and peak memory of the CLI, and warm times of the API, on small and large inputs."""

import json
import os
import subprocess
import sys
from pathlib import Path

from benchmarks.common import ROOT, SCRATCH, large_photograph, report, timed
from napari_vesselunc import decide, measurements, reconstruct, save_review, write_results
from napari_vesselunc.opening import open_input
from napari_vesselunc.settings import Settings

COMMAND = Path(sys.executable).with_name("vesselunc")
# A small parent, since a child's peak memory starts at its parent's.
PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def command(*words, **environment):
    """Seconds, and peak megabytes."""
    line = [sys.executable, "-c", PEAK, COMMAND, *map(str, words)]
    peak, seconds = timed(lambda: subprocess.check_output(line, env=os.environ | environment))
    return seconds, int(peak) / 1024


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


def later_steps(review):
    """Seconds to measure, write the results, edit, save and reopen."""
    edge, saved = review.reconstruction.selected.argmax(), SCRATCH / "saved.vesselunc"
    steps = (
        lambda: measurements(review),
        lambda: write_results(review, SCRATCH / "api"),
        lambda: review.apply(decide("reject", [edge], present=False)),
        lambda: save_review(review, saved),
        lambda: open_input(saved, Settings()),
    )
    return ", ".join(f"{timed(step)[1]:.2f}" for step in steps)


def main(data, cases):
    hrf = data / "HRF/images/10_g.jpg"
    report(
        "vesselunc --help, seconds",
        timed(lambda: subprocess.check_output([COMMAND, "--help"]))[1],
        "≤ 0.3",
    )
    seconds, peak = command(
        "run", hrf, "-o", SCRATCH / "first", NUMBA_CACHE_DIR=str(SCRATCH / "kernels")
    )
    report(
        "first run after installing, HRF: seconds, MB", f"{seconds:.1f}, {peak:.0f}", "≤ 1024 MB"
    )
    inputs = {
        "sample": ROOT / "sample_data/retina.jpg",
        "DRIVE": data / "DRIVE/test/images/01_test.tif",
        "HRF": hrf,
        "24 megapixels": large_photograph(data),
    }
    inputs |= {
        "candidate graph": cases / "full-0.json",
        "ten copies, one join": tenfold(cases / "full-0.json", 1),
        "ten copies, five joins": tenfold(cases / "full-0.json", 5),
    }
    later_steps(reconstruct(inputs["sample"], samples=8))
    reconstruct(inputs["candidate graph"], samples=8)
    for name, path in inputs.items():
        seconds, peak = command("run", path, "-o", SCRATCH / "out")
        report(f"{name}: CLI seconds, MB", f"{seconds:.1f}, {peak:.0f}")
        review = reconstruct(path)
        stages = ", ".join(f"{seconds:.2f}" for seconds in review.snapshot.seconds.values())
        report(
            f"{name}: API seconds (candidates, MAP, sampling)",
            stages,
            f"gap {review.reconstruction.gap:.0e}",
        )
        report(f"{name}: measure, write, edit, save, reopen", later_steps(review))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
