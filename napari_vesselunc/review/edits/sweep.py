"""A walk along the trees from the disc outward, as no question finds a confident mistake."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.edits import Edit
from napari_vesselunc.review.edits.gestures import lock
from napari_vesselunc.review.snapshot import Snapshot

_SIDE = 290.0  # frame pixels
_LEAP = 4.0  # what a pixel without a vessel counts on the way from the disc


class Stop(NamedTuple):
    name: str  # stays the same while the disc does
    box: NDArray  # two corners


def stops(snapshot: Snapshot) -> list[Stop]:
    """List the disc, and then views that follow each trunk to its tips. They hold every edge."""
    anatomy = snapshot.candidates.anatomy
    return _stops(snapshot.document.unedited, anatomy and anatomy.disc)


def is_inspected(snapshot: Snapshot, stop: Stop) -> bool:
    draft, points = snapshot.draft, snapshot.document.unedited.positions
    if stop.name in draft.settled or not draft.inspected:
        return stop.name in draft.settled
    # Format version 1 went to and fro through 4 × 4 cells.
    place = (stop.box.mean(axis=0) - points.min(axis=0)) / (np.ptp(points, axis=0) + 1)
    row, column = np.clip(4 * place, 0, 3).astype(int)
    return 4 * row + (3 - column if row % 2 else column) in draft.inspected


def inspect(stop: Stop) -> Edit:
    return Edit("inspect a region", settles=(stop.name,))


def confirm(snapshot: Snapshot, stop: Stop) -> Edit:
    """Lock each edge whose middle is in view, or nearer to this view than to any."""
    boxes = np.array([other.box for other in [stop, *stops(snapshot)]])
    middles = snapshot.candidates.paths.boxes.mean(axis=1)[:, None]
    beyond = np.maximum(boxes[:, 0] - middles, middles - boxes[:, 1]).max(axis=2).clip(0)
    edges = np.flatnonzero(beyond[:, 0] == beyond.min(axis=1))
    return replace(lock(snapshot, edges, "confirm a region"), settles=(stop.name,))


@lru_cache(2)
def _stops(candidates: Candidates, disc: tuple[float, float, float] | None) -> list[Stop]:
    half, middles = _SIDE * candidates.scale / 2, candidates.paths.boxes.mean(axis=1)
    centre = np.array(disc[:2]) if disc else np.divide(candidates.shape, 2)
    found = [Stop(f"view at {centre.round()}", centre + np.outer([-1, 1], [half, half]))]
    distance = _from_disc(candidates, centre)[candidates.ends].min(axis=1, initial=np.inf)
    unseen, last = np.abs(middles - centre).max(axis=1, initial=0) > half, centre
    while unseen.any():
        # Go on outward from the last view; once its vessels have ended, go back towards the disc.
        adjoining = unseen & (np.abs(middles - last).max(axis=1) < 1.25 * half)
        first = np.where(adjoining if adjoining.any() else unseen, distance, np.inf).argmin()
        last = _fullest_view(middles, unseen * candidates.paths.lengths, first, half)
        unseen &= np.abs(middles - last).max(axis=1) > half
        found.append(Stop(f"view at {last.round()}", last + np.outer([-1, 1], [half, half])))
    return found


def _from_disc(candidates: Candidates, centre: NDArray) -> NDArray:
    """By node, the way along the candidates. A node can also be reached straight, at a price."""
    count, (sources, targets) = len(candidates.positions), candidates.ends.T
    straight = _LEAP * np.linalg.norm(candidates.positions - centre, axis=1)
    lengths = np.r_[candidates.paths.lengths, straight] + 1e-6
    pairs = np.r_[sources, np.full(count, count)], np.r_[targets, np.arange(count)]
    return dijkstra(csr_array((lengths, pairs), shape=(count + 1,) * 2), False, count)


def _fullest_view(points: NDArray, weights: NDArray, first: np.intp, half: float) -> NDArray:
    """Give the centre of the view that holds point `first` and the greatest weight."""
    steps = np.linspace(-0.9, 0.9, 7) * half
    centres = points[first] + np.stack(np.meshgrid(steps, steps), axis=2).reshape(-1, 1, 2)
    near = np.flatnonzero((np.abs(points - points[first]).max(axis=1) < 2 * half) & (weights > 0))
    held = np.abs(points[near] - centres).max(axis=2) <= half
    seen = points[np.append(near[held[(held @ weights[near]).argmax()]], first)]
    return (seen.min(axis=0) + seen.max(axis=0)) / 2
