"""What can be wrong with a reconstruction, as weighted yes-or-no facts.

A fact says that a segment is present, that it is an artery, or that two places near each other
lie on one tree. Two ways of drawing the same junction agree on nearly all of them.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from napari_vesselunc.compiled import kernel
from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.states import States, undirected
from napari_vesselunc.inference.forest import find

_PLACES, _PAIRS, _NEAR = 600, 2000, 130.0  # the last in frame pixels


def facts(candidates: Candidates, samples: States) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    """Samples × facts, and their weights. Losing every vessel costs 1, as does every path."""
    segments = np.flatnonzero(~candidates.is_link)
    states, length = samples[:, segments], candidates.paths.lengths[segments]
    mass = (states > 0).mean(axis=0) * length
    share = length / max(mass.sum(), 1)
    anatomy = candidates.anatomy
    if not anatomy or not mass.any():
        return states > 0, share
    # The places must not depend on the samples, or the error would jump with each answer.
    rng, ends = np.random.default_rng(0), candidates.ends
    prior = length * candidates.probability[segments]
    nodes = ends[
        rng.choice(segments, _PLACES, p=prior / prior.sum()), rng.integers(2, size=_PLACES)
    ]
    near = KDTree(candidates.positions[nodes]).query_pairs(
        _NEAR * anatomy.scale, output_type="ndarray"
    )
    a, b = nodes[near[rng.permutation(len(near))[:_PAIRS]].T]
    # Whether trunks meet on the disc can rarely be seen, and matters to no measurement.
    *centre, radius = anatomy.disc or (0, 0, 0)
    off_disc = (np.linalg.norm(candidates.positions - centre, axis=1) > 0.7 * radius)[ends].any(
        axis=1
    )
    tree = components(ends, len(candidates.positions), off_disc, samples)
    joined = tree[:, a] == tree[:, b]
    by_path = np.full(len(a), 1 / max(joined.sum() / len(samples), 1))
    return np.hstack([states > 0, undirected(states, 2) == 1, joined]), np.r_[
        share, share, by_path
    ] / 2


def expected_error(candidates: Candidates, samples: States) -> float:
    """The share of the tree that a best guess at each fact is expected to get wrong."""
    truths, weights = facts(candidates, samples)
    chance = truths.mean(axis=0)
    return float(weights @ np.minimum(chance, 1 - chance))


@kernel
def components(
    ends: NDArray, node_count: int, usable: NDArray, samples: States
) -> NDArray[np.int32]:
    """Samples × nodes: equal numbers where selected, usable edges connect the nodes."""
    labels = np.empty((len(samples), node_count), np.int32)
    for sample in range(len(samples)):
        leader = labels[sample]
        for node in range(node_count):
            leader[node] = node
        for edge in range(len(ends)):
            if usable[edge] and samples[sample, edge]:
                leader[find(leader, ends[edge, 0])] = find(leader, ends[edge, 1])
        for node in range(node_count):
            leader[node] = find(leader, node)
    return labels
