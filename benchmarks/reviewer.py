"""A simulated reviewer, who answers from the expert labels."""

from dataclasses import replace

import numpy as np

from napari_vesselunc import reconstruct
from napari_vesselunc.api import Review
from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.edits import Edit
from napari_vesselunc.graph.states import undirected
from napari_vesselunc.learn.expert import expert_choice
from napari_vesselunc.learn.labels import Labels
from napari_vesselunc.learn.scores import Scorer
from napari_vesselunc.review.conflicts import ConflictError
from napari_vesselunc.review.questions.queue import Queue
from napari_vesselunc.review.questions.topics import joined
from napari_vesselunc.review.snapshot import Snapshot


class SimulatedReviewer:
    def __init__(self, case, **settings):
        self.start = reconstruct(
            case.photograph, sampler="none", samples=256, workers=1, **settings
        )
        self.candidates, self.scorer = (
            self.start.candidates,
            Scorer(
                labels := Labels.read(case.vessels, case.av), self.start.candidates.anatomy.disc
            ),
        )
        self.expert = expert_choice(self.candidates, labels)

    def fresh(self, costs=None):
        start = self.start.snapshot
        document = replace(start.document, costs=costs or start.document.costs)
        return Review(Snapshot.of(document, start.settings))

    def error(self, states):
        s = self.scorer(self.candidates, states)
        return np.mean(
            [
                1 - s["f1"],
                1 - s["links_kept"],
                s["false_merges"],
                1 - s["av_accuracy"] * s["av_coverage"],
            ]
        )

    def answer(self, question):
        expert, edges = self.expert, question.edges
        if not expert.known[edges].all():
            return question.cannot_tell
        if not self.candidates.is_link[edges[0]]:
            return question.answers[undirected(expert.states, 2)[edges[0]] - 1].edit
        seen = joined(
            self.candidates,
            np.stack([expert.states, *(a.preview for a in question.answers)]),
            edges,
        )
        fits = np.flatnonzero((seen[:, 1:] == seen[:, :1]).all(axis=0))
        return question.answers[fits[0]].edit if len(fits) else question.cannot_tell

    def give(self, review, edits):
        """Several answers in one solve, unless they contradict each other."""
        decisions, unsure = (
            sum((getattr(e, part) for e in edits), ()) for part in ("decisions", "unsure")
        )
        try:
            review.apply(Edit("simulated answer", decisions, unsure=unsure))
        except InputError as error:
            if len(edits) > 1:
                self.give(review, edits[: len(edits) // 2])
                self.give(review, edits[len(edits) // 2 :])
            elif isinstance(error, ConflictError):
                review.apply(error.remedy)

    def follow_queue(self, review, actions):
        """Yield each answer once given. Past 20, five and then twenty go between re-rankings."""
        done = 0
        while done < actions and len(queue := queue_of(review)):
            count = min(1 if done < 20 else 5 if done < 60 else 20, len(queue))
            self.give(review, edits := [self.answer(queue[rank]) for rank in range(count)])
            done += count
            yield from edits


def queue_of(review, samples=256):
    snapshot = replace(review.snapshot, settings=replace(review.snapshot.settings, samples=samples))
    *_, marginals = snapshot.sample("gibbs")
    return Queue(snapshot.draft, marginals.samples)


def actions_to_reach(counts, errors, goal):
    """Interpolated; infinite if the curve never gets there."""
    reached = np.flatnonzero(np.asarray(errors) <= goal)
    if not len(reached) or not (k := reached[0]):
        return 0.0 if len(reached) else np.inf
    return float(np.interp(goal, [errors[k], errors[k - 1]], [counts[k], counts[k - 1]]))
