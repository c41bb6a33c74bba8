"""Whole vessel segments, and the links that might join their ends."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy.spatial import KDTree

from napari_vesselunc.graph.model import MAX_DEGREE
from napari_vesselunc.graph.polylines import Polylines, unit
from napari_vesselunc.graph.retina import ROOT_ZONE
from napari_vesselunc.imaging.centrelines import centred, smoothed
from napari_vesselunc.imaging.network import Maps, at
from napari_vesselunc.imaging.skeleton import joints, ridge_branches

_SHORTEST = 7.0  # a shorter branch is just a part of its junction
_RIM = 6.0  # a line that stays this near the edge of the field is that edge
_SURE = 0.45  # a branch is cut where its score passes this, so that faint parts are decided apart
_LONGEST_SHARED, _LONGEST_JUMP = 80.0, 70.0
_NEAR = 16.0  # ends this close need not face each other squarely
_MAX_LINKS = MAX_DEGREE // 2  # at one end; the rest is room for edits


@dataclass(frozen=True, eq=False)
class Layout:
    """In the frame. Segment `s` runs from node `2 * s` to node `2 * s + 1`."""

    segments: Polylines
    headings: NDArray[np.float64]  # by node: out of its segment
    arms: NDArray[np.int64]  # by node: segments that meet at its junction
    pairs: NDArray[np.int64]  # links × nodes
    links: Polylines
    passed: NDArray[np.int64]  # by link: segments that it runs along; -1 where it jumps a gap
    overlap: NDArray[np.float64]  # by link: their length

    @property
    def positions(self) -> NDArray[np.float64]:
        return self.segments.tips.reshape(-1, 2)


def lay_out(maps: Maps) -> Layout:
    branches = _cut(ridge_branches(maps.centreline), maps)
    along_rim = branches.quantile(at(maps.frame.depth, branches.points), 0.8) < _RIM
    branches = branches.taking(~along_rim | (branches.lengths < 3 * _RIM))
    meeting = joints(branches)
    degree = np.bincount(meeting.ravel())[meeting]
    in_crossing = (branches.lengths < 12) & (
        branches.mean(at(maps.crossing, branches.points)) > 0.4
    )
    inner = (degree > 2).all(axis=1)
    # On the disc no link will draw a junction, so the segments must.
    on_disc = maps.disc_radii(branches.tips.reshape(-1, 2)).reshape(-1, 2) < ROOT_ZONE - 0.1
    is_segment = (branches.lengths >= _SHORTEST) & ~(inner & in_crossing)
    is_segment |= on_disc.all(axis=1) & (branches.lengths >= _SHORTEST / 2)
    degree = np.where(on_disc, 1, degree)
    is_segment &= meeting[:, 0] != meeting[:, 1]
    segments = centred(_trimmed(branches.taking(is_segment), degree[is_segment]), maps.centreline)
    headings = end_headings(segments)
    routes, arms = _routes(branches, meeting, is_segment)
    positions = segments.tips.reshape(-1, 2)
    for pair in _jumps(positions, headings, arms, maps.disc_radii(positions)):
        routes.setdefault(pair, None)

    pairs, through = np.array(list(routes), int).reshape(-1, 2), list(routes.values())
    passed = np.array(
        [-1 if r is None else sum(is_segment[b // 2] for b in r) for r in through], int
    )
    lengths = (branches.lengths * is_segment).tolist()
    overlap = np.array([sum(lengths[b // 2] for b in route or ()) for route in through], float)
    ends, out = positions[pairs], headings[pairs]
    chord = unit(ends[:, 1] - ends[:, 0])
    turn = 2 - (out[:, 0] * chord).sum(axis=1) + (out[:, 1] * chord).sum(axis=1)
    kept = ((passed == 0) | (turn < 1.4)) & _among_best(pairs, turn + np.abs(passed))
    through = [route for route, keep in zip(through, kept, strict=True) if keep]
    links = _drawn(ends[kept], out[kept], branches, through, overlap[kept] > 16)
    return Layout(segments, headings, arms, pairs[kept], links, passed[kept], overlap[kept])


def end_headings(segments: Polylines, points: int = 6) -> NDArray[np.float64]:
    start, stop = segments.first[:-1], segments.first[1:] - 1
    inside = np.column_stack([np.minimum(start + points, stop), np.maximum(stop - points, start)])
    return unit(segments.tips - segments.points[inside]).reshape(-1, 2)


def _cut(branches: Polylines, maps: Maps) -> Polylines:
    """Where they turn faint, and where they pass through the disc and so are two trees."""
    sure = scipy.ndimage.uniform_filter1d(at(maps.centreline, branches.points), 5) > _SURE
    radii = maps.disc_radii(branches.points)
    nearest = np.lexsort((radii, branches.owner))[branches.first[:-1]]
    ends = np.minimum(radii[branches.first[:-1]], radii[branches.first[1:] - 1])
    deepest = nearest[(radii[nearest] < 0.7) & (ends > radii[nearest] + 0.2)]
    cuts, pieces = np.union1d(np.flatnonzero(sure[1:] != sure[:-1]), deepest).tolist()[::-1], []
    for start, stop in pairwise(branches.first.tolist()):
        while cuts and cuts[-1] < stop:
            if start + 12 <= (cut := cuts.pop()) < stop - 12:
                pieces.append(branches.points[start : cut + 1])
                start = cut
        pieces.append(branches.points[start:stop])
    return Polylines.of(pieces)


def _trimmed(branches: Polylines, degree: NDArray) -> Polylines:
    """Leave room for the links: thinning bends the last pixels before a junction anyway."""
    most = (np.diff(branches.first)[:, None] - 3) // 2
    trims = np.minimum(np.minimum(degree - 1, 2), most).tolist()
    return Polylines.of(
        line[a : len(line) - b] for line, (a, b) in zip(branches, trims, strict=True)
    )


def _routes(
    branches: Polylines, meeting: NDArray, is_segment: NDArray
) -> tuple[dict[tuple[int, int], list[int] | None], NDArray]:
    """Pairs of ends that the skeleton joins, with the branch ends entered on the shortest way."""
    joint_of, lengths, counted = (
        meeting.ravel().tolist(),
        branches.lengths.tolist(),
        is_segment.tolist(),
    )
    at_joint = defaultdict(list)
    for end, joint in enumerate(joint_of):
        at_joint[joint].append(end)
    node_of = {int(end): node for node, end in enumerate(np.flatnonzero(is_segment.repeat(2)))}
    routes: dict[tuple[int, int], list[int] | None] = {}
    arms = np.ones(len(node_of), int)
    for start, node in node_of.items():
        reached, front = set(), [(0, 0.0, joint_of[start], [start][:0])]
        while front:
            front.sort(reverse=True)
            passed, length, joint, route = front.pop()
            if joint in reached:
                continue
            reached.add(joint)
            for end in at_joint[joint]:
                branch = end // 2
                if branch == start // 2 or (route and route[-1] == end ^ 1):
                    continue
                if counted[branch]:
                    arms[node] += not passed
                    # A stretch can only be shared between two junctions.
                    if node < node_of[end] and (not passed or len(at_joint[joint]) > 2):
                        routes.setdefault((node, node_of[end]), route)
                further, beyond = length + lengths[branch], passed + counted[branch]
                short = beyond <= 2 and further <= _LONGEST_SHARED / max(beyond, 1) ** 0.5
                if short and (route or len(at_joint[joint]) > 2 or not counted[branch]):
                    front.append((beyond, further, joint_of[end ^ 1], [*route, end]))
    return routes, arms


def _jumps(positions: NDArray, headings: NDArray, arms: NDArray, radii: NDArray) -> list:
    """Ends that face each other across a gap or another vessel, and near ones by the disc."""
    a, b = KDTree(positions).query_pairs(_LONGEST_JUMP, output_type="ndarray").T
    chord = positions[b] - positions[a]
    way, near = unit(chord), np.hypot(*chord.T) < _NEAR
    facing = np.minimum((headings[a] * way).sum(axis=1), -(headings[b] * way).sum(axis=1))
    loose = (np.minimum(arms[a], arms[b]) == 1) | (np.maximum(radii[a], radii[b]) < 1.3)
    loose &= np.maximum(radii[a], radii[b]) >= ROOT_ZONE
    kept = (a // 2 != b // 2) & loose & (facing > np.where(near, 0.5, 0.8))
    return sorted(zip(a[kept].tolist(), b[kept].tolist(), strict=True))


def _among_best(pairs: NDArray, cost: NDArray) -> NDArray:
    nodes = pairs.ravel()
    order = np.lexsort((cost.repeat(2), nodes))
    rank = np.empty(len(nodes), int)
    rank[order] = np.arange(len(nodes)) - np.searchsorted(nodes[order], nodes[order])
    return rank.reshape(-1, 2).max(axis=1) < _MAX_LINKS


def _drawn(
    ends: NDArray, headings: NDArray, branches: Polylines, routes: list, is_long: NDArray
) -> Polylines:
    """Short links are cubic curves that continue both segments; long ones follow the skeleton."""
    straight = Polylines(ends.reshape(-1, 2), 2 * np.arange(len(ends) + 1)).resampled(1.5)
    owner = straight.owner
    t = (np.arange(len(owner)) - straight.first[owner]) / (np.diff(straight.first) - 1)[owner]
    chord = (ends[:, 1] - ends[:, 0])[owner]
    leave, arrive = (headings[owner, k] * straight.chords[owner, None] for k in (0, 1))
    bulge = (1 - t)[:, None] * (leave - chord) + t[:, None] * (arrive + chord)
    curves = list(Polylines(straight.points + 0.7 * (t * (1 - t))[:, None] * bulge, straight.first))
    long = np.flatnonzero(is_long)
    chains = []
    for link in long:
        middle = np.vstack([branches[end // 2][:: -1 if end % 2 else 1] for end in routes[link]])
        chains.append(np.vstack([ends[link, :1], middle[3:-3:2], ends[link, 1:]]))
    for link, line in zip(long, smoothed(Polylines.of(chains), 6), strict=True):
        curves[link] = line
    return Polylines.of(curves)
