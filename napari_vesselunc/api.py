"""The Python API. docs/api.md describes it."""

import time
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.io.inputs import open_input
from napari_vesselunc.measure import Measurement
from napari_vesselunc.review.measuring import measured
from napari_vesselunc.review.review import Review
from napari_vesselunc.settings import Settings


def reconstruct(source: str | PathLike | NDArray, **settings: Any) -> Review:
    """Solve and sample a photograph, an image array, a saved review or a candidate graph."""
    paths: dict[str, Any] = {
        key: Path(settings[key]) for key in ("costs", "vessels", "weights") if settings.get(key)
    }
    start = time.perf_counter()
    review = open_input(
        source if isinstance(source, np.ndarray) else Path(source), Settings(**settings | paths)
    )
    review.seconds["map"] = time.perf_counter() - start - review.seconds["candidates"]
    return settle(review)


def measurements(review: Review) -> list[Measurement]:
    """With intervals, if the review has been sampled since its last edit."""
    return measured(review)[1]


def settle(review: Review) -> Review:
    """Prove the reconstruction and sample the marginals, as is needed again after edits."""
    start = time.perf_counter()
    review.step.solution = review.prover()()
    proven = time.perf_counter()
    for marginals in () if review.marginals else review.sampler():
        review.marginals = marginals
    review.seconds["map"] += proven - start
    review.seconds["sampling"] = time.perf_counter() - proven
    return review
