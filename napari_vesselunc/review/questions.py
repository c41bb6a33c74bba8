"""Turn joint samples into plain questions, the most rewarding first.

The error of a sample is the stake-weighted share of its facts that are false. If the truth is
another sample, a fact of probability p is expected to be false 2p(1 − p) of the time. A question's
worth is how much of that its answer is expected to remove, over all facts, near or far.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.edits import Draft, Edit, adopt, decide
from napari_vesselunc.graph.junctions import intersections
from napari_vesselunc.graph.model import States
from napari_vesselunc.review.stakes import facts, readings, stakes

MAX_ANSWERS = 4
_DOUBT = 0.02  # an outcome rarer than this raises no question
_SAMPLES = 512


@dataclass(frozen=True, eq=False)
class Answer:
    label: str
    probability: float
    edit: Edit
    preview: States  # a whole reconstruction that agrees with it


@dataclass(frozen=True, eq=False)
class Question:
    text: str
    edges: NDArray[np.int64]
    answers: list[Answer]

    @property
    def cannot_tell(self) -> Edit:
        return Edit("cannot tell", unsure=tuple(self.edges.tolist()))


class Queue:
    """`effect`, a measurement's value in each sample, ranks by its variance instead."""

    def __init__(self, draft: Draft, samples: States, effect: NDArray | None = None) -> None:
        self._candidates = candidates = draft.candidates
        picked = spread(len(samples), _SAMPLES)
        self._samples = samples = samples[picked]
        truths, edges = facts(candidates, samples)
        chance = truths.mean(axis=0)
        weight = stakes(candidates, samples)[edges]
        self.expected_error = float(weight @ (2 * chance * (1 - chance)))
        open_facts = (chance > _DOUBT / 4) & (chance < 1 - _DOUBT / 4)
        scale = np.sqrt(2 * weight[open_facts], dtype=np.float32)
        self._deviations = (truths[:, open_facts] - chance[open_facts].astype(np.float32)) * scale
        self._topics = _topics(draft, samples)
        targets = self._deviations
        if effect is not None and np.isfinite(effect[picked]).any():
            targets = np.nan_to_num(effect[picked] - np.nanmean(effect[picked]))[:, None]
        self.worth = _explained([outcome for _, outcome in self._topics], targets)
        order = np.argsort(-self.worth, kind="stable")
        self._topics, self.worth = [self._topics[k] for k in order], self.worth[order]

    def __len__(self) -> int:
        return len(self._topics)

    def edges(self, rank: int) -> NDArray[np.int64]:
        return self._topics[rank][0]

    def __getitem__(self, rank: int) -> Question:
        edges, outcome = self._topics[rank]
        anatomy, shares = self._candidates.anatomy, np.bincount(outcome) / len(outcome)
        typical = np.einsum("ij,ij->i", self._deviations, self._deviations)
        previews = {
            k: self._samples[np.where(outcome == k, typical, np.inf).argmin()]
            for k in np.argsort(-shares, kind="stable")[:MAX_ANSWERS]
            if shares[k]
        }
        if anatomy and anatomy.edges["is_link"][edges[0]]:
            return _about_junction(self._candidates, edges, previews, shares)
        return _about_vessel(self._candidates, edges, previews, np.pad(shares, (0, 3)))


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
    sums, sizes = member @ deviations, np.diff(member.indptr)
    between = np.einsum("ij,ij->i", sums, sums) / np.maximum(sizes, 1) / count
    by_chance = (deviations**2).sum() / count**2 * (sizes > 0) * (1 - sizes / count)
    # Outcomes past the last answer end in "cannot tell", which teaches nothing.
    return (between - by_chance).reshape(len(table), -1)[:, :MAX_ANSWERS].sum(axis=1)


def _topics(draft: Draft, samples: States) -> list[tuple[NDArray, NDArray]]:
    """Groups of edges that make one question, with the outcome in each sample."""
    candidates = draft.candidates
    seen = np.ascontiguousarray(readings(samples, candidates.kinds).T)
    is_link = (
        candidates.anatomy.edges["is_link"] if candidates.anatomy else np.zeros(len(seen), bool)
    )
    seen[is_link] = seen[is_link] > 0
    commonest = np.max([(seen == k).mean(axis=1) for k in range(3)], axis=0)
    doubtful = commonest < 1 - _DOUBT
    doubtful[list(draft.unsure)] = False

    edges = np.flatnonzero(doubtful)
    tips, scale = candidates.paths.tips[edges].reshape(-1, 2), candidates.scale
    a, b = edges[KDTree(tips).query_pairs(9 * scale, output_type="ndarray").T // 2]
    same_junction = is_link[a] & is_link[b]
    same_junction &= (candidates.ends[a, :, None] == candidates.ends[b, None]).any(axis=(1, 2))
    vessels = ~is_link[a] & ~is_link[b]
    differ = (seen[a[vessels]] != seen[b[vessels]]).mean(axis=1)
    vessels[vessels] = differ < 0.15 * (1 - commonest[a[vessels]])  # they move together
    joined = same_junction | vessels
    links = coo_array((np.ones(joined.sum()), (a[joined], b[joined])), shape=(len(seen),) * 2)
    group = connected_components(links, directed=False)[1][edges]
    order, topics = np.lexsort((-candidates.paths.lengths[edges], group)), []
    for members in np.split(edges[order], np.flatnonzero(np.diff(group[order])) + 1):
        if len(members) and not is_link[members[0]]:
            topics.append((members, seen[members[0]].astype(int)))
        elif len(members):
            topics += _junction_topics(members, seen)
    return topics


def _junction_topics(links: NDArray, seen: NDArray) -> list[tuple[NDArray, NDArray]]:
    """Ask about as many links together as a few answers can cover. Outcome 0 is the commonest."""
    links = links[np.argsort(-seen[links].var(axis=1), kind="stable")]
    topics: list[tuple[NDArray, NDArray]] = []
    while len(links):
        code, taken = np.zeros(seen.shape[1], int), []
        for link in links[:8]:
            finer = 2 * code + seen[link]
            if np.sort(np.bincount(finer))[-MAX_ANSWERS:].sum() >= 0.95 * len(code):
                code = finer
                taken.append(link)
        rank = np.argsort(np.argsort(-np.bincount(code), kind="stable"))
        topics.append((np.array(taken), rank[code]))
        links = links[~np.isin(links, taken)]
    return topics


def _about_vessel(
    candidates: Candidates, edges: NDArray, previews: dict, shares: NDArray
) -> Question:
    """The answers keep their places, so that the keys become a habit."""
    choices: list[tuple[int, str, dict]] = [(1, "Vessel", {"present": True})]
    if candidates.anatomy:
        choices = [
            (k, name, {"present": True, "vein": k == 2}) for k, name in ((1, "Artery"), (2, "Vein"))
        ]
    answers = []
    for k, label, values in [*choices, (0, "Not a vessel", {"present": False})]:
        preview = previews.get(k, next(iter(previews.values()))).copy()
        preview[edges] = k
        answers.append(
            Answer(label, float(shares[k]), decide(label.lower(), edges, **values), preview)
        )
    kind_is_open = min(shares[1:3]) > min(shares[0], 1 - shares[0])
    return Question("Artery or vein?" if kind_is_open else "Is this a vessel?", edges, answers)


def _about_junction(
    candidates: Candidates, edges: NDArray, previews: dict, shares: NDArray
) -> Question:
    labels = [_describe(candidates, edges, states) for states in previews.values()]
    answers = [
        Answer(
            label + " another way" * (label in labels[:i]),
            float(shares[k]),
            adopt(label.lower(), edges, states, kinds=1),
            states,
        )
        for i, (label, (k, states)) in enumerate(zip(labels, previews.items(), strict=True))
    ]
    text = "How do these vessels join?" if len(edges) > 1 else "Do these vessels join?"
    if {"They cross", "They branch"} <= set(labels):
        text = "Do these vessels cross or branch?"
    return Question(text, edges, answers)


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
        return "They cross and branch" if forks else "They cross"
    return "They branch" if forks else "One runs into the other"
