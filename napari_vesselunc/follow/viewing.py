"""A series as the window shows it: every picture laid on the photograph that is open."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.follow.alignment import ITSELF, Alignment, align
from napari_vesselunc.follow.changes import Change
from napari_vesselunc.follow.pictures import change_map, shrunk
from napari_vesselunc.follow.pooling import Sitting, sittings
from napari_vesselunc.follow.series import Visit, compare, lend
from napari_vesselunc.follow.warp import Warp
from napari_vesselunc.review.snapshot import Snapshot

_SIDE, _STEP = 1600, 8  # of the pictures, and of the lattice that they are warped by
_DARK = 15  # the surround is darker


@dataclass(frozen=True, eq=False)
class Viewed:
    """Lists are by photograph, as they were given."""

    visits: list[Visit]
    first: int  # the earliest that shows the open photograph's eye; all are compared with it
    here: int  # the open photograph
    pictures: list[NDArray | None]  # RGB; None where it cannot be laid on the open one
    zoom: float  # their pixels to one of the open photograph
    maps: dict[int, NDArray] = field(default_factory=dict)  # those drawn so far

    @property
    def matching(self) -> list[int]:
        return [k for k, visit in enumerate(self.visits) if visit.same_eye]

    @property
    def series(self) -> list[Visit]:
        """The visits, with the first in front."""
        return sorted(self.visits, key=lambda visit: visit is not self.visits[self.first])

    @cached_property
    def sittings(self) -> list[Sitting]:
        return sittings(self.series)

    def changes(self, visit: int) -> list[Change]:
        """Give the pooled changes of a visit's sitting, or its own if that is the first one."""
        pooled = (s.changes for s in self.sittings[1:] if self.visits[visit] in s.visits)
        return next(pooled, self.visits[visit].changes)

    def heading(self, visit: int) -> str:
        later, first = self.visits[visit].sitting, self.visits[self.first].sitting.lower()
        return f"Within {first}" if later.lower() == first else f"{later} against {first}"

    def placed(self, points: NDArray) -> NDArray[np.float64]:
        """Map (n, 2) points of the first photograph to the open one."""
        warp = self.visits[self.here].alignment.warp
        assert warp
        return warp.back(points)

    def change_map(self, visit: int) -> NDArray:
        """Draw it on the open photograph, which must have been found."""
        if visit not in self.maps:
            backdrop = self.pictures[self.here]
            assert backdrop is not None
            self.maps[visit] = change_map(
                backdrop, self.visits[visit], lambda p: (self.placed(p) + 0.5) * self.zoom - 0.5
            )
        return self.maps[visit]


def viewed(snapshots: Sequence[Snapshot], names: Sequence[str], here: int) -> Viewed:
    """Follow the eye of the open photograph through `snapshots`, whose sittings have `names`."""
    ours, side = snapshots[here], min(max(snapshots[here].candidates.shape), _SIDE)
    from_ours = [ITSELF if other is ours else align(other, ours) for other in snapshots]
    first = next(k for k, alignment in enumerate(from_ours) if alignment.warp)

    def to_first(k: int) -> Alignment:
        if not from_ours[k].warp:
            return from_ours[k]
        if k in (first, here):
            return ITSELF if k == first else from_ours[first]
        return align(snapshots[first], snapshots[k])

    order = sorted(range(len(snapshots)), key=lambda k: k != first)
    alignments = [to_first(k) for k in order]
    visits = compare(
        [snapshots[k].document.subject.name for k in order],
        [names[k] for k in order],
        lend([snapshots[k] for k in order], alignments),
        alignments,
    )
    pictures = [
        _laid_on(ours, other, alignment.warp, side)
        for other, alignment in zip(snapshots, from_ours, strict=True)
    ]
    if (model := pictures[here]) is not None:
        pictures = [p if p is None or p is model else _lit_like(p, model) for p in pictures]
    in_place = [visits[order.index(k)] for k in range(len(order))]
    return Viewed(in_place, first, here, pictures, side / max(ours.candidates.shape))


def _laid_on(ours: Snapshot, theirs: Snapshot, warp: Warp | None, side: int) -> NDArray | None:
    """`warp` leads from our pixels to theirs."""
    if theirs.pixels is None or not warp:
        return None
    if theirs is ours:
        return shrunk(theirs.pixels, side)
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


def _lit_like(picture: NDArray, model: NDArray) -> NDArray[np.uint8]:
    """Give a picture the broad light and colour of another, so that only the retina flickers."""
    both = (np.minimum(picture.max(axis=2), model.max(axis=2)) > _DARK).view(np.uint8)

    def light(pixels: NDArray) -> NDArray:
        small = cv2.resize(pixels * both[..., None], (96, 96), interpolation=cv2.INTER_AREA)
        return cv2.GaussianBlur(small.astype(np.float32), (0, 0), 8) + 0.02

    gain = cv2.resize(light(model) / light(picture), picture.shape[1::-1])
    return cv2.convertScaleAbs(picture * gain).astype(np.uint8)
