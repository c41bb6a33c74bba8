"""Two visits on one graph: the same stretches of the same vessels, with one disc and one scale."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.follow.matching import Placed
from napari_vesselunc.follow.warp import normal
from napari_vesselunc.graph.candidates import SURE_LANDMARK, Anatomy, Candidates
from napari_vesselunc.graph.edits import Site
from napari_vesselunc.graph.states import States
from napari_vesselunc.measure.chains import Chains, trace
from napari_vesselunc.measure.geometry import Geometry, geometry
from napari_vesselunc.measure.shapes import describe

_SHORT = 15.0  # frame pixels; a shorter segment is mostly junction, and goes with its neighbours
_FAR, _ASLANT = 8.0, 0.5  # how far a vessel may have wound away from its old course


@dataclass(frozen=True, eq=False)
class Twins:
    """One visit's candidates twice: on their own courses, and on those of the other visit."""

    visit: Placed
    partner: NDArray[np.int64]  # by point: its point in the other visit, or -1
    own: Candidates
    other: Candidates
    states: States  # its own, less what the other does not show

    @cached_property
    def geometry(self) -> Geometry:
        """With the vessels that its grader counts. Walls placed by hand have no counterpart."""
        sites = self.visit.snapshot.draft.sites
        return geometry(self.own, {edge: Site(edge, site.use) for edge, site in sites.items()})

    @cached_property
    def chains(self) -> Chains:
        return _traced(self.geometry, self.states)

    @cached_property
    def shapes(self) -> NDArray[np.float64]:
        """(own and other, chains, regions, sums), as `describe` gives them."""
        both = self.geometry, geometry(self.other, {})
        return np.array([describe(twin, self.chains) for twin in both])


def twins(visit: Placed, other: Placed, shared: dict[str, Any]) -> Twins:
    """`shared` is from `shared_anatomy`."""
    candidates, paths, partner = visit.candidates, visit.candidates.paths, _partners(visit, other)
    assert candidates.anatomy
    own = replace(candidates, anatomy=replace(candidates.anatomy, **shared))
    across = normal(other.tangents[partner])
    shift = across * ((other.points[partner] - paths.points) * across).sum(axis=1)[:, None]
    moved = replace(paths, points=paths.points + _filled(candidates, shift, partner >= 0))

    states, is_link = visit.snapshot.reconstruction.states, candidates.is_link
    is_short, middles = paths.lengths < _SHORT * candidates.scale, paths.tips.mean(axis=1)
    is_seen = visit.sees(middles) & other.sees(middles)
    lost = ~is_link & np.where(is_short, ~is_seen, paths.mean(partner >= 0) < 0.5)
    lost |= is_link & np.isin(candidates.ends, candidates.ends[lost]).any(axis=1)
    kept = np.where(lost, 0, states).astype(np.int8)
    return Twins(visit, partner, own, replace(own, paths=moved), kept)


def shared_anatomy(first: Placed, later: Placed) -> dict[str, Any]:
    """Give the fields of `Anatomy` that both visits are measured with.

    In view is what both can grade. The disc is the first's, unless only the later's is sure.
    """
    ours, theirs = first.snapshot.candidates.anatomy, later.snapshot.candidates.anatomy
    assert ours and theirs
    disc, confidence, grid = ours.disc, ours.confidence, ours.gradable
    if grid is not None:
        cells = np.indices(grid.shape).reshape(2, -1).T
        centres = (cells + 0.5) * np.divide(first.candidates.shape, grid.shape) - 0.5
        grid = np.where((grid > 0.5) & later.sees(centres).reshape(grid.shape), 1.0, np.nan)
    if theirs.disc and _has_sure_disc(theirs) and not _has_sure_disc(ours):
        ((row, column),) = later.warp(np.array([theirs.disc[:2]]))
        disc, confidence = (row, column, theirs.disc[2] * later.warp.zoom), theirs.confidence
    return {
        "disc": disc,
        "fovea": ours.fovea,
        "confidence": confidence,
        "gradable": grid,
        "unusual": ours.unusual or theirs.unusual,
    }


def chains_of(visit: Placed) -> Chains:
    """Give a visit's anatomical segments."""
    return _traced(geometry(visit.snapshot.candidates, {}), visit.snapshot.reconstruction.states)


def _traced(lines: Geometry, states: States) -> Chains:
    chains = trace(lines, states)
    return chains._replace(of_edge=chains.of_edge[: len(states)])


def _has_sure_disc(anatomy: Anatomy) -> bool:
    return bool(anatomy.disc) and (anatomy.confidence or (1,))[0] >= SURE_LANDMARK


def _partners(visit: Placed, other: Placed) -> NDArray[np.int64]:
    """By point: its point on a vessel of the same kind in the other visit, or -1."""
    ours, theirs = (
        (v.readings * ~v.candidates.is_link * ~_excluded(v))[v.owner] * v.is_clear
        for v in (visit, other)
    )
    is_alone = visit.counterparts(other, ours > 0, theirs > 0) < 0
    left_over = other.counterparts(visit, theirs > 0, ours > 0) < 0
    found = []
    for here, there in (ours == 1, theirs == 1), (ours == 2, theirs == 2):
        found.append(visit.counterparts(other, here, there))
        found.append(visit.counterparts(other, here & is_alone, there & left_over, _FAR, _ASLANT))
    return np.max(found, axis=0)


def _excluded(visit: Placed) -> NDArray[np.bool_]:
    """By edge: whether its grader took its vessel out of the measurement."""
    edges = [site.edge for site in visit.snapshot.draft.sites.values() if site.use == "excluded"]
    if not edges:
        return np.zeros(len(visit.candidates), bool)
    chain = chains_of(visit).of_edge
    return np.isin(chain, chain[edges])


def _filled(candidates: Candidates, shift: NDArray, known: NDArray) -> NDArray[np.float64]:
    """Continue (points, 2) shifts over the gaps of each segment, and from end to end of a link."""
    paths, shift, known = candidates.paths, shift * known[:, None], known.copy()
    place, ends = np.arange(len(known)), np.column_stack([paths.first[:-1], paths.first[1:] - 1])
    before = np.maximum.accumulate(np.where(known, place, 0))[ends[:, 1]]
    after = np.minimum.accumulate(np.where(known, place, len(place) - 1)[::-1])[::-1][ends[:, 0]]
    at_ends = shift[np.column_stack([after, before])] * (paths.sum(known) > 0)[:, None, None]
    at_nodes, is_segment = np.zeros(candidates.positions.shape), ~candidates.is_link
    at_nodes[candidates.ends[is_segment]] = at_ends[is_segment]
    shift[ends], known[ends] = at_nodes[candidates.ends], True
    return np.column_stack([np.interp(place, place[known], axis[known]) for axis in shift.T])
