"""A series as the window shows it: every picture laid on the photograph that is open."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.follow.alignment import ITSELF, align
from napari_vesselunc.follow.pictures import change_map, shrunk
from napari_vesselunc.follow.pooling import Sitting, sittings
from napari_vesselunc.follow.series import Visit, compare, lend
from napari_vesselunc.review.snapshot import Snapshot

_SIDE, _STEP = 1600, 8  # of the pictures, and of the lattice that they are warped by


@dataclass(frozen=True, eq=False)
class Viewed:
    visits: list[Visit]
    sittings: list[Sitting]
    here: int  # the open photograph's place among them
    pictures: list[NDArray | None]  # by visit, RGB; None where it cannot be laid on the open one
    zoom: float  # their pixels to one of the open photograph

    def placed(self, points: NDArray) -> NDArray[np.float64]:
        """Map (n, 2) points of the first photograph to the open one, which must show its eye."""
        warp = self.visits[self.here].alignment.warp
        assert warp
        return warp.back(points)

    def change_map(self, visit: int) -> NDArray | None:
        backdrop = self.pictures[self.here]
        if backdrop is None or not self.visits[self.here].same_eye:
            return backdrop
        return change_map(
            backdrop,
            self.visits[visit],
            lambda points: (self.placed(points) + 0.5) * self.zoom - 0.5,
        )


def viewed(snapshots: Sequence[Snapshot], names: Sequence[str], here: int) -> Viewed:
    """Follow an eye through `snapshots`, whose sittings have these `names`."""
    alignments = [ITSELF, *(align(snapshots[0], later) for later in snapshots[1:])]
    inputs = [snapshot.document.subject.name for snapshot in snapshots]
    visits = compare(inputs, names, lend(snapshots, alignments), alignments)
    side = min(max(snapshots[here].candidates.shape), _SIDE)
    pictures = [_laid_on(snapshots[here], snapshot, side) for snapshot in snapshots]
    zoom = side / max(snapshots[here].candidates.shape)
    return Viewed(visits, sittings(visits), here, pictures, zoom)


def _laid_on(ours: Snapshot, theirs: Snapshot, side: int) -> NDArray | None:
    if theirs.pixels is None:
        return None
    if theirs is ours:
        return shrunk(theirs.pixels, side)
    if not (warp := align(theirs, ours).warp):
        return None
    zoom = side / max(ours.candidates.shape)
    their_zoom = min(zoom / warp.zoom, 1)
    picture = shrunk(theirs.pixels, round(their_zoom * max(theirs.pixels.shape)))
    their_zoom = max(picture.shape) / max(theirs.pixels.shape)
    rows, columns = np.round(np.multiply(ours.candidates.shape, zoom)).astype(int)
    lattice = np.moveaxis(np.indices((rows // _STEP + 1, columns // _STEP + 1)), 0, 2)
    points = warp((lattice.reshape(-1, 2) + 0.5) * _STEP / zoom - 0.5)
    coarse = ((points + 0.5) * their_zoom - 0.5)[:, ::-1].reshape(lattice.shape).astype(np.float32)
    places = cv2.resize(coarse, None, fx=_STEP, fy=_STEP)[:rows, :columns]
    return cv2.remap(picture, places[..., 0], places[..., 1], cv2.INTER_CUBIC)
