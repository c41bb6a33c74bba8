"""After installing, a spare core compiles the sampler and the measurements into numba's cache.

The window then only has to load them, by the time that the first photograph is traced.
"""

import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from napari_vesselunc.graph.candidates import SEGMENT_END, SEGMENT_OR_LINK, Anatomy, Candidates
from napari_vesselunc.graph.model import paper_model
from napari_vesselunc.graph.polylines import Polylines
from napari_vesselunc.graph.retina import retina_terms
from napari_vesselunc.inference.gibbs import rough_samples
from napari_vesselunc.inference.moves import dense_tables
from napari_vesselunc.measure import Measurer
from napari_vesselunc.settings import core_count


@cache
def compile_ahead() -> subprocess.Popen | None:
    sampler_part: Any = dense_tables
    if core_count() < 2 or any(Path(sampler_part.stats.cache_path).glob("*.dense_tables-*")):
        return None
    quiet = subprocess.DEVNULL
    return subprocess.Popen([sys.executable, "-P", "-m", __name__], stdout=quiet, stderr=quiet)


def warm_up() -> None:
    positions, ends = np.array([[10.0, 10], [10, 90]]), np.array([[0, 1]])
    edges, nodes = np.ones(1, SEGMENT_OR_LINK), np.ones(2, SEGMENT_END)
    edges["is_link"] = False
    anatomy = Anatomy(edges, nodes, (10.0, 10.0, 10.0), None, 1.0)
    vessel = Candidates(
        (99, 99), positions, ends, Polylines.of([positions]), np.full(1, 0.9), anatomy
    )
    states = np.zeros(1, np.int8)
    samples = rough_samples(retina_terms(vessel).rules, states, 4)
    Measurer(vessel).values(samples)
    rough_samples(paper_model(ends, 2, vessel.probability), states, 4)


if __name__ == "__main__":
    warm_up()
