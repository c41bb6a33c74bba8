"""What follows from the review that is shown, kept fresh in the background."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

from napari_vesselunc.editor.jobs import Jobs
from napari_vesselunc.editor.view import SAMPLERS_SHOWN, View
from napari_vesselunc.graph.results import Marginals
from napari_vesselunc.inference.sampling.gibbs import rough_samples
from napari_vesselunc.inference.sampling.tally import given, marginals_of
from napari_vesselunc.measure import Measurement
from napari_vesselunc.measure.worksheet import Vessel
from napari_vesselunc.review.measuring import measure, measurer_of, worksheet_of
from napari_vesselunc.review.questions.agenda import Agenda
from napari_vesselunc.review.questions.queue import MOST_SAMPLES, spread
from napari_vesselunc.review.snapshot import Snapshot

_FEWEST, _HURRIED = 24, 128  # samples behind the question that follows an answer


class Findings:
    """Samples, questions and measurements. All methods run on the owner's thread."""

    def __init__(
        self, jobs: Jobs, changed: Callable[[], None], sampled: Callable[[str, Marginals], None]
    ) -> None:
        self._jobs, self._changed, self._sampled = jobs, changed, sampled
        self.questions: Agenda | None = None
        self.measurements: list[Measurement] = []
        self.worksheet: list[Vessel] | None = None
        self._rounds: Iterator[tuple[str, Marginals]] | None = None
        self._runs, self._run, self._in_round = count(1), 0, False

    @property
    def sampling(self) -> bool:
        return self._rounds is not None

    def forget(self) -> None:
        """Drop all but the samples, as an edit has outdated it."""
        self._jobs.cancel("questions", "measurements", "worksheet")
        self.questions, self.worksheet, self.measurements = None, None, []

    def begin_sampling(self, snapshot: Snapshot, view: View) -> None:
        self.stop_sampling()
        names = (snapshot.settings.sampler, *SAMPLERS_SHOWN.get(view.display, ()))
        if samplers := [name for name in dict.fromkeys(names) if name != "none"]:
            self._run = next(self._runs)
            self._rounds = _rounds(snapshot, samplers, self._jobs.checkpoint("sampling", self._run))

    def stop_sampling(self) -> None:
        self._jobs.cancel("sampling")
        self._rounds, self._in_round = None, False

    def stage(self, snapshot: Snapshot) -> int | None:
        """Count the early, the first and the last samples; dear jobs follow no others."""
        found = snapshot.marginals
        if not found:
            return None
        return (found.progress > 0) + (not self.sampling or found.progress == 1)

    def awaits_question(self, snapshot: Snapshot, view: View) -> bool:
        """Whether a person is waiting for the next question, which is a moment away."""
        has_samples = bool(snapshot.marginals and len(snapshot.marginals.samples))
        return has_samples and view.asking and not view.compared and self.questions is None

    def keep_up(self, snapshot: Snapshot, revision: int, view: View) -> None:
        """Start the jobs whose results are missing, each tagged with all that it depends on."""
        state, stage = (
            (revision, len(snapshot.document.log), snapshot.reconstruction),
            self.stage(snapshot),
        )
        awaited = self.awaits_question(snapshot, view)
        if awaited or (stage and snapshot.marginals and len(snapshot.marginals.samples)):
            tag = (*state, stage, view.rank_by, view.goal)
            checkpoint = self._jobs.checkpoint("questions", tag)
            self._start("questions", tag, partial(_agenda, snapshot, view, awaited, checkpoint))
        if view.tab == "Measure":
            self._start("worksheet", state, partial(worksheet_of, snapshot))
            self._start("measurements", (*state, stage), partial(measure, snapshot))
        if self._rounds and not (self._in_round or view.paused or awaited):
            self._in_round, work = True, partial(next, self._rounds, None)
            self._jobs.start("sampling", self._run, work, self._take_round, self.stop_sampling)

    def _start(self, name: str, tag: Hashable, work: Callable[[], Any]) -> None:
        def take(found: Any) -> None:
            setattr(self, name, found)
            self._changed()

        if not self._jobs.has(name, tag):
            self._jobs.start(name, tag, work, take)

    def _take_round(self, found: tuple[str, Marginals] | None) -> None:
        self._in_round = False
        if found:
            self._sampled(*found)
        else:
            self._rounds = None
        self._changed()


def with_early_marginals(snapshot: Snapshot, before: Snapshot | None, asking: bool) -> Snapshot:
    """Give an edited snapshot something to go on with until the sampler's first round."""
    if not (before and before.marginals) or snapshot.settings.sampler != "gibbs":
        return snapshot
    samples, model = before.marginals.samples[:0], snapshot.model
    # Earlier samples that obey a further decision are samples of the new distribution.
    if before.free_model is snapshot.free_model and (model.allowed <= before.model.allowed).all():
        samples = given(before.marginals.samples, model.allowed)
        samples = samples[spread(len(samples), _HURRIED)]
    if len(samples) < _FEWEST and asking:
        samples = rough_samples(model, snapshot.reconstruction.states, _FEWEST)
    if len(samples) < _FEWEST:
        return snapshot
    return replace(snapshot, by_sampler={"gibbs": marginals_of(samples, model)})


def _rounds(
    snapshot: Snapshot, samplers: list[str], checkpoint: Callable[[], None]
) -> Iterator[tuple[str, Marginals]]:
    """Yield each sampler's name with ever better marginals, leaving a core to the window."""
    for name in samplers:
        if not (known := snapshot.by_sampler.get(name)) or known.progress < 1:
            for marginals in snapshot.sample(name, checkpoint, spare_cores=1):
                yield name, marginals


def _agenda(
    snapshot: Snapshot, view: View, hurried: bool, checkpoint: Callable[[], None]
) -> Agenda:
    assert snapshot.marginals
    samples, effect = snapshot.marginals.samples, None
    samples = samples[spread(len(samples), _HURRIED if view.rank_by or hurried else MOST_SAMPLES)]
    if view.rank_by:
        measurer = measurer_of(snapshot)
        columns = [key.column for key in measurer.keys]
        effect = measurer.values(samples)[:, columns.index(view.rank_by.column)]
    return Agenda(snapshot, samples, view.goal, effect, checkpoint, hurried)
