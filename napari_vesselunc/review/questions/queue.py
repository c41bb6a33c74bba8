"""Ask about twigs and junctions, from joint samples, the most rewarding first.

The error of a sample is the weighted share of its facts that are false. If the truth is another
sample, a fact of probability p is expected to be false 2p(1 − p) of the time. A question's worth
is how much of that its answer is expected to remove, over all facts, near or far.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.edits import adopt, decide
from napari_vesselunc.graph.junctions import intersections
from napari_vesselunc.graph.states import States
from napari_vesselunc.review.questions.expected_error import facts
from napari_vesselunc.review.questions.legibility import legibility
from napari_vesselunc.review.questions.question import Answer, Question, unsure_of
from napari_vesselunc.review.questions.topics import DOUBT, MAX_ANSWERS, Topic, topics
from napari_vesselunc.review.snapshot import Snapshot

MOST_SAMPLES = 384
# Against expert labels, a junction's answer gains this much of what a vessel's of equal worth does.
_JUNCTION_YIELD = 0.35


class Queue:
    """`effect`, a measurement's value in each sample, ranks by its variance instead.

    `checkpoint` is called every few milliseconds, and may wait or raise.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        samples: States,
        effect: NDArray | None = None,
        checkpoint: Callable[[], object] = lambda: None,
    ) -> None:
        self._snapshot, self._samples, candidates = snapshot, samples, snapshot.candidates
        truths, weight = facts(candidates, samples)
        checkpoint()
        chance = truths.mean(axis=0, dtype=np.float32)
        open_facts = np.abs(chance - 0.5) < 0.5 - DOUBT / 2
        scale = np.sqrt(2 * weight[open_facts], dtype=np.float32)
        self._deviations = (truths.compress(open_facts, axis=1) - chance[open_facts]) * scale
        self._oddness = np.einsum("ij,ij->i", self._deviations, self._deviations)
        self._topics = topics(snapshot.draft, samples, checkpoint)
        targets = self._deviations
        if effect is not None and np.isfinite(effect).any():
            targets = np.nan_to_num(effect - np.nanmean(effect))[:, None]
        checkpoint()
        self.worth = _explained([topic.outcome for topic in self._topics], targets)
        worth = np.sqrt(legibility(snapshot)) * np.where(candidates.is_link, _JUNCTION_YIELD, 1)
        self.worth *= worth[[topic.edges[0] for topic in self._topics]]
        order = np.argsort(-self.worth, kind="stable")
        self._topics, self.worth = [self._topics[k] for k in order], self.worth[order]

    def __len__(self) -> int:
        return len(self._topics)

    def edges_of(self, rank: int) -> NDArray[np.int64]:
        return self._topics[rank].edges

    def __getitem__(self, rank: int) -> Question:
        topic, candidates = self._topics[rank], self._snapshot.candidates
        about = _about_junction if candidates.is_link[topic.edges[0]] else _about_vessel
        order = np.argsort(self._oddness)  # previews are the most typical samples that fit
        topic = topic._replace(outcome=topic.outcome[order])
        return about(candidates, topic, self._samples[order]).reaching_previews(self._snapshot)


def spread(count: int, most: int) -> NDArray[np.int64]:
    return np.linspace(0, count - 1, min(count, most)).astype(int)


def _explained(outcomes: list[NDArray], deviations: NDArray) -> NDArray[np.float64]:
    """The variance between each topic's outcomes, less what chance alone would show."""
    if not outcomes:
        return np.empty(0)
    table, count = np.minimum(outcomes, MAX_ANSWERS), len(deviations)
    rows = (table + (MAX_ANSWERS + 1) * np.arange(len(table))[:, None]).ravel()
    columns = np.tile(np.arange(count), len(table))
    shape = ((MAX_ANSWERS + 1) * len(table), count)
    member = csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)
    gram, sizes = (deviations @ deviations.T).astype(np.float32), np.diff(member.indptr)
    squares = np.bincount(rows, (member @ gram)[rows, columns], shape[0])
    between = squares / np.maximum(sizes, 1) / count
    by_chance = gram.trace() / count**2 * (sizes > 0) * (1 - sizes / count)
    # Outcomes past the last answer end in "cannot tell", which teaches nothing.
    return (between - by_chance).reshape(len(table), -1)[:, :MAX_ANSWERS].sum(axis=1)


def _about_vessel(candidates: Candidates, topic: Topic, samples: States) -> Question:
    """The answers keep their places, so that the keys become a habit."""
    shares, edges = np.bincount(topic.outcome, minlength=3) / len(samples), topic.edges
    choices: list[tuple[int, str, dict]] = [(1, "Vessel", {"present": True})]
    if candidates.anatomy:
        choices = [
            (k, name, {"present": True, "vein": k == 2}) for k, name in ((1, "Artery"), (2, "Vein"))
        ]
    answers = []
    for k, label, values in [*choices, (0, "Not a vessel", {"present": False})]:
        preview = samples[np.argmax(topic.outcome == k)].copy()
        preview[edges] = k
        answers.append(
            Answer(label, float(shares[k]), decide(label.lower(), edges, **values), preview)
        )
    kind_is_open = min(shares[1:]) > min(shares[0], 1 - shares[0])
    text = "Artery or vein?" if kind_is_open else "Is this a vessel?"
    return Question(text, edges, answers, unsure_of(edges))


def _about_junction(candidates: Candidates, topic: Topic, samples: States) -> Question:
    """An answer fixes the links that tell the outcomes apart, in their commonest drawing."""
    sizes, on = np.bincount(topic.outcome), samples[:, topic.deciding] > 0
    by_outcome = np.array([on[topic.outcome == k].mean(axis=0) for k in range(len(sizes))])
    between = sizes @ (by_outcome - on.mean(axis=0)) ** 2 / len(on)
    telling = (between > 0.15 * on.var(axis=0)) | np.isin(topic.deciding, topic.edges)
    links, answers = topic.deciding[telling], list[Answer]()
    for k in range(min(len(sizes), MAX_ANSWERS)):
        members = np.flatnonzero(topic.outcome == k)
        _, first, counts = np.unique(
            on[members][:, telling], return_index=True, return_counts=True, axis=0
        )
        states = samples[members[first[counts.argmax()]]]
        label = _describe(candidates, np.union1d(links, topic.edges), states)
        repeats = sum(answer.label.startswith(label) for answer in answers)
        shown = label + ("", ", another way", ", a third way", ", a fourth way")[repeats]
        answers.append(
            Answer(shown, sizes[k] / len(on), adopt(label.lower(), links, states, kinds=1), states)
        )
    text = "How do these vessels join?" if len(answers) > 2 else "Do these vessels join?"
    if {"They cross", "They branch"} <= {answer.label for answer in answers}:
        text = "Do these vessels cross or branch?"
    return Question(text, topic.edges, answers, unsure_of(topic.edges))


def _describe(candidates: Candidates, links: NDArray, states: States) -> str:
    on = links[states[links] > 0]
    if not len(on):
        return "They do not join"
    middles = candidates.positions[candidates.ends].mean(axis=1)
    reach = candidates.paths.lengths + candidates.paths.lengths[on].max()
    near = (states > 0) & (np.linalg.norm(middles - middles[on].mean(axis=0), axis=1) < 2 * reach)
    pairs = intersections(candidates.paths.taking(near), candidates.ends[near])[1]
    degree = np.bincount(candidates.ends[states > 0].ravel())
    crosses, forks = (
        np.isin(np.flatnonzero(near)[pairs], on).any(),
        (degree[candidates.ends[on]] > 2).any(),
    )
    if crosses:
        return "Crossing and fork" if forks else "They cross"
    return "They branch" if forks else "One runs into the other"
