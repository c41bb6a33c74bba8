"""Turn what other visits show, and what their graders decided, into evidence for one visit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from napari_vesselunc.errors import InputError
from napari_vesselunc.follow.alignment import IN_PLACE, align
from napari_vesselunc.follow.matching import Placed, objection
from napari_vesselunc.follow.missed import missed_vessels
from napari_vesselunc.graph.carried import Carried, Lent
from napari_vesselunc.graph.edits import FREE, Edit
from napari_vesselunc.review.snapshot import Snapshot

SEEN, SETTLED, REVIEWED, DECIDED = range(4)
"""How far another visit's edge can be trusted: from its photograph alone, to its grader's word."""

# Energies by trust, for a segment of 25 frame pixels or for a link.
_KIND = np.array([0.0, 3.0, 4.0, 8.0])
_PRESENT = np.array([0.3, 0.5, 2.5, 5.0])
_ABSENT = np.array([0.0, 0.0, 1.0, 9.0])
_JOINED = np.array([0.0, 0.5, 1.0, 2.0])
_APART = np.array([0.0, 1.0, 3.0, 6.0])
_LOOKS = 0.3  # for each unit of the other photograph's log-odds of an artery
_PROBE, _JUNCTION = 5, 12.0  # points into a segment, and frame pixels about a decided link


def is_reviewed(snapshot: Snapshot) -> bool:
    return snapshot.draft.edit_count > 0 or snapshot.draft.status == "done"


def carry_from(snapshot: Snapshot, sources: Sequence[Snapshot]) -> Edit:
    """Align other visits to this one, and make the edit that gives it their evidence."""
    others = []
    for source in sources:
        alignment = align(snapshot, source)
        if (
            reason := objection(snapshot) or objection(source) or alignment.reason
        ) or not alignment.warp:
            raise InputError(f"nothing is carried from {source.document.subject.name}, as {reason}")
        others.append(Placed.of(source, alignment.warp, snapshot.candidates))
    return carry_edit(Placed.of(snapshot, IN_PLACE, snapshot.candidates), others)


def renewal(fresh: Snapshot, old: Snapshot) -> Edit:
    """Make the edit that carries a review onto new candidates of its own photograph.

    What a person said of the photograph itself holds as it is.
    """
    now, before = old.candidates.anatomy, old.document.unedited.anatomy
    edit = carry_from(fresh, [old])
    assert now and before
    return replace(
        edit,
        disc=now.disc if now.disc != before.disc else None,
        fovea=now.fovea if now.fovea != before.fovea else None,
        no_fovea=bool(before.fovea and not now.fovea),
        note=old.draft.note or None,
        micrometres=old.draft.micrometres or None,
    )


def carry_edit(visit: Placed, others: Sequence[Placed], settled: Sequence[Placed] = ()) -> Edit:
    """Make the edit that gives a visit the evidence of `others`.

    Those that are `settled` have had theirs already, so their kinds are followed.
    """
    drawing = missed_vessels(visit, [(o, _trust(o, False) == DECIDED) for o in others])
    if drawing.drawn:
        visit = Placed.of(visit.snapshot.after(drawing), visit.warp, visit.candidates)
    candidates = visit.candidates
    costs = np.zeros((len(candidates), 2))
    reading, trust = np.zeros(len(candidates), int), np.full(len(candidates), -1)
    contested = np.zeros(len(candidates), bool)
    for other in others:
        theirs = _trust(other, other in settled)
        found = _segments(visit, other, theirs)
        for table, links in zip(found, _links(visit, other, theirs), strict=True):
            table[candidates.is_link] = links
        more, says, level = found
        costs += more
        reading, trust = np.where(level > trust, says, reading), np.maximum(level, trust)
        is_other_kind = (level >= 0) & (says * visit.readings == 2) & ~candidates.is_link
        contested |= is_other_kind
    graded = trust == DECIDED
    contested &= trust < REVIEWED
    rows = zip(
        *costs.round(2).T.tolist(), *(a.tolist() for a in (reading, graded, contested)), strict=True
    )
    lent = tuple(Lent(edge, *row) for edge, row in enumerate(rows) if any(row))
    names = tuple(other.snapshot.document.subject.name for other in others)
    return replace(drawing, carried=Carried(names, lent))


def _trust(other: Placed, is_settled: bool) -> NDArray[np.int64]:
    """By edge. A review that is marked done vouches for all that it shows."""
    draft = other.snapshot.draft
    decided = (draft.values != FREE).any(axis=1) | (draft.status == "done") & (other.readings > 0)
    usual = REVIEWED if is_reviewed(other.snapshot) else SETTLED if is_settled else SEEN
    return np.where(decided, DECIDED, usual)


def _segments(visit: Placed, other: Placed, trust: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """By edge: (edges, 2) costs, the other visit's reading, and its trust, or -1 for no word."""
    paths, anatomy = visit.candidates.paths, other.candidates.anatomy
    assert anatomy
    asked = ~visit.candidates.is_link[paths.owner]
    drawn = visit.counterparts(other, asked, other.readings[other.owner] > 0)
    refused = (other.readings == 0) & (trust == DECIDED) & ~other.candidates.is_link
    is_bare = (drawn < 0) | other.candidates.is_link[other.owner[drawn]]  # a link may stand in
    denied = visit.counterparts(other, asked & is_bare, refused[other.owner])
    drawn[denied >= 0] = -1
    edge = other.owner[np.maximum(drawn, denied)]
    says = np.where(drawn >= 0, other.readings[edge], 0)
    level = np.where((drawn >= 0) | (denied >= 0), trust[edge], min(trust.min(), REVIEWED))
    unmatched = asked & (drawn < 0) & (denied < 0)
    speaks = asked.copy()
    speaks[unmatched] = other.sees(paths.points[unmatched])

    for_artery = _KIND[level] * (3 - 2 * says) + _LOOKS * anatomy.edges["artery"][edge]
    for_artery = paths.mean(speaks * (says > 0) * for_artery)
    against = paths.mean(speaks * np.where(says > 0, -_PRESENT[level], _ABSENT[level]))
    size = np.sqrt(np.minimum(paths.lengths / visit.candidates.scale, 150) / 25)
    costs = size[:, None] * (against[:, None] + np.outer(for_artery, [-1, 1]).clip(0))
    shares = np.column_stack([paths.mean(speaks & (says == k)) for k in range(3)])
    reading = shares.argmax(axis=1)
    agreeing = speaks & (says == reading[paths.owner])
    levels = paths.quantile(np.where(agreeing, level, -1), 0.4)
    return costs, reading, levels.astype(int)


def _links(visit: Placed, other: Placed, trust: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """The same by link: whether the other visit's trees join its two ends by as short a way."""
    candidates, paths, scale = visit.candidates, visit.candidates.paths, visit.candidates.scale
    is_link, tips = candidates.is_link, np.column_stack([paths.first[:-1], paths.first[1:] - 1])
    # A node's probe lies a little way into its segment, clear of the junction.
    depth, probe = (
        np.minimum(_PROBE, np.diff(tips)[:, 0] // 2),
        np.zeros(len(candidates.positions), int),
    )
    probe[candidates.ends[~is_link]] = (tips + np.outer(depth, [1, -1]))[~is_link]
    probes, is_drawn = probe[candidates.ends[is_link]], other.readings[other.owner] > 0
    asked = np.isin(np.arange(len(paths.points)), probes)
    found = visit.counterparts(other, asked, is_drawn)[probes]
    speaks = (found >= 0).all(axis=1)

    lead = np.linalg.norm(paths.points[probes] - paths.tips[is_link], axis=2).sum(axis=1)
    drawn = paths.lengths[is_link] + lead
    is_joined = np.abs(_way(other, found) - drawn) < 0.3 * drawn + 6 * scale
    level = np.full(len(found), min(trust.min(), REVIEWED))
    decided = ((trust == DECIDED) & other.candidates.is_link)[other.owner]
    middles = paths.tips[is_link].mean(axis=1)
    level[KDTree(other.points[decided]).query(middles)[0] < _JUNCTION * scale] = DECIDED
    costs = speaks * np.where(is_joined, -_JOINED[level], _APART[level])
    # Many drawings join the same vessels, so only a link that joins others goes against it.
    return costs[:, None], np.zeros(len(found), int), np.where(speaks & ~is_joined, level, -1)


def _way(visit: Placed, pairs: NDArray) -> NDArray[np.float64]:
    """The length along a visit's trees between (n, 2) of its points."""
    candidates, paths, on = visit.candidates, visit.candidates.paths, visit.readings > 0
    steps = np.hypot(*paths.steps.T)
    along, edges = np.cumsum(steps) - steps, paths.owner[pairs]
    from_source = along[pairs] - along[paths.first[edges]]
    to_ends = np.stack([from_source, paths.lengths[edges] - from_source], axis=2)
    used, nodes = np.unique(np.r_[candidates.ends[on].ravel(), 0], return_inverse=True)
    graph = csr_array((paths.lengths[on] + 1e-6, nodes[:-1].reshape(-1, 2).T), (len(used),) * 2)
    between = dijkstra(graph, directed=False, limit=150 * candidates.scale)
    ends = np.searchsorted(used, candidates.ends[edges]).clip(0, len(used) - 1)
    ways = (
        between[ends[:, 0, :, None], ends[:, 1, None]]
        + to_ends[:, 0, :, None]
        + to_ends[:, 1, None]
    )
    direct = np.abs(from_source[:, 0] - from_source[:, 1])
    return np.where(edges[:, 0] == edges[:, 1], direct, ways.min(axis=(1, 2)))
