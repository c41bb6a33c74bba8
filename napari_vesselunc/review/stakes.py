"""How much of the tree hangs on each candidate: the yardstick for questions and alternatives."""

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.compiled import kernel
from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.model import States

_REACH = 220.0  # frame pixels of vessel beyond a link that count as hanging on it
_JOIN = 0.5  # of that length, for a wrong join


def stakes(candidates: Candidates, samples: States) -> NDArray[np.float64]:
    """By edge, as a share of the whole tree: its length or, for a link, what it attaches."""
    length = candidates.paths.lengths
    if not candidates.anatomy:
        return length / max((samples > 0).mean(axis=0) @ length, 1)
    is_link, reach = candidates.anatomy.edges["is_link"], _REACH * candidates.anatomy.scale
    some = samples[:: max(1, len(samples) // 128)]
    beyond = _mean_beyond(candidates.ends, len(candidates.positions), length, some, reach)
    weight = np.where(is_link, _JOIN * beyond, length)
    return weight / max((some > 0).mean(axis=0) @ (length * ~is_link), 1)


def expected_error(candidates: Candidates, samples: States) -> float:
    """The share of the tree on which one sample is expected to differ from another."""
    truths, edges = facts(candidates, samples)
    chance = truths.mean(axis=0)
    return float(stakes(candidates, samples)[edges] @ (2 * chance * (1 - chance)))


def readings(samples: States, kinds: int) -> NDArray[np.int8]:
    """States without their direction: 0 absent, else 1 + kind."""
    return np.array([0, *range(1, kinds + 1), *range(1, kinds + 1)], np.int8)[samples]


def facts(candidates: Candidates, samples: States) -> tuple[NDArray[np.bool_], NDArray[np.int64]]:
    """Samples × yes-or-no facts (an edge is present; a segment is an artery), and their edges."""
    edges = np.arange(len(candidates))
    if not candidates.anatomy:
        return samples > 0, edges
    segments = edges[~candidates.anatomy.edges["is_link"]]
    return np.hstack([samples > 0, samples[:, segments] & 1 == 1]), np.r_[edges, segments]


@kernel
def _mean_beyond(
    ends: NDArray, count: int, length: NDArray, samples: States, reach: float
) -> NDArray:
    total, seen = np.zeros(len(ends)), np.zeros(len(ends))
    upward, below = np.empty(count, np.int64), np.empty(count)
    parent, children = np.empty(count, np.int64), np.empty(count, np.int64)
    for states in samples:
        for node in range(count):
            upward[node], below[node], children[node] = -1, 0.0, 0
        for edge, state in enumerate(states):
            if state:
                tail, head = ends[edge, int(state > 2)], ends[edge, int(state <= 2)]
                upward[head], parent[head] = edge, tail
                children[tail] += 1
        for node in range(count):
            while children[node] == 0 and upward[node] >= 0:
                edge, children[node] = upward[node], -1
                total[edge] += min(below[node], reach)
                seen[edge] += 1
                below[parent[node]] += below[node] + length[edge]
                node = parent[node]
                children[node] -= 1
    for edge in range(len(ends)):
        total[edge] = total[edge] / seen[edge] if seen[edge] else reach / 4
    return total
