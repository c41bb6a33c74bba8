"""From the command to the sample's reconstruction, first and later, against bare napari.

Needs a display. Each launch is a process of its own.
"""

import compileall
import os
import subprocess
import sys
import time
from statistics import median

from benchmarks.common import ROOT, SCRATCH, report

BARE = """import napari, time
from qtpy.QtCore import QTimer
viewer = napari.Viewer()
QTimer.singleShot(0, lambda: (print(time.time()), viewer.close()))
napari.run()"""


def ours(is_first):
    """`vesselunc`, with a watcher that prints the time once the reconstruction is painted."""
    from napari_vesselunc import cli
    from napari_vesselunc.gui import launch

    def watched(*arguments, open_window=launch.open_window):
        widget = open_window(*arguments)
        from qtpy.QtCore import QTimer

        from benchmarks.heartbeat import Heartbeat
        from benchmarks.window import edited, idle, until
        from tests.driver import Driver

        app, heart, painted = Driver(widget), Heartbeat(), []

        def drawn():
            return app.shown and "Reconstruction" not in widget.layers.pending

        if is_first:
            widget.window().setUpdatesEnabled(False)  # the limit on stalls leaves the paint out
            until(lambda: None, drawn)
            print(time.time(), heart.longest())
            clicks = []
            for edge in app.long_vessels()[:5]:
                idle(1000)
                clicks.append(edited(app, lambda edge=edge: app.click(app.middle(edge))))
            until(lambda: None, lambda: app.shown.marginals)
            print(heart.longest(), max(clicks))
        else:
            app.canvas.frameSwapped.connect(lambda: drawn() and painted.append(time.time()))
            until(lambda: None, lambda: painted)
            print(painted[0])
        QTimer.singleShot(0, app.viewer.close)

    launch.open_window = watched
    cli.main([])


def run(*arguments, **environment):
    start = time.time()
    output = subprocess.check_output([sys.executable, *arguments], env=os.environ | environment)
    shown, *rest = map(float, output.split())
    return shown - start, *rest


def main():
    compileall.compile_dir(ROOT / "napari_vesselunc", quiet=1)  # as installing does
    me = "-m", "benchmarks.launch"
    first = run(*me, "first", NUMBA_CACHE_DIR=str(SCRATCH / "kernels"))
    report("first launch: seconds to the sample's reconstruction", first[0], "≤ 10")
    report("  longest stall until then, ms", first[1], "≤ 100")
    report("  longest stall from then to the first samples, ms", first[2], "≤ 100")
    report("  slowest of five clicks meanwhile, ms", first[3])
    pairs = [(run("-c", BARE)[0], run(*me, "later")[0]) for _ in range(3)]
    bare, later = map(median, zip(*pairs, strict=True))
    report("later launches: seconds for bare napari, and for ours", f"{bare:.2f}, {later:.2f}")
    report("  the difference", later - bare, "≤ 3")


if __name__ == "__main__":
    ours(sys.argv[1] == "first") if sys.argv[1:] else main()
