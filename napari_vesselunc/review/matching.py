"""Match two readings of one photograph, whose candidates differ wherever either drew."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from napari_vesselunc.graph.states import States, undirected
from napari_vesselunc.review.snapshot import Snapshot

_NEAR = 2.5  # frame pixels


def nearest_segments(ours: Snapshot, theirs: Snapshot) -> NDArray[np.int64]:
    """By our edge, their selected segment that runs along most of it, or -1."""
    paths, usable = ours.candidates.paths, theirs.trees.on & ~theirs.candidates.is_link
    found = _nearest(theirs, paths.points, usable)
    return np.where(paths.mean(found >= 0) > 0.5, _commonest(paths.owner, found, len(paths)), -1)


def as_our_states(ours: Snapshot, theirs: Snapshot) -> States:
    """Give their reconstruction on our candidates, by what is drawn at the same place."""
    mine, states, same = ours.candidates, theirs.reconstruction.states, _same_edges(ours, theirs)
    match = nearest_segments(ours, theirs)
    found = np.where(match >= 0, undirected(states, mine.kinds)[match], 0)
    # A link that only we have is theirs too if they join its two ends nearby.
    for link in np.flatnonzero(mine.is_link & (same < 0)).tolist():
        found[link] = ours.trees.on[link] and _kind_if_joined(ours, link, theirs)
    return np.where(same >= 0, states[same], found).astype(np.int8)


def only_theirs(ours: Snapshot, theirs: Snapshot) -> NDArray[np.int64]:
    """List the vessels, and then the joins, that they drew and our candidates cannot show."""
    candidates, trees = theirs.candidates, theirs.trees
    new = trees.on & (_same_edges(theirs, ours) < 0) & bool(candidates.anatomy)
    covered = _nearest(ours, candidates.paths.points, ~ours.candidates.is_link) >= 0
    missing = new & ~candidates.is_link & (candidates.paths.mean(covered) < 0.7)
    links = [
        link
        for link in np.flatnonzero(new & candidates.is_link & (trees.daughter >= 0)).tolist()
        if trees.length[link] > _NEAR / 2
        and not missing[[trees.parent[link], trees.daughter[link]]].any()
        and not _kind_if_joined(theirs, link, ours)
    ]
    return np.r_[np.flatnonzero(missing), links].astype(int)


def kind_table(ours: Snapshot, theirs: Snapshot) -> NDArray[np.float64]:
    """(our kinds, their kinds): frame pixels of the vessels off the disc that both drew."""
    trees, match = ours.trees, nearest_segments(ours, theirs)
    both = trees.on & ~ours.candidates.is_link & (match >= 0) & (trees.from_disc[:, 1] > 1)
    cell = 2 * ours.reconstruction.vein[both] + theirs.reconstruction.vein[match[both]]
    return np.bincount(cell, trees.length[both], 4).astype(float).reshape(2, 2)


def _same_edges(ours: Snapshot, theirs: Snapshot) -> NDArray[np.int64]:
    """By our edge, theirs with the same path, or -1."""
    known = {path.round(1).tobytes(): k for k, path in enumerate(theirs.candidates.paths)}
    return np.array([known.get(p.round(1).tobytes(), -1) for p in ours.candidates.paths], int)


def _nearest(snapshot: Snapshot, points: NDArray, among: NDArray) -> NDArray[np.int64]:
    """By point, the nearest of the edges `among`, or -1 if none is near."""
    scale = snapshot.candidates.scale
    lines = snapshot.candidates.paths.taking(among).resampled(scale)
    index = KDTree(lines.points).query(points, distance_upper_bound=_NEAR * scale)[1]
    return np.append(np.flatnonzero(among)[lines.owner], -1)[index]


def _commonest(owner: NDArray, values: NDArray, count: int) -> NDArray[np.int64]:
    pairs, sizes = np.unique(np.stack([owner, values])[:, values >= 0], axis=1, return_counts=True)
    found, order = np.full(count, -1), np.argsort(sizes, kind="stable")
    found[pairs[0, order]] = pairs[1, order]
    return found


def _kind_if_joined(ours: Snapshot, link: int, theirs: Snapshot) -> int:
    """1 or 2 if the segments at both ends of our link lie on one tree of theirs; else 0."""
    paths, sides = ours.candidates.paths, (ours.trees.parent[link], ours.trees.daughter[link])
    middles = [paths[edge if edge >= 0 else link] for edge in sides]
    a, b = _nearest(theirs, np.array([path[len(path) // 2] for path in middles]), theirs.trees.on)
    is_joined = min(a, b) >= 0 and theirs.trees.root[a] == theirs.trees.root[b]
    return int(is_joined) * (1 + int(theirs.reconstruction.vein[a]))
