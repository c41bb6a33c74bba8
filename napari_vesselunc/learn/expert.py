"""The choice among an image's candidates that best follows its expert labels."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components, dijkstra

from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.polylines import Polylines
from napari_vesselunc.graph.retina import retina_terms
from napari_vesselunc.graph.states import States
from napari_vesselunc.inference.map.dual import decompose
from napari_vesselunc.learn.labels import Labels, Web


@dataclass(frozen=True, eq=False)
class Expert:
    states: States
    known: NDArray[np.bool_]  # false where the labels give no kind, and so no topology
    is_vessel: NDArray[np.bool_]
    artery: NDArray[np.float64]  # 1 or 0 on clearly labelled segments, else NaN


def expert_choice(candidates: Candidates, labels: Labels) -> Expert:
    anatomy, unit = candidates.anatomy, labels.unit
    assert anatomy
    is_link, lines = candidates.is_link, candidates.paths.resampled(unit)
    length, tips = lines.lengths / unit, np.column_stack([lines.first[:-1], lines.first[1:] - 1])
    off = labels.share_off_vessel(lines)
    own = np.zeros(len(candidates.positions), int)
    own[candidates.ends[~is_link]] = np.flatnonzero(~is_link)[:, None]
    # Each node's probe lies a little way into its segment, clear of the junction.
    depth = np.minimum(4, np.diff(tips)[:, 0] // 2)
    probe = np.zeros(len(own), int)
    probe[candidates.ends[~is_link]] = (tips + np.outer(depth, [1, -1]))[~is_link]
    weights = np.zeros((len(candidates), 2, 2))  # edge, direction, kind
    pixels, shares = tuple(labels.pixels(lines.points).T), []
    unlabelled = labels.skeleton.nearest(lines.points, 2 * unit) >= 0
    for tree in labels.trees:
        unlabelled &= tree.nearest(lines.points, 2.5 * unit) < 0
    for kind, tree in enumerate(labels.trees):
        match = tree.nearest(lines.points, 2.5 * unit)
        on = (match >= 0) | labels.pure[kind][pixels] | unlabelled
        pure = (match >= 0) & labels.pure[kind][tuple(tree.points[match].T)]
        shares.append(lines.mean(pure))
        fit = np.where(
            off < 0.5, 1.4 * lines.mean(on) - 0.4 + 0.3 * shares[-1], lines.mean(on) - 0.8
        )
        rise = _rise(lines, match, _depths(tree, anatomy.disc)) / unit
        # A stub that lies across a labelled vessel covers little of it.
        covered = np.where(lines.mean(unlabelled) > 0.5, length, np.abs(rise))
        gain = fit * length + 0.5 * np.minimum(covered - 0.7 * length, 0)
        gain = gain + 0.4 * np.outer([1, -1], rise).clip(None, 0)
        weights[~is_link, :, kind] = -gain.T[~is_link]

        pairs = candidates.ends[is_link]
        places = lines.points[probe]
        along = tree.distances(places, places, 3 * unit, 80 * unit)[tuple(pairs.T)] / unit
        drawn = length[is_link] + depth[own[pairs]].sum(axis=1)
        joined = np.abs(along - drawn) < 0.3 * drawn + 5
        joined |= lines.mean(unlabelled)[is_link] > 0.3
        cost = np.where(joined, 0.12 * length[is_link] - 1, 9 + 0.1 * length[is_link])
        weights[is_link, :, kind] = (cost + 3 * (1 - lines.mean(on)[is_link]))[:, None]
    terms = retina_terms(candidates)
    for rule in "inward on disc", "link on disc":
        weights += 60 * terms.by_arc[rule].reshape(weights.shape)
    prices = {"root": 7, "root on disc": 1, "third branch": 2.5, "third branch on disc": 1}
    costs = terms.model(
        dict.fromkeys(terms.names, 0.0) | prices | {"fork turn": 0.3, "fork": 1, "tip": 2}
    ).costs
    states = decompose(
        terms.rules._replace(weights=np.append(weights, 0), costs=costs), 1e-3, 100
    ).best.states

    labelled = shares[0] + shares[1]
    known = (labelled > 0.2) | (off > 0.5) | (length < 8)
    known[is_link] = known[own[candidates.ends[is_link]]].all(axis=1)
    clear = ~is_link & (off <= 0.5) & (np.abs(shares[0] - shares[1]) > 0.3)
    return Expert(states, known, off <= 0.5, np.where(clear, shares[0] > shares[1], np.nan))


def _depths(tree: Web, disc: tuple[float, float, float] | None) -> NDArray:
    """Distance along each piece of a labelled tree from its point nearest to the disc."""
    piece = connected_components(tree.links, directed=False)[1]
    centre = disc[:2] if disc else tree.points.mean(axis=0)
    order = np.argsort(np.linalg.norm(tree.points - centre, axis=1))
    roots = order[np.unique(piece[order], return_index=True)[1]]
    return dijkstra(tree.links, indices=roots, min_only=True)


def _rise(lines: Polylines, match: NDArray, depths: NDArray) -> NDArray:
    """How much further from the root each line gets, not counting hops between vessels."""
    climb = np.diff(np.where(match >= 0, depths[match], np.nan), append=np.nan)
    return lines.sum(np.where(np.abs(climb) < 3 * np.hypot(*lines.steps.T), climb, 0))
