"""Find where each large vessel may be wrong, and what an answer about it would be worth.

Each error of a sample is laid to the edge at which it begins, so no two doubts are worth the same
mistake. The samples are too sure on other cameras, so a branch's own colour has a say as well.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from napari_vesselunc.graph.edits import FREE, VEIN
from napari_vesselunc.graph.states import States, undirected
from napari_vesselunc.measure.zones import ZONES
from napari_vesselunc.review.carrying import carried_edges
from napari_vesselunc.review.questions.legibility import legibility
from napari_vesselunc.review.questions.parents import Parent, likely_parents
from napari_vesselunc.review.snapshot import Snapshot
from napari_vesselunc.review.trees import LARGE, Trees

_SHOWN = 90.0  # frame pixels of a vessel that a question points at
_MAIN_WIDTH, _MAIN_COUNT, _LEGIBLE = 3.0, 7, 0.3
# What counts beside the area that the samples give to the other kind: the area that they call no
# vessel, that its own colour contradicts, that another visit disputes, and that is detached.
_ABSENT, _COLOUR, _DISPUTED, _DETACHED = 0.1, 0.15, 0.6, 0.15
# A tree that the model is sure of is wrong this often; hardly ever, though, with a larger area.
_SURE_AND_WRONG, _MIDDLING = 0.12, 2500.0


class Doubt(NamedTuple):
    edge: int  # where it begins
    stretch: NDArray[np.int64]  # the segments to look at
    worth: float  # the share of all vessels' area that an answer is expected to put right
    chance: float  # that it is wrong
    absent: float  # the chance that it is no vessel
    is_twig: bool  # small, or hard to see
    is_main: bool  # it may count in CRAE or CRVE
    parents: tuple[Parent, ...]  # if it is detached


def doubts(snapshot: Snapshot, samples: States, least: float = 0.0) -> list[Doubt]:
    """List one doubt for each large vessel that is worth `least`, the most rewarding first."""
    trees, draft, is_link = snapshot.trees, snapshot.draft, snapshot.candidates.is_link
    if not snapshot.candidates.anatomy or not trees.on.any():
        return []
    area, is_open = (
        trees.area * trees.on * (trees.from_disc[:, 1] > 1),
        draft.values[:, VEIN] == FREE,
    )
    is_open &= ~carried_edges(draft, snapshot.reconstruction.states)[0]  # answered at another visit
    at_stake, vessel = trees.sum_hanging(area * is_open), _vessel_numbers(trees)
    begun = _errors_begun(snapshot, samples, area * is_open)
    unexpected = _unexpected(snapshot, area * is_open)
    is_answered = np.isin(vessel, vessel[trees.on & ~is_open])
    askable = trees.on & ~is_link & is_open & (at_stake >= LARGE / 2)
    askable[list(draft.unsure)] = False
    clear, main, parents = legibility(snapshot), _main_edges(snapshot), likely_parents(snapshot)
    in_order, found = trees.order[askable[trees.order]], []
    # No answer mends more than all that begins along its vessel, which rules out most at once.
    bound, total = np.bincount(vessel[askable], begun[askable], len(vessel)), area.sum()
    bound += _DETACHED * at_stake * np.isin(trees.root, list(parents))
    for number in np.unique(vessel[askable & (bound[vessel] + unexpected >= least * total)]):
        edges = in_order[vessel[in_order] == number]
        # An answer at one edge mends the errors that begin there, and those that began before.
        worth = np.cumsum(begun[edges] / at_stake[edges]) * at_stake[edges]
        worth += unexpected[edges] * ~is_answered[edges]
        own = parents.get(int(trees.root[number]), ()) if trees.parent[edges[0]] < 0 else ()
        best = 0 if own else int(worth.argmax())
        edge, stretch = int(edges[best]), _stretch(trees, edges[best])
        visible = np.average(clear[stretch], weights=trees.length[stretch] + 1e-9)
        share = (worth[best] + bool(own) * _DETACHED * at_stake[edge]) * visible / total
        is_main = bool(main[trees.hanging(edge)].any())
        is_twig = bool(at_stake[edge] < 2 * LARGE or visible < _LEGIBLE)
        chance, absent = worth[best] / at_stake[edge], 1 - (samples[:, stretch] > 0).mean()
        found.append(Doubt(edge, stretch, share, chance, absent, is_twig, is_main, own))
    return sorted((doubt for doubt in found if doubt.worth >= least), key=lambda d: -d.worth)


def _errors_begun(snapshot: Snapshot, samples: States, area: NDArray) -> NDArray[np.float64]:
    """By edge, the expected wrong area that hangs on it, where its parent is right."""
    trees, seen = snapshot.trees, undirected(samples, 2)
    differs = (seen != undirected(snapshot.reconstruction.states, 2)) & trees.on
    weight = differs * np.where(seen > 0, np.float32(1), np.float32(_ABSENT))
    # Another drawing of a junction is no error, so a link is as the segment before it.
    links = np.flatnonzero(snapshot.candidates.is_link & trees.on)
    differs[:, links] = differs[:, trees.parent[links]] & (trees.parent[links] >= 0)
    begins = differs & ~(differs[:, trees.parent] & (trees.parent >= 0))
    return (begins * trees.sum_hanging(weight * area.astype(np.float32))).mean(axis=0)


def _unexpected(snapshot: Snapshot, area: NDArray) -> NDArray[np.float64]:
    """By edge, the wrong area to allow for beyond what the samples show."""
    anatomy, trees, best = snapshot.candidates.anatomy, snapshot.trees, snapshot.reconstruction
    assert anatomy
    segments, at_stake = area * ~snapshot.candidates.is_link, trees.sum_hanging(area)
    agrees = anatomy.edges["artery"] * np.where(best.vein, -1, 1)
    mean = trees.sum_hanging(segments * agrees) / (trees.sum_hanging(segments) + 1e-9)
    disputed = snapshot.draft.carried.against(undirected(best.states, 2))[1]
    return (
        _COLOUR * expit(-mean) * at_stake
        + _DISPUTED * trees.sum_hanging(disputed * area)
        + _SURE_AND_WRONG * np.minimum(at_stake, _MIDDLING) * (trees.parent < 0)
    )


def _stretch(trees: Trees, edge: int) -> NDArray[np.int64]:
    """The segments of the first part of a vessel that can be judged, which is off the disc."""
    onwards = np.array(trees.onwards(edge))
    length = trees.length[onwards] * (trees.from_disc[onwards, 1] > 1.2)
    return onwards[(np.cumsum(length) - length < _SHOWN) & ~trees.candidates.is_link[onwards]]


def _vessel_numbers(trees: Trees) -> NDArray[np.int64]:
    """By edge, the first edge of the run that follows the larger branch at each fork."""
    first = np.arange(len(trees.on))
    goes_on = (trees.parent >= 0) & (trees.daughter[trees.parent] == first)
    first = np.where(goes_on, trees.parent, first)
    while not np.array_equal(first, further := first[first]):
        first = further
    return first


def _main_edges(snapshot: Snapshot) -> NDArray[np.bool_]:
    """The widest of each kind across the middle of zone B, with one to spare."""
    trees, middle = snapshot.trees, np.mean(ZONES["B"])
    low, high = trees.from_disc.T
    crossing = trees.on & (low <= middle) & (middle < high) & (trees.width >= _MAIN_WIDTH)
    main = np.zeros(len(crossing), bool)
    for vein in (False, True):
        edges = np.flatnonzero(crossing & (snapshot.reconstruction.vein == vein))
        main[edges[np.argsort(-trees.width[edges])[:_MAIN_COUNT]]] = True
    return main
