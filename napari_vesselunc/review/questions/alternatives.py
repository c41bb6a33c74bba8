"""A few representative reconstructions of a region, by exemplar clustering of the samples.

As in Komodakis 2013, 2.8, each exemplar has a price, so the data choose their number:

    minimise   Σ distance(sample, its nearest exemplar)  +  price × number of exemplars
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import eye_array, hstack, kron

from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.edits import adopt
from napari_vesselunc.graph.states import States, undirected
from napari_vesselunc.review.questions.question import Answer, Question, unsure_of
from napari_vesselunc.review.questions.queue import spread
from napari_vesselunc.review.questions.topics import MAX_ANSWERS
from napari_vesselunc.review.snapshot import Snapshot

_CANDIDATES, _PRICE = 48, 0.05  # an exemplar must remove this share of the scatter around one
_SAME = 30.0  # frame pixels of vessel: a short twig, or another drawing of a junction


def within(candidates: Candidates, box: NDArray) -> NDArray[np.int64]:
    """Edges that lie mostly in a box, given by two corners."""
    points = candidates.paths.points
    inside = ((points >= box.min(axis=0)) & (points <= box.max(axis=0))).all(axis=1)
    return np.flatnonzero(candidates.paths.mean(inside) > 0.5)


def alternatives(snapshot: Snapshot, samples: States, edges: NDArray) -> Question:
    """Offer typical ways to draw (n,) `edges`. Each is a row of `samples`, and so is valid."""
    candidates = snapshot.candidates
    seen = undirected(samples[:, edges], candidates.kinds)
    points = np.hstack([seen == reading for reading in range(3)]).astype(np.float32)
    weight = np.tile(candidates.paths.lengths[edges] / candidates.scale + 5, 3)
    some = spread(len(samples), _CANDIDATES)
    distance = (points * weight) @ (1 - points[some]).T
    chosen = exemplars(distance[some])
    # A sample counts for its nearest exemplar only if a person would call the two the same.
    nearest, is_same = distance[:, chosen].argmin(axis=1), distance[:, chosen].min(axis=1) < _SAME
    shares = np.bincount(nearest, is_same, len(chosen)) / len(samples)
    answers = []
    for rank, k in enumerate(np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]):
        states = samples[some[chosen[k]]]
        edit = adopt("adopt an alternative", edges, states, candidates.kinds)
        answers.append(Answer(f"Alternative {rank + 1}", float(shares[k]), edit, states))
    question = Question("Which of these is closest?", edges, answers, unsure_of(edges))
    return question.reaching_previews(snapshot)


def exemplars(distance: NDArray) -> NDArray[np.int64]:
    """The exact optimum, with at most MAX_ANSWERS exemplars."""
    from scipy.optimize import Bounds, LinearConstraint, milp  # slow to import

    count, scatter = len(distance), distance.sum(axis=0).min()
    if scatter <= 0:
        return np.array([0])
    each, ones = eye_array(count), np.ones((1, count))
    # Variables: whether j is an exemplar, then whether i belongs to j.
    rules = [
        LinearConstraint(hstack([0 * each, kron(each, ones)]), 1, 1),
        LinearConstraint(hstack([kron(ones.T, each), -eye_array(count**2)]), 0),
        LinearConstraint(is_exemplar := np.arange(count + count**2) < count, 1, MAX_ANSWERS),
    ]
    prices = np.r_[np.full(count, _PRICE), distance.ravel() / scatter]
    found = milp(prices, constraints=rules, integrality=is_exemplar, bounds=Bounds(0, 1))
    return np.flatnonzero(found.x[:count] > 0.5)
