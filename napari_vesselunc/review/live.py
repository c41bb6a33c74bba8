"""A review with background workers, for a window. No call here blocks, and none knows Qt.

Each change of the model begins a run, which proves the reconstruction and samples. A run publishes
into the `View` until its `stale` event is set.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from dataclasses import replace
from functools import partial
from threading import Event, Lock
from typing import Any

import numpy as np

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.edits import Edit
from napari_vesselunc.graph.results import Marginals
from napari_vesselunc.inference.dual import Decomposition
from napari_vesselunc.review.digest import Digest
from napari_vesselunc.review.review import Review, status_of
from napari_vesselunc.review.view import View
from napari_vesselunc.review.workers import Workers


class LiveReview(Workers):
    def __init__(self, updated: Callable[[], None], refused: Callable[[InputError], None]) -> None:
        super().__init__(updated, refused)
        self.view: View | None = None
        self.digest = Digest()
        self.extra_samplers: tuple[str, ...] = ()
        self._publishing, self._stale, self._stopped, self._ticket = Lock(), Event(), Event(), 0

    def open(self, opener: Callable[[], Review]) -> None:
        """Edits already asked for are still made and saved, in the review that they were for."""
        self.clear()
        ticket = self._ticket

        def job() -> None:
            if ticket == self._ticket:
                self._begin(opener(), ticket)

        self.call(job)

    def clear(self) -> None:
        with self._publishing:
            self._stale.set()
            self._ticket, self.view = self._ticket + 1, None

    def change(self, make: Callable[[Review], Edit | None]) -> None:
        """`make` runs on the editing thread, after all earlier changes."""

        def job(review: Review, ticket: int) -> None:
            if not (edit := make(review)):
                return
            review.apply(edit)
            view = self.view
            if view and view.model is review.model and status_of(view.log) != "done":
                self._go_on(review, self._stale)
            else:
                self._begin(review, ticket)

        if self.view:
            self.call(partial(job, self.view.review, self._ticket))

    def keep_measuring(self, wanted: bool) -> None:
        """Measurements are made only while somebody looks at them."""
        begins, self.digest.measuring = wanted and not self.digest.measuring, wanted
        if begins:
            self.aside(partial(self._measure, self._stale))

    def cancel(self) -> None:
        """Stop sampling, and keep the marginals so far."""
        self._stopped.set()
        self._publish(self._stale, sampling=False)

    def restart(self) -> None:
        if self.view:
            self.call(partial(self._begin, self.view.review, self._ticket))

    def close(self) -> None:
        self.clear()
        super().close()

    def _begin(self, review: Review, ticket: int) -> None:
        before, stale, stopped = self.view, Event(), Event()
        view = View.of(review, before)
        if before and before.model is view.model:
            view = replace(view, changed=before.changed, marginals=before.marginals)
        elif before and (early := self.digest.early_marginals(before, view)):
            view = replace(view, marginals={"gibbs": early})
            if self.digest.asking:
                view = replace(view, queue=self.digest.queue(view, early.samples, None))
        with self._publishing:
            if ticket != self._ticket:
                return
            self._stale.set()
            self.view, self._stale, self._stopped = view, stale, stopped
        self.updated()

        def checkpoint() -> None:
            if not self.gate.wait(stale) or stopped.is_set():
                raise CancelledError

        names = dict.fromkeys((review.settings.sampler, *self.extra_samplers))
        streams = {n: review.sampler(n, checkpoint, spare_cores=1) for n in names if n != "none"}
        self.aside(partial(self._sample, review.settings.sampler, streams, checkpoint, stale))
        self.aside(
            partial(self._prove, review, review.prover(lambda: not self.gate.wait(stale)), stale)
        )

    def _go_on(self, review: Review, stale: Event) -> None:
        """After a note, a status or "cannot tell", the samples still hold."""
        self._publish(stale, log=review.log, draft=review.draft, queue=None, measurements=[])
        if self.digest.asking:
            self._rank(stale, hurried=True)
        else:
            self.aside(partial(self._rank, stale))
        self.aside(partial(self._measure, stale))

    def _prove(self, review: Review, prove: Callable[[], Decomposition], stale: Event) -> None:
        if stale.wait(0.6) or not self.gate.wait(stale):  # people often edit in bursts
            return
        solution = prove()

        def adopt() -> None:
            if not stale.is_set() and (view := self.view) and review.status != "done":
                review.step.solution, best = solution, solution.best
                changed = view.changed
                if review.log and len(more := view.changes_in(best)):
                    changed = np.union1d(changed, more)
                self._publish(stale, reconstruction=best, changed=changed)
                self.aside(partial(self._measure, stale))

        if not stale.is_set():
            self.call(adopt)

    def _sample(
        self,
        main: str,
        streams: dict[str, Iterator[Marginals]],
        checkpoint: Callable[[], None],
        stale: Event,
    ) -> None:
        if stale.wait(0.06):  # until the window begins to draw the edit
            return
        checkpoint()
        for name, stream in streams.items():
            for count, marginals in enumerate(stream):
                checkpoint()
                if view := self.view:
                    self._publish(stale, marginals=view.marginals | {name: marginals})
                # The queue and the intervals are dear, so they follow the first and last rounds.
                last = marginals.progress == 1
                if name == main and (last or count == 0):
                    if last or not (view and view.queue):
                        self._rank(stale)
                    self._measure(stale)
        if main == "none":
            self._measure(stale)
        self._publish(stale, sampling=False)

    def _rank(self, stale: Event, hurried: bool = False) -> None:
        if (view := self.view) and view.main and len(view.main.samples) and not stale.is_set():
            checkpoint = None if hurried else partial(self.gate.checkpoint, stale)
            self._publish(stale, view, queue=self.digest.queue(view, view.main.samples, checkpoint))

    def _measure(self, stale: Event) -> None:
        if self.digest.measuring and self.gate.wait(stale) and (view := self.view):
            found = self.digest.measurements(view)
            now = self.view
            if now and now.reconstruction is not view.reconstruction:
                self._measure(stale)
            elif now and (now.main is view.main or not now.measurements):
                self._publish(stale, view, measurements=found)

    def _publish(self, stale: Event, basis: View | None = None, **news: Any) -> None:
        """What was derived from a `basis` is dropped if the log has grown since."""
        with self._publishing:
            if stale.is_set() or not self.view or (basis and basis.log is not self.view.log):
                return
            self.view = replace(self.view, **news)
        self.updated()
