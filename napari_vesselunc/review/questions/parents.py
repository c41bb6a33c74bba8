"""Where each large tree that does not reach the disc most likely comes from."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.polylines import unit
from napari_vesselunc.review.snapshot import Snapshot
from napari_vesselunc.review.trees import LARGE

_FURTHEST, _AT_THE_RIM, _HEADING = 70.0, 14.0, 10.0  # frame pixels
_ASIDE = 2.5  # what a pixel to the side of a vessel's heading counts, against one ahead


class Parent(NamedTuple):
    vein: bool
    on_branch: NDArray  # a point
    line: NDArray  # (2, 2): from the branch's end to the parent
    is_disc: bool


def likely_parents(snapshot: Snapshot) -> dict[int, tuple[Parent, ...]]:
    """By root node, the best parent of each kind that is near enough, if there is any."""
    trees, candidates, anatomy = snapshot.trees, snapshot.candidates, snapshot.candidates.anatomy
    if not (anatomy and anatomy.disc):
        return {}
    paths, scale, found = candidates.paths, candidates.scale, {}
    trunk = (trees.rooted & ~candidates.is_link & (trees.from_disc[:, 1] > 1))[paths.owner]
    points, owner = paths.points[trunk], paths.owner[trunk]
    is_vein = snapshot.reconstruction.vein[owner]
    tops = trees.on & (trees.parent < 0) & ~trees.rooted & (trees.carried >= 2 * LARGE)
    for edge in np.flatnonzero(tops & ~candidates.is_link).tolist():
        if anatomy.nodes["rim"][trees.tail[edge]] < _AT_THE_RIM * scale:
            continue  # it comes from outside the picture
        path = paths[edge][:: -1 if snapshot.reconstruction.backward[edge] else 1]
        inside = path[np.abs(np.linalg.norm(path - path[0], axis=1) - _HEADING * scale).argmin()]
        heading = unit(path[0] - inside)
        too_thin = np.maximum(trees.width[edge] / trees.width[owner] - 1.2, 0)
        cost = _cost(points - path[0], heading) / scale + 60 * too_thin
        rim = anatomy.disc[:2] + 0.9 * anatomy.disc[2] * unit(path[0] - anatomy.disc[:2])
        to_disc, parents = _cost(rim[None] - path[0], heading)[0] / scale, []
        for vein in (False, True):
            own = np.append(np.where(is_vein == vein, cost, np.inf), to_disc)
            if own.min() < _FURTHEST:
                end = np.vstack([points, rim])[own.argmin()]
                line, is_disc = np.stack([path[0], end]), bool(own.argmin() == len(points))
                parents.append(Parent(vein, path[len(path) // 2], line, is_disc))
        if parents:
            found[int(trees.root[edge])] = tuple(parents)
    return found


def _cost(offsets: NDArray, heading: NDArray) -> NDArray:
    ahead, aside = offsets @ heading, offsets @ (heading[::-1] * [1, -1])
    return np.hypot(ahead * np.where(ahead < 0, 2 * _ASIDE, 1), _ASIDE * aside)
