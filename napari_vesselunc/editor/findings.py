"""What the editor derives from a snapshot: samples, questions, and the first words about it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from napari_vesselunc.editor.view import Offer
from napari_vesselunc.graph.candidates import SURE_LANDMARK, Candidates
from napari_vesselunc.graph.results import Marginals
from napari_vesselunc.inference.sampling.gibbs import rough_samples
from napari_vesselunc.inference.sampling.tally import given, marginals_of
from napari_vesselunc.io.store import Saved
from napari_vesselunc.measure import Key
from napari_vesselunc.measure.zones import gradable_shares
from napari_vesselunc.opening import Opened
from napari_vesselunc.review.measuring import measurer_of
from napari_vesselunc.review.questions.queue import MOST_SAMPLES, Queue, spread
from napari_vesselunc.review.snapshot import Snapshot

_FEWEST, _HURRIED = 48, 128  # samples behind the question that follows an answer


def with_early_marginals(snapshot: Snapshot, before: Snapshot | None, asking: bool) -> Snapshot:
    """Give an edited snapshot something to go on with until the sampler's first round."""
    if not (before and before.marginals) or snapshot.settings.sampler != "gibbs":
        return snapshot
    samples, model = before.marginals.samples[:0], snapshot.model
    # Earlier samples that obey a further decision are samples of the new distribution.
    if before.candidates is snapshot.candidates and (model.allowed <= before.model.allowed).all():
        samples = given(before.marginals.samples, model.allowed)
        samples = samples[spread(len(samples), _HURRIED)]
    if len(samples) < _FEWEST and asking:
        samples = rough_samples(model, snapshot.reconstruction.states, _FEWEST)
    if len(samples) < _FEWEST:
        return snapshot
    return replace(snapshot, by_sampler={"gibbs": marginals_of(samples, model)})


def rounds(
    snapshot: Snapshot, samplers: list[str], checkpoint: Callable[[], None]
) -> Iterator[tuple[str, Marginals]]:
    """Yield each sampler's name with ever better marginals, leaving a core to the window."""
    for name in samplers:
        if not (known := snapshot.by_sampler.get(name)) or known.progress < 1:
            for marginals in snapshot.sample(name, checkpoint, spare_cores=1):
                yield name, marginals


def questions(
    snapshot: Snapshot, rank_by: Key | None, hurried: bool, checkpoint: Callable[[], None]
) -> Queue:
    """Rank the questions, by their effect on a measurement if `rank_by` names one."""
    assert snapshot.marginals
    samples, effect = snapshot.marginals.samples, None
    samples = samples[spread(len(samples), _HURRIED if rank_by or hurried else MOST_SAMPLES)]
    if rank_by:
        measurer = measurer_of(snapshot)
        columns = [key.column for key in measurer.keys]
        effect = measurer.values(samples)[:, columns.index(rank_by.column)]
    return Queue(snapshot.draft, samples, effect, checkpoint)


def welcome(
    opened: Opened, take_over: Callable[[Saved], None], reopen: Callable[..., None]
) -> tuple[str, Offer | None]:
    """Say what to know of a review that has just opened, and offer a reading that is not used."""
    snapshot, offer = opened.snapshot, None
    if opened.offered:
        offer = "Use that reading", partial(take_over, opened.offered)
    elif opened.others and not snapshot.document.log:
        offer = "Show that reading", partial(reopen, reading=opened.others[0])
    return " ".join(filter(None, [snapshot.notice, *_doubts(snapshot.candidates)])), offer


def _doubts(candidates: Candidates) -> Iterator[str]:
    if not (anatomy := candidates.anatomy):
        return
    if missing := [name for name in ("disc", "fovea") if not getattr(anatomy, name)]:
        yield f"Not in view: the {' and the '.join(missing)}."
    for name, key, sure in zip(("disc", "fovea"), "OY", anatomy.confidence or (), strict=False):
        if getattr(anatomy, name) and sure < SURE_LANDMARK:
            yield f"The {name} is doubtful; press {key} and click it."
    if (share := gradable_shares(candidates)[0]) < 0.9:
        yield f"The hatched {1 - share:.0%} is too poor to grade."
