"""Single vessels that changed, with false discoveries kept in check by Benjamini and Hochberg.

The tails that the p-values come from were read off repeat photographs, in which nothing changed.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit
from scipy.stats import false_discovery_control

from napari_vesselunc.follow.comparison import Comparison
from napari_vesselunc.follow.matching import Placed
from napari_vesselunc.follow.twins import Twins, chains_of
from napari_vesselunc.graph.candidates import KINDS
from napari_vesselunc.graph.edits import FREE, PRESENT
from napari_vesselunc.graph.junctions import groups
from napari_vesselunc.graph.polylines import Polylines
from napari_vesselunc.measure.shapes import ARC, CHORD

FALSE_DISCOVERIES = 0.05  # in each of three lists: calibre, tortuosity and presence
TESTABLE = 12.0  # the most relative variance that a vessel's calibre may have
_SHARED = 1.5  # the relative variance that all vessels of a pair have in common
_LEAST_ARC, _JUNCTION = 50.0, 20.0  # frame pixels
_FAINT, _FAR, _ASLANT = 0.3, 4.0, 0.7  # a candidate this likely, near and parallel still shows it


@dataclass(frozen=True, eq=False)
class Finding:
    what: str  # narrowed, widened, more tortuous, appeared or vanished
    kind: str
    lines: Polylines  # in the first photograph's pixels
    q: float  # the least share of false discoveries at which it is listed
    change: float | None = None  # as a share of its width, or of its arc over chord
    low: float | None = None
    high: float | None = None

    @property
    def middle(self) -> NDArray[np.float64]:
        points = self.lines.points
        return points[np.linalg.norm(points - points.mean(axis=0), axis=1).argmin()]


def findings(comparison: Comparison) -> list[Finding]:
    """List the vessels that changed, the surest first."""
    found = [*_calibres(comparison), *_tortuous(comparison), *_come_and_gone(comparison)]
    return sorted(found, key=lambda finding: finding.q)


def discoveries(p: NDArray) -> list[tuple[int, float]]:
    """Give the place and q-value of each discovery among (n,) p-values. NaN is no test."""
    tested = np.flatnonzero(np.isfinite(p))
    q = false_discovery_control(p[tested]) if len(tested) else []
    return [(int(k), float(v)) for k, v in zip(tested, q, strict=True) if v <= FALSE_DISCOVERIES]


def _calibres(comparison: Comparison) -> list[Finding]:
    ratio, variance = comparison.by_vessel()
    variance = np.where(variance < TESTABLE, variance, np.nan)
    error = 0.93 * comparison.scatter * np.sqrt(variance + _SHARED)
    p = 2 * stdtr(6, -np.abs(ratio) / error)
    ends = np.expm1(ratio[:, None] + np.outer(error * stdtrit(6, 0.95), [0, -1, 1]))
    return [
        _of_chain(comparison, chain, "widened" if ratio[chain] > 0 else "narrowed", q, ends[chain])
        for chain, q in discoveries(p)
    ]


def _tortuous(comparison: Comparison) -> list[Finding]:
    """The root of arc over chord less one is about as noisy for a straight vessel as a wavy one."""
    sums = comparison.forward.shapes[:, :, 0]
    arc = np.where(sums[0, :, ARC] >= _LEAST_ARC, sums[0, :, ARC], np.nan)
    before, after = np.sqrt(np.maximum(sums[..., ARC] / sums[..., CHORD].clip(1) - 1, 0))
    error = 0.135 / np.sqrt(arc)
    roots = np.maximum(after[:, None] + np.outer(error * stdtrit(3, 0.95), [0, -1, 1]), 0)
    ends = (1 + roots**2) / (1 + before[:, None] ** 2) - 1
    return [
        _of_chain(comparison, chain, "more tortuous", q, ends[chain])
        for chain, q in discoveries(stdtr(3, (before - after) / error))
    ]


def _of_chain(comparison: Comparison, chain: int, what: str, q: float, ends: NDArray) -> Finding:
    twins = comparison.forward
    lines = twins.own.paths.taking(twins.chains.of_edge == chain)
    return Finding(what, KINDS[twins.chains.kind[chain]], lines, q, *ends.tolist())


def _come_and_gone(comparison: Comparison) -> list[Finding]:
    suspects, p = [], []
    ahead, back = comparison.forward, comparison.backward
    for what, twins, other in ("vanished", ahead, back.visit), ("appeared", back, ahead.visit):
        visit = twins.visit
        chains, paths = chains_of(visit), visit.candidates.paths
        is_lost = _lost_chains(twins, other, chains.of_edge)
        joined = np.flatnonzero(is_lost & (chains.parent >= 0) & is_lost[chains.parent])
        group = groups(len(is_lost), joined, chains.parent[joined])  # with its lost branches
        for members in (np.flatnonzero(group == number) for number in np.unique(group)):
            edges = np.isin(chains.of_edge, members)
            if (chance := _chance_of_missing(visit, edges)) < FALSE_DISCOVERIES / 10:
                p.append(chance if is_lost[members[0]] else 1.0)
                suspects.append((what, KINDS[chains.kind[members[0]]], paths.taking(edges)))
    return [Finding(*suspects[k], q) for k, q in discoveries(np.array(p))]


def _lost_chains(twins: Twins, other: Placed, chain: NDArray) -> NDArray[np.bool_]:
    """By chain: whether the other photograph is gradable along it, and shows no trace of it."""
    visit, theirs, said = twins.visit, other.candidates, other.snapshot.draft.values[:, PRESENT]
    drawn = ((chain >= 0) & ~visit.candidates.is_link)[visit.owner]
    # A long link bridges a gap in what is seen, so it is no trace.
    is_junction = (other.readings > 0) & (theirs.paths.lengths < _JUNCTION * theirs.scale)
    shown = np.where(theirs.is_link, is_junction, theirs.probability > _FAINT)
    shown = np.where(said == FREE, shown, said == 1)[other.owner]
    lost = drawn & (twins.partner < 0)
    lost &= visit.counterparts(other, lost, shown, _FAR, _ASLANT) < 0
    lost[lost] = visit.is_clear[lost] & other.sees(visit.points[lost])
    owner, count = chain[visit.owner][drawn], chain.max(initial=-1) + 1
    return np.bincount(owner, lost[drawn], count) > 0.7 * np.bincount(owner, minlength=count)


def _chance_of_missing(visit: Placed, edges: NDArray) -> float:
    """How often a vessel of this width and length goes unseen in a repeat photograph."""
    candidates = visit.candidates
    assert candidates.anatomy
    edges = edges & ~candidates.is_link
    lengths = candidates.paths.lengths[edges] / candidates.scale
    widths = candidates.anatomy.edges["width"][edges] / candidates.scale
    return float(1 / max(lengths @ np.exp(1.3 * np.minimum(widths, 7) - 2.6) / 7, 1))
