"""All that a window shows of a review at one moment. Immutable, so any thread may read it."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.edits import Draft, Edit
from napari_vesselunc.graph.model import Model
from napari_vesselunc.graph.results import Marginals, Reconstruction
from napari_vesselunc.measure import Measurement
from napari_vesselunc.review.questions import Queue
from napari_vesselunc.review.review import Review
from napari_vesselunc.review.stakes import readings


@dataclass(frozen=True, eq=False)
class View:
    review: Review
    log: tuple[Edit, ...]
    draft: Draft
    model: Model
    reconstruction: Reconstruction
    changed: NDArray[np.int64]  # edges that the last edit changed
    sampling: bool
    marginals: dict[str, Marginals] = field(default_factory=dict)  # by sampler
    queue: Queue | None = None
    measurements: list[Measurement] = field(default_factory=list)

    @classmethod
    def of(cls, review: Review, before: "View | None") -> "View":
        best, changed = review.reconstruction, np.empty(0, np.int64)
        if before and before.review is review:
            changed = before.changes_in(best)
        sampling = review.settings.sampler != "none"
        return cls(review, review.log, review.draft, review.model, best, changed, sampling)

    @property
    def main(self) -> Marginals | None:
        return self.marginals.get(self.review.settings.sampler)

    def changes_in(self, other: Reconstruction) -> NDArray[np.int64]:
        """The edges that look different there. It may have more or fewer candidates."""
        new, kinds = other.states, self.model.kinds
        old = np.append(self.reconstruction.states, np.zeros_like(new))[: len(new)]
        return np.flatnonzero(readings(old, kinds) != readings(new, kinds))
