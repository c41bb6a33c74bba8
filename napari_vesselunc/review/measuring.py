"""A review's measurements, the same for the window, the files and the API."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.edits import Site
from napari_vesselunc.measure import Measurement, Measurer
from napari_vesselunc.measure.worksheet import Vessel
from napari_vesselunc.review.snapshot import Snapshot

_LONGEST_SIDE = 2 * 10**6  # that the coordinates of a candidate graph can span


def measure(snapshot: Snapshot) -> list[Measurement]:
    """Measure the reconstruction, with intervals if there are samples."""
    measurer, marginals = measurer_of(snapshot), snapshot.marginals
    if snapshot.draft.status == "ungradable":
        return [Measurement(key, None, reason="the image is ungradable") for key in measurer.keys]
    return measurer.measure(
        snapshot.reconstruction.states, marginals.samples if marginals else None
    )


def worksheet_of(snapshot: Snapshot) -> list[Vessel]:
    """List the vessels behind CRAE and CRVE; none if the image is marked ungradable."""
    if snapshot.draft.status == "ungradable":
        return []
    return measurer_of(snapshot).worksheet(snapshot.reconstruction.states)


def measurer_of(snapshot: Snapshot) -> Measurer:
    return _measurer(
        snapshot.candidates, snapshot.document.micrometres, tuple(snapshot.draft.sites.values())
    )


@lru_cache(1)
def _measurer(
    candidates: Candidates, micrometres: float | None, sites: tuple[Site, ...]
) -> Measurer:
    return Measurer(framed(candidates), micrometres, {site.edge: site for site in sites})


def framed(candidates: Candidates) -> Candidates:
    """The shape sets the size of grids, and a file may claim one that its paths do not fit."""
    points = candidates.paths.points
    spans = np.ptp(points, axis=0) if len(points) else (0, 0)
    rows, columns = (
        min(side if span <= 2 * side else int(span), _LONGEST_SIDE)
        for side, span in zip(candidates.shape, map(float, spans), strict=True)
    )
    return replace(candidates, shape=(rows, columns))
