"""The vessels behind CRAE and CRVE, as a grader checks them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.candidates import KINDS, Candidates
from napari_vesselunc.graph.edits import Site
from napari_vesselunc.graph.polylines import Polylines
from napari_vesselunc.graph.states import States
from napari_vesselunc.measure.chains import Chains, trace
from napari_vesselunc.measure.equivalents import (
    CIRCLES,
    WIDEST,
    equivalent,
    site_widths,
    spans,
    widest_on,
)
from napari_vesselunc.measure.geometry import Geometry, nearness
from napari_vesselunc.measure.zones import REGIONS, disc_radii

_ZONE = REGIONS.index("B")


@dataclass(frozen=True, eq=False)
class Vessel:
    """One anatomical segment. Lengths are in the photograph's pixels."""

    name: str  # A1 is the first artery clockwise
    kind: str
    edges: NDArray[np.int64]  # its segments, the longest about zone B first
    trunk: int | None  # an edge of its parent
    has_branches: bool
    line: NDArray[np.float64]  # (points, 2), outwards, as far as it can be measured
    profile: NDArray[np.float64]  # (points, 2): width and error, NaN at junctions
    measured: NDArray[np.bool_]  # by point: the stretch that its width is from
    width: float
    error: float
    share: float  # of the circles on which it is among the six; 0 if excluded
    is_main: bool  # one of the six on the most typical circle
    site: Site | None  # the grader's word on it

    @property
    def normals(self) -> NDArray[np.float64]:
        return Polylines.of([self.line]).normals

    @property
    def state(self) -> str:
        return self.site.use if self.site else "automatic"


def worksheet(
    candidates: Candidates, geometry: Geometry, sites: dict[int, Site], states: States
) -> list[Vessel]:
    """List zone B's six arteries and six veins, then those that count in part or not at all."""
    anatomy, chains = candidates.anatomy, trace(geometry, states)
    if not (anatomy and anatomy.disc) or anatomy.widths is None:
        return []
    widths, span = site_widths(geometry, chains, _ZONE), spans(geometry, chains)
    shares, found = np.zeros(len(widths)), []
    by_chain = {chains.of_edge[edge]: site for edge, site in sites.items() if states[edge]}
    listed = [chain for chain, site in by_chain.items() if site.use in ("excluded", "confirmed")]
    for kind, name in enumerate(KINDS):
        equivalent(chains, widths, span, kind, _ZONE, shares)
        counted = np.union1d(np.flatnonzero(shares), listed).astype(int)
        choices, chosen, room = [], np.zeros(WIDEST + 1, np.int64), np.zeros(WIDEST + 1)
        for circle in range(CIRCLES):
            choices.append(
                chosen[: widest_on(circle, _ZONE, chains, widths, span, kind, chosen, room)].copy()
            )
        main = max(choices, key=lambda choice: shares[choice].sum())
        lines = {c: _line(candidates, chains, c) for c in counted if chains.kind[c] == kind}
        bearing = {
            c: np.arctan2(*((line[0] - anatomy.disc[:2]) * [-1, -1])[::-1])
            for c, (line, _) in lines.items()
        }
        for number, chain in enumerate(
            sorted(lines, key=lambda c: (c not in main, -bearing[c])), 1
        ):
            (line, profile), site = lines[chain], by_chain.get(chain)
            measured = stretch_of(line, site) & np.isfinite(profile[:, 0])
            width, error = widths[chain, 0] * candidates.scale, widths[chain, 1]
            parent = chains.parent[chain]
            found.append(
                Vessel(
                    f"{name[0].upper()}{number}",
                    name,
                    _segments(candidates, geometry, chains, chain),
                    int(_segments(candidates, geometry, chains, parent)[0])
                    if parent >= 0
                    else None,
                    bool(chains.daughter[chain] >= 0),
                    *(line, profile, measured, float(width), float(width * error)),
                    float(shares[chain]),
                    chain in main,
                    site,
                )
            )
    return sorted(found, key=lambda vessel: not vessel.is_main)


def stretch_of(line: NDArray, site: Site | None) -> NDArray[np.bool_]:
    """Mark the points of a (points, 2) line that lie between the ends that a grader set."""
    if not (site and site.stretch):
        return np.ones(len(line), bool)
    start, stop = np.sort(np.linalg.norm(line[:, None] - site.stretch, axis=2).argmin(axis=0))
    return (np.arange(len(line)) >= start) & (np.arange(len(line)) <= stop)


def _segments(candidates: Candidates, geometry: Geometry, chains: Chains, chain: int) -> NDArray:
    edges = chains.arcs[chains.first[chain] : chains.first[chain + 1]] // 2
    order = np.lexsort((-geometry.lengths[edges, _ZONE], candidates.is_link[edges]))
    return edges[order][: max((~candidates.is_link[edges]).sum(), 1)]


def _line(candidates: Candidates, chains: Chains, chain: int) -> tuple[NDArray, NDArray]:
    anatomy, arcs = candidates.anatomy, chains.arcs[chains.first[chain] : chains.first[chain + 1]]
    assert anatomy and anatomy.widths is not None
    table = Polylines(np.hstack([candidates.paths.points, anatomy.widths]), candidates.paths.first)
    rows = np.vstack(
        [table[arc // 2][:: -1 if arc % 2 else 1][bool(k) :] for k, arc in enumerate(arcs)]
    )
    near = np.flatnonzero(nearness(disc_radii(rows[:, :2], anatomy))[:, _ZONE] > 0)
    rows = rows[near[0] : near[-1] + 1] if len(near) > 3 else rows
    return rows[:, :2], rows[:, 2:]
