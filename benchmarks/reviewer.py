"""A simulated reviewer, who answers from the expert labels."""

from dataclasses import replace

import numpy as np

from napari_vesselunc.api import Review, questions, reconstruct
from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.edits import Edit
from napari_vesselunc.graph.polylines import Polylines
from napari_vesselunc.graph.states import undirected
from napari_vesselunc.learn.expert import expert_choice
from napari_vesselunc.learn.labels import Labels
from napari_vesselunc.learn.scores import Scorer
from napari_vesselunc.review.conflicts import ConflictError
from napari_vesselunc.review.questions.topics import joined
from napari_vesselunc.review.snapshot import Snapshot

FAINT = 3.0  # frame pixels: a fallible reviewer cannot judge anything thinner


class SimulatedReviewer:
    """With `fallible`, it cannot judge faint vessels, and errs one time in twenty."""

    def __init__(self, case, fallible=False, **settings):
        self.start = reconstruct(case.photograph, sampler="none", workers=1, **settings)
        self.candidates, self.labels = self.start.candidates, Labels.read(case.vessels, case.av)
        self.scorer = Scorer(self.labels, self.candidates.anatomy.disc)
        self.expert = expert_choice(self.candidates, self.labels)
        self.vessels_shown = []  # by question
        self.fallible, self.rng = fallible, np.random.default_rng(len(self.candidates))

    def fresh(self, costs=None):
        start = self.start.snapshot
        document = replace(start.document, costs=costs or start.document.costs)
        return Review(
            replace(Snapshot.of(document, start.settings), pixels=start.pixels, maps=start.maps)
        )

    def scores(self, review):
        found = self.scorer(review.candidates, review.reconstruction.states)
        kinds = found["av_accuracy"] * found["av_coverage"]
        errors = [1 - found["f1"], 1 - found["links_kept"], found["false_merges"], 1 - kinds]
        return found | {"error": np.mean(errors)}

    def answer(self, review, question):
        edges, answers = question.edges, question.answers
        self.vessels_shown.append(question.all_right or 1)
        if not len(edges):  # the labels give no landmarks
            return question.cannot_tell
        if question.all_right:
            choice = self._several(review, question)
        elif self._is_too_faint(review, edges):
            choice = None
        else:
            is_link = review.candidates.is_link[edges[0]]
            choice = (self._junction if is_link else self._vessel)(review, question)
        if choice is None:
            return question.cannot_tell
        if self.fallible and self.rng.random() < 0.05:
            choice = (choice + self.rng.integers(1, max(len(answers), 2))) % len(answers)
        return answers[choice].edit

    def follow(self, review, count, goal="every vessel"):
        """Answer the first question, again and again, and yield each answer once it is given."""
        for _ in range(count):
            if not len(agenda := questions(review, goal)):
                return
            give(review, edit := self.answer(review, agenda[0]))
            yield edit

    def _is_too_faint(self, review, edges):
        trees = review.snapshot.trees
        width = np.average(trees.width[edges], weights=trees.length[edges] + 1e-9)
        return self.fallible and width < FAINT

    def _reading(self, review, edges):
        """What most of a stretch is labelled as: 0 an artery, 1 a vein, 2 no vessel, or None."""
        lines = Polylines.of(review.candidates.paths[edge] for edge in edges)
        points = lines.resampled(self.labels.unit).points
        outside = self.scorer.labels.radii(points) > 1
        points = points[outside] if outside.any() else points
        shares = [self._share_of(kind, points) for kind in (0, 1)]
        if self.labels.is_off_vessel(points).mean() > 0.6:
            return 2
        return int(np.argmax(shares)) if max(shares) >= 0.25 else None

    def _several(self, review, question):
        """The first that is seen to be wrong; else all pass, if any can be judged."""
        stretches = [answer.edges for answer in question.answers[:-1]]
        judged = [k for k, edges in enumerate(stretches) if not self._is_too_faint(review, edges)]
        for k in judged:
            if (
                self._reading(review, stretches[k])
                == 1 - review.reconstruction.vein[stretches[k][0]]
            ):
                return k
        return len(stretches) if judged else None

    def _vessel(self, review, question):
        if (kind := self._reading(review, question.edges)) not in (0, 1):
            return kind
        line, others = question.answers[kind].line, question.answers[3:]
        if line is not None and others and others[0].edit.action == ("artery", "vein")[kind]:
            return kind if self._is_one_vessel(kind, line) else 3
        return kind

    def _share_of(self, kind, points):
        return (self.labels.trees[kind].nearest(points, 2.5 * self.labels.unit) >= 0).mean()

    def _is_one_vessel(self, kind, line):
        unit, gap = self.labels.unit, np.linalg.norm(line[1] - line[0])
        longest = 1.5 * gap + 15 * unit
        along = self.labels.trees[kind].distances(line[:1], line[1:], 6 * unit, longest)
        return np.isfinite(along).all()

    def _junction(self, review, question):
        known, edges = len(self.candidates), question.edges
        if edges.max() >= known or not self.expert.known[edges].all():
            return None
        # Edges that were drawn since stay as they are.
        truth = np.r_[undirected(self.expert.states, 2), review.reconstruction.states[known:]]
        previews = np.stack([truth, *(answer.preview for answer in question.answers)])
        seen = joined(review.candidates, previews, edges)
        return next(iter(np.flatnonzero((seen[:, 1:] == seen[:, :1]).all(axis=0))), None)


def give(review, edit):
    """Apply an answer. It overrules earlier ones; one that cannot hold is passed over."""
    try:
        review.apply(edit)
    except ConflictError as error:
        review.apply(error.remedy)
    except InputError:
        edges = tuple(decision.edge for decision in edit.decisions)
        review.apply(Edit("cannot tell", unsure=edges))


def actions_to_reach(counts, errors, goal):
    """Interpolated; infinite if the curve never gets there."""
    reached = np.flatnonzero(np.asarray(errors) <= goal)
    if not len(reached) or not (k := reached[0]):
        return 0.0 if len(reached) else np.inf
    return float(np.interp(goal, [errors[k], errors[k - 1]], [counts[k], counts[k - 1]]))
