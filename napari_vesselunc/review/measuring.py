"""A review's measurements, the same for the window, the files and the API."""

from dataclasses import replace

import numpy as np

from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.edits import Edit
from napari_vesselunc.graph.model import States
from napari_vesselunc.graph.results import Marginals
from napari_vesselunc.measure import Measurement, Measurer
from napari_vesselunc.review.review import Review, status_of

_LONGEST_SIDE = 2 * 10**6  # that the coordinates of a candidate graph can span


def measured(review: Review) -> tuple[Measurer, list[Measurement]]:
    measurer = measurer_of(review.candidates, review.micrometres)
    return measurer, measure(measurer, review.log, review.reconstruction.states, review.marginals)


def measurer_of(candidates: Candidates, micrometres: float | None) -> Measurer:
    return Measurer(framed(candidates), micrometres)


def measure(
    measurer: Measurer, log: tuple[Edit, ...], states: States, marginals: Marginals | None
) -> list[Measurement]:
    if status_of(log) == "ungradable":
        return [Measurement(key, None, reason="the image is ungradable") for key in measurer.keys]
    return measurer.measure(states, marginals.samples if marginals else None)


def framed(candidates: Candidates) -> Candidates:
    """The shape sets the size of grids, and a file may claim one that its paths do not fit."""
    points = candidates.paths.points
    spans = np.ptp(points, axis=0) if len(points) else (0, 0)
    rows, columns = (
        min(side if span <= 2 * side else int(span), _LONGEST_SIDE)
        for side, span in zip(candidates.shape, map(float, spans), strict=True)
    )
    return replace(candidates, shape=(rows, columns))
