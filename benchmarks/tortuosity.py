"""Tortuosity against RET-TORT's clinical order.

The crops show one vessel each, and no disc. So this measures a spline through the set's own
centreline points, and bypasses the tracing.
"""

import sys
from pathlib import Path

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.io import loadmat
from scipy.stats import spearmanr

from benchmarks.common import report
from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.polylines import Polylines
from napari_vesselunc.measure import Measurer

FIELD = 1200  # pixels, which sets the scale


def tortuosities(vessel):
    points = np.column_stack([vessel["y"], vessel["x"]]).astype(float)
    points = points[np.r_[True, np.diff(points, axis=0).any(axis=1)]]
    along = np.r_[0, np.cumsum(np.hypot(*np.diff(points, axis=0).T))]
    path = CubicSpline(along, points)(np.arange(0, along[-1]))
    line = Candidates(
        (FIELD, FIELD), path[[0, -1]], np.array([[0, 1]]), Polylines.of([path]), np.ones(1)
    )
    found = Measurer(line).measure(np.ones(1, np.int8))
    return {
        m.key.name: m.value
        for m in found
        if m.key.name.startswith("tortuosity") and m.value is not None
    }


def main(data):
    marks = loadmat(data / "RET-TORT/data/ManualData.mat", simplify_cells=True)
    for kind, key, target in ("arteries", "seg_art", 0.95), ("veins", "seg_vei", 0.86):
        found, order = (
            [tortuosities(vessel) for vessel in marks[key]],
            [v["ord"] for v in marks[key]],
        )
        for name in found[0]:
            report(
                f"{name}, {kind}: Spearman",
                spearmanr([f[name] for f in found], order)[0],
                f"≥ {target}",
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
