"""What a window derives from a view's samples: the questions and the measurements."""

from collections.abc import Callable
from typing import Any

from napari_vesselunc.graph.model import States
from napari_vesselunc.graph.results import Marginals
from napari_vesselunc.inference.gibbs import rough_samples
from napari_vesselunc.inference.tally import given, marginals_of
from napari_vesselunc.measure import Key, Measurement, Measurer
from napari_vesselunc.review.measuring import measure, measurer_of
from napari_vesselunc.review.questions import MOST_SAMPLES, Queue, spread
from napari_vesselunc.review.view import View

_FEWEST, _HURRIED = 48, 128  # samples behind the question that follows an answer


class Digest:
    def __init__(self) -> None:
        self.measuring = self.asking = False  # whether anybody waits for those
        self.rank_by: Key | None = None
        self._cached: tuple[Any, Measurer] | None = None

    def early_marginals(self, before: View, view: View) -> Marginals | None:
        """To go on with after an edit, until the sampler's first round."""
        if not before.main or view.review.settings.sampler != "gibbs":
            return None
        samples, allowed = before.main.samples[:0], view.model.allowed
        # Earlier samples that obey a further decision are samples of the new distribution.
        same = before.draft.candidates is view.draft.candidates
        if same and (allowed <= before.model.allowed).all():
            samples = given(before.main.samples, allowed)
        if len(samples) < _FEWEST and self.asking:
            samples = rough_samples(view.model, view.reconstruction.states, _FEWEST)
        return marginals_of(samples, view.model) if len(samples) >= _FEWEST else None

    def queue(self, view: View, samples: States, checkpoint: Callable[[], None] | None) -> Queue:
        """Without a `checkpoint`, somebody is waiting for it."""
        most = _HURRIED if self.rank_by or not checkpoint else MOST_SAMPLES
        samples, effect = samples[spread(len(samples), most)], None
        if rank_by := self.rank_by:
            measurer = self._measurer(view)
            columns = [key.column for key in measurer.keys]
            effect = measurer.values(samples)[:, columns.index(rank_by.column)]
        return Queue(view.draft, samples, effect, checkpoint or (lambda: None))

    def measurements(self, view: View) -> list[Measurement]:
        return measure(self._measurer(view), view.log, view.reconstruction.states, view.main)

    def _measurer(self, view: View) -> Measurer:
        key, cached = (view.draft.candidates, view.review.micrometres), self._cached
        if not cached or cached[0] != key:
            cached = self._cached = key, measurer_of(*key)
        return cached[1]
