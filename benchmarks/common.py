"""What the benchmarks share. Importing this keeps them away from the user's saved reviews."""

import atexit
import os
import shutil
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

SCRATCH = Path(tempfile.mkdtemp())
atexit.register(shutil.rmtree, SCRATCH, ignore_errors=True)
os.environ["VESSELUNC_HOME"] = str(SCRATCH / "home")
os.environ["OPENBLAS_NUM_THREADS"] = "1"
ROOT = Path(__file__).parents[1]
PICTURES = ROOT / "docs" / "images"
VESSELUNC = [
    sys.executable,
    "-c",
    "from napari_vesselunc.cli import main; raise SystemExit(main())",
]


def report(what, measured, target=""):
    text = f"{measured:.4g}" if isinstance(measured, float) else str(measured)
    print(f"{what:<70}{text:<24}{target}", flush=True)


def timed(work, clock=time.perf_counter):
    start = clock()
    result = work()
    return result, clock() - start


def on_all_cores(work, items):
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        return list(pool.map(work, items))


def large_photograph(data):
    """24 megapixels."""
    from PIL import Image

    path = SCRATCH / "large.jpg"
    Image.open(data / "HRF/images/05_h.jpg").resize((6000, 4000)).save(path, quality=95)
    return path


def figure(columns, size):
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    plt.rcParams.update({"axes.spines.top": False, "axes.spines.right": False, "savefig.dpi": 110})
    PICTURES.mkdir(exist_ok=True)
    return plt.subplots(1, columns, figsize=size, layout="constrained")


def report_agreement(name, pairs):
    """Of marginals from two seeds, over several graphs: the worst graph counts."""
    for view, label in ("present", "marginals"), ("forward", "directions"):
        gaps = [abs(getattr(a, view) - getattr(b, view)) for a, b in pairs]
        text = f"{max(g.mean() for g in gaps):.4f}, {max(g.max() for g in gaps):.3f}"
        report(f"{name}: two seeds' {label} differ by (mean, most)", text, "≤ 0.005, ≤ 0.06")
