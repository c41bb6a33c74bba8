"""A review with background workers, for a window. No call here blocks, and none knows Qt.

One thread opens and edits, in the order asked. After each edit others prove the reconstruction
and sample. They publish into an immutable `View`, and only while their run is the current one.
"""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from threading import Event, Lock, main_thread
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.edits import Draft, Edit
from napari_vesselunc.graph.results import Marginals, Reconstruction
from napari_vesselunc.inference.dual import Decomposition
from napari_vesselunc.inference.tally import given
from napari_vesselunc.measure import Key, Measurement, Measurer
from napari_vesselunc.review.history import Step
from napari_vesselunc.review.questions import Queue, spread
from napari_vesselunc.review.review import Review
from napari_vesselunc.review.stakes import readings

_HURRIED = 128  # samples behind the question that follows an answer


@dataclass(frozen=True, eq=False)
class View:
    review: Review
    revision: int  # the length of its log
    draft: Draft
    reconstruction: Reconstruction
    changed: NDArray[np.int64]  # edges that the last edit changed
    marginals: dict[str, Marginals] = field(default_factory=dict)  # by sampler
    queue: Queue | None = None
    measurements: list[Measurement] = field(default_factory=list)
    sampling: bool = True

    @property
    def main(self) -> Marginals | None:
        return self.marginals.get(self.review.settings.sampler)


class LiveReview:
    def __init__(self, updated: Callable[[], None], refused: Callable[[InputError], None]) -> None:
        """Both callbacks are called on worker threads."""
        self.view: View | None = None
        self.extra_samplers: tuple[str, ...] = ()
        self.measuring = self.asking = False  # whether anybody waits for those
        self.rank_by: Key | None = None
        self._updated, self._refused = updated, refused
        self._editor = ThreadPoolExecutor(1, "vesselunc-editor")
        self._workers = ThreadPoolExecutor(5, "vesselunc-worker")
        self._lock, self._stale, self._running = Lock(), Event(), Event()
        self._running.set()
        self._opened, self._waiting = 0, 0
        self._measurer: tuple[Any, Measurer] | None = None

    @property
    def busy(self) -> bool:
        return self._waiting > 0

    def open(self, opener: Callable[[], Review]) -> None:
        """Edits already asked for are still made and saved, in the review that they were for."""
        self.clear()
        ticket = self._opened

        def job() -> None:
            if ticket == self._opened:
                self._show(opener(), ticket)

        self.call(job)

    def clear(self) -> None:
        with self._lock:
            self._stale.set()
            self._opened, self.view = self._opened + 1, None

    def change(self, make: Callable[[Review], Edit | None]) -> None:
        """`make` runs on the editing thread, after all earlier changes."""
        view, ticket = self.view, self._opened
        if view is None:
            return

        if view.sampling:
            self._stale.set()  # at once, to free the cores for the edit

        def job() -> None:
            review, draft = view.review, view.review.draft
            try:
                if edit := make(review):
                    review.apply(edit)
            finally:
                if view.sampling or review.draft is not draft:
                    self._show(review, ticket)

        self.call(job)

    def call(self, job: Callable[[], Any]) -> Future:
        """Run on the editing thread."""

        def counted() -> None:
            self._guarded(job)
            with self._lock:
                self._waiting -= 1
            self._updated()

        with self._lock:
            self._waiting += 1
        return self._editor.submit(counted)

    def aside(self, job: Callable[[], Any]) -> None:
        """Run work that no edit needs to wait for."""
        self._workers.submit(self._guarded, job)

    def keep_measuring(self, wanted: bool) -> None:
        """Measurements are made only while somebody looks at them."""
        begins, self.measuring = wanted and not self.measuring, wanted
        if begins:
            self.aside(partial(self._measure, self._stale))

    def pause(self, paused: bool) -> None:
        (self._running.clear if paused else self._running.set)()

    def cancel(self) -> None:
        """Stop sampling, and keep the marginals so far."""
        self._publish(self._stale, sampling=False)
        self._stale.set()

    def restart(self) -> None:
        ticket = self._opened
        if view := self.view:
            self.call(partial(self._show, view.review, ticket))

    def close(self) -> None:
        self.clear()
        self._updated, self._refused = lambda: None, lambda _: None
        self._editor.shutdown(wait=False)
        self._workers.shutdown(wait=False, cancel_futures=True)

    def _guarded(self, job: Callable[[], Any]) -> None:
        try:
            job()
        except CancelledError:
            pass
        except InputError as error:
            self._refused(error)
        except Exception as error:
            logging.getLogger(__name__).exception("a background job failed")
            self._refused(
                InputError(
                    f"something went wrong ({type(error).__name__}); your saved edits are safe"
                )
            )

    def _show(self, review: Review, ticket: int) -> None:
        old, stale = self.view, Event()
        view = replace(_solved(review, old), sampling=review.settings.sampler != "none")
        if old and old.review is review and old.draft is view.draft:
            view = replace(old, sampling=view.sampling, revision=view.revision)
        with self._lock:
            if ticket != self._opened:
                return
            self._stale.set()
            self.view, self._stale = view, stale
        self._updated()
        if old and old.main and not view.main and review.settings.sampler == "gibbs":
            # Earlier samples that obey a further decision are samples of the new distribution.
            same = old.draft.candidates is view.draft.candidates
            narrower = same and (review.model.allowed <= old.draft.allowed()).all()
            if narrower and (early := given(old.main, review.model.allowed)):
                queue = self._queue(view, early, _HURRIED) if self.asking else None
                self._publish(stale, marginals={"gibbs": early}, queue=queue)
        prove, step = review.prover(stale.is_set), review.step
        names = [
            n for n in dict.fromkeys((review.settings.sampler, *self.extra_samplers)) if n != "none"
        ]
        streams = {
            name: review.sampler(name, partial(self._checkpoint, stale), spare_cores=1)
            for name in names
        }
        with self._lock:
            if not stale.is_set():
                self._workers.submit(self._guarded, lambda: self._sample(view, streams, stale))
                self._workers.submit(self._guarded, lambda: self._prove(review, step, prove, stale))

    def _prove(
        self, review: Review, step: Step, prove: Callable[[], Decomposition], stale: Event
    ) -> None:
        if stale.wait(0.6):  # people often edit in bursts
            return
        solution = prove()

        def adopt() -> None:
            if not stale.is_set() and (old := self.view) and review.status != "done":
                step.solution, best = solution, solution.best
                if np.array_equal(best.states, old.reconstruction.states):
                    self._publish(stale, reconstruction=best)
                    return
                new = _solved(review, old)
                changed = np.union1d(old.changed, new.changed) if review.log else old.changed
                self._publish(stale, reconstruction=best, changed=changed)
                self._measure(stale)

        with self._lock:
            if not stale.is_set():
                self._editor.submit(self._guarded, adopt)

    def _checkpoint(self, stale: Event) -> None:
        while not stale.is_set() and main_thread().is_alive():
            if self._running.wait(0.05):
                return
        raise CancelledError

    def _sample(self, view: View, streams: dict[str, Iterator[Marginals]], stale: Event) -> None:
        if stale.wait(0.06):  # let the window draw the edit first
            return
        for name, stream in streams.items():
            for count, marginals in enumerate(stream):
                self._publish(stale, marginals=(self.view or view).marginals | {name: marginals})
                # The queue and the intervals are dear, so they follow the first and last rounds.
                due = name == view.review.settings.sampler and (
                    count == 0 or marginals.progress == 1
                )
                if due and len(marginals.samples) and not stale.is_set():
                    self._publish(stale, queue=self._queue(view, marginals))
                    self._measure(stale)
        if view.review.settings.sampler in ("none", "exact"):
            self._measure(stale)
        self._publish(stale, sampling=False)

    def _measurer_of(self, view: View) -> Measurer:
        key, cached = (view.draft.candidates, view.review.micrometres), self._measurer
        if not cached or cached[0] != key:
            cached = self._measurer = key, Measurer(*key)
        return cached[1]

    def _queue(self, view: View, marginals: Marginals, most: int = 384) -> Queue:
        most = min(most, 200) if self.rank_by else most
        samples, effect = marginals.samples[spread(len(marginals.samples), most)], None
        if self.rank_by:
            measurer = self._measurer_of(view)
            columns = [key.column for key in measurer.keys]
            effect = measurer.values(samples)[:, columns.index(self.rank_by.column)]
        return Queue(view.draft, samples, effect)

    def _measure(self, stale: Event) -> None:
        if self.measuring and (view := self.view) and not stale.is_set():
            states = view.reconstruction.states
            samples = view.main.samples if view.main else states[None][:0]
            self._publish(stale, measurements=self._measurer_of(view).measure(states, samples))

    def _publish(self, stale: Event, **news: Any) -> None:
        with self._lock:
            if stale.is_set() or self.view is None:
                return
            self.view = replace(self.view, **news)
        self._updated()


def _solved(review: Review, old: View | None) -> View:
    candidates, best = review.candidates, review.reconstruction
    before = best.states
    if old and old.review is review:
        before = np.append(old.reconstruction.states, np.zeros_like(before))[: len(before)]
    changed = np.flatnonzero(
        readings(before, candidates.kinds) != readings(best.states, candidates.kinds)
    )
    return View(review, len(review.log), review.draft, best, changed)
