"""Group what is uncertain into topics, so that variables that move together make one question."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.edits import Draft
from napari_vesselunc.graph.junctions import groups
from napari_vesselunc.graph.states import States, undirected
from napari_vesselunc.review.questions.expected_error import components

MAX_ANSWERS = 4
DOUBT = 0.02  # an outcome rarer than this raises no question
_STRETCH = 22.0  # frame pixels: a shorter segment between two junctions is a part of one


class Topic(NamedTuple):
    """About a vessel, the outcome is a reading. At a junction, 0 is the commonest outcome."""

    edges: NDArray[np.int64]  # segments; or links whose two ends may or may not be joined
    outcome: NDArray[np.int64]  # in each sample
    deciding: NDArray[np.int64]  # the edges that an answer may fix


def topics(draft: Draft, samples: States, checkpoint: Callable[[], object]) -> list[Topic]:
    candidates, askable = draft.candidates, np.ones(len(draft.candidates), bool)
    askable[list(draft.unsure)] = False
    found = []
    for topic in chain(
        _vessels(candidates, samples, askable), _junctions(candidates, samples, askable)
    ):
        checkpoint()
        found.append(topic)
    return found


def _stretches(candidates: Candidates) -> NDArray[np.bool_]:
    if not candidates.anatomy:
        return np.zeros(len(candidates), bool)
    between = (candidates.anatomy.nodes["arms"][candidates.ends] > 2).all(axis=1)
    return ~candidates.is_link & between & (candidates.paths.lengths < _STRETCH * candidates.scale)


def joined(candidates: Candidates, samples: States, links: NDArray) -> NDArray[np.bool_]:
    """Links × samples: whether its two ends are joined within their junction, by any route."""
    local = candidates.is_link | _stretches(candidates)
    piece = components(candidates.ends, len(candidates.positions), local, samples)
    return np.ascontiguousarray(
        (piece[:, candidates.ends[links, 0]] == piece[:, candidates.ends[links, 1]]).T
    )


def _split(labels: NDArray, order: NDArray) -> list[NDArray]:
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1) if len(order) else []


def _vessels(candidates: Candidates, samples: States, askable: NDArray) -> list[Topic]:
    edges = np.flatnonzero(askable & ~candidates.is_link)
    seen = np.ascontiguousarray(undirected(samples[:, edges], candidates.kinds).T)
    doubt = 1 - np.max([(seen == reading).mean(axis=1) for reading in range(3)], axis=0)
    edges, seen, doubt = edges[doubt > DOUBT], seen[doubt > DOUBT], doubt[doubt > DOUBT]
    tips = candidates.paths.tips[edges].reshape(-1, 2)
    a, b = KDTree(tips).query_pairs(9 * candidates.scale, output_type="ndarray").T // 2
    together = (seen[a] != seen[b]).mean(axis=1) < 0.15 * doubt[a]
    group = groups(len(edges), a[together], b[together])
    order = np.lexsort((-candidates.paths.lengths[edges], group))
    return [
        Topic(edges[part], seen[part[0]].astype(int), edges[part]) for part in _split(group, order)
    ]


def _junctions(candidates: Candidates, samples: States, askable: NDArray) -> Iterator[Topic]:
    if not candidates.anatomy:
        return
    ends, stretch, share = candidates.ends, _stretches(candidates), (samples > 0).mean(axis=0)
    used = (candidates.is_link | stretch) & (share > DOUBT / 2)
    junction = groups(len(candidates.positions), *ends[used].T)[ends]
    open_links = np.flatnonzero(candidates.is_link & (share > 0) & (share < 1))
    outer = candidates.is_link & ~np.isin(ends, ends[stretch]).any(axis=1) & (share > 0)
    links = np.flatnonzero(outer & askable & (junction[:, 0] == junction[:, 1]))
    seen = joined(candidates, samples, links)
    balance = np.abs(seen.mean(axis=1) - 0.5)
    doubtful = np.flatnonzero(balance < 0.5 - DOUBT)
    sources, targets = junction[open_links].T.copy()
    for part in _split(
        junction[links, 0], doubtful[np.lexsort((balance[doubtful], junction[links[doubtful], 0]))]
    ):
        here = junction[links[part[0]], 0]
        nearby = open_links[(sources == here) | (targets == here)]
        while len(part):  # ask about as many pairs together as a few answers can cover
            code, taken = np.zeros(len(samples), int), []
            for row in part[:6]:
                finer = 2 * code + seen[row]
                if np.sort(np.bincount(finer))[-MAX_ANSWERS:].sum() >= 0.96 * len(code):
                    code = finer
                    taken.append(row)
            rank = np.argsort(np.argsort(-np.bincount(code), kind="stable"))
            yield Topic(links[taken], rank[code], nearby)
            part = np.array([row for row in part if row not in taken], int)
