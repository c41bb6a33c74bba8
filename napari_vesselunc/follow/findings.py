"""Single vessels that changed, with false discoveries kept in check by Benjamini and Hochberg.

The tails that the p-values come from were read off repeat photographs, in which nothing changed.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit
from scipy.stats import false_discovery_control

from napari_vesselunc.follow.comparison import Comparison
from napari_vesselunc.follow.presence import GONE, Presence, presence
from napari_vesselunc.follow.twins import Twins, chains_of
from napari_vesselunc.graph.candidates import KINDS
from napari_vesselunc.graph.junctions import groups
from napari_vesselunc.graph.polylines import Polylines
from napari_vesselunc.measure.shapes import ARC, CHORD

FALSE_DISCOVERIES = 0.05  # in each of three lists: calibre, tortuosity and presence
_TESTABLE = 12.0  # the most relative variance that a vessel's calibre may have
_SHARED = 1.5  # the relative variance that all vessels of a pair have in common
_LEAST_ARC = 50.0  # frame pixels
_MOVED = 0.7  # of its contrast: a vessel that keeps more on its old course has not left it
_MISSED = 3.0  # how quickly a vessel with more contrast and length ceases to be lost by chance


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
    first, later = comparison.forward.visit, comparison.backward.visit
    ahead, back = presence(first, later), presence(later, first)
    wound = _tortuous(comparison, ahead)
    found = [
        *(_calibres(comparison) | wound).values(),  # a new course spoils the comparison of widths
        *_come_and_gone(
            [("vanished", comparison.forward, ahead), ("appeared", comparison.backward, back)]
        ),
    ]
    return sorted(found, key=lambda finding: finding.q)


def discoveries(p: NDArray) -> list[tuple[int, float]]:
    """Give the place and q-value of each discovery among (n,) p-values. NaN is no test."""
    tested = np.flatnonzero(np.isfinite(p))
    q = false_discovery_control(p[tested]) if len(tested) else []
    return [(int(k), float(v)) for k, v in zip(tested, q, strict=True) if v <= FALSE_DISCOVERIES]


def _calibres(comparison: Comparison) -> dict[int, Finding]:
    ratio, variance = comparison.by_vessel()
    variance = np.where(variance < _TESTABLE, variance, np.nan)
    error = comparison.scatter * np.sqrt(variance + _SHARED)
    p = 2 * stdtr(6, -np.abs(ratio) / error)
    ends = np.expm1(ratio[:, None] + np.outer(error * stdtrit(6, 0.95), [0, -1, 1]))
    return {
        k: _of_chain(comparison, k, "widened" if ratio[k] > 0 else "narrowed", q, ends[k])
        for k, q in discoveries(p)
    }


def _tortuous(comparison: Comparison, looks: Presence) -> dict[int, Finding]:
    """The root of arc over chord less one is about as noisy for a straight vessel as a wavy one."""
    sums = comparison.forward.shapes[:, :, 0]
    arc = np.where(sums[0, :, ARC] >= _LEAST_ARC, sums[0, :, ARC], np.nan)
    before, after = np.sqrt(np.maximum(sums[..., ARC] / sums[..., CHORD].clip(1) - 1, 0))
    error = 0.165 / np.sqrt(arc)
    roots = np.maximum(after[:, None] + np.outer(error * stdtrit(5, 0.95), [0, -1, 1]), 0)
    ends = (1 + roots**2) / (1 + before[:, None] ** 2) - 1
    twins = comparison.forward
    chain = twins.chains.of_edge[twins.visit.owner[looks.points]]
    has_moved = _summed(chain, looks.kept - _MOVED, len(arc)) < 0  # or only its tracing has
    p = np.maximum(stdtr(5, (before - after) / error), ~has_moved)
    return {k: _of_chain(comparison, k, "more tortuous", q, ends[k]) for k, q in discoveries(p)}


def _of_chain(comparison: Comparison, chain: int, what: str, q: float, ends: NDArray) -> Finding:
    twins = comparison.forward
    lines = twins.own.paths.taking(twins.chains.of_edge == chain)
    return Finding(what, KINDS[twins.chains.kind[chain]], lines, q, *ends.tolist())


def _come_and_gone(ways: list[tuple[str, Twins, Presence]]) -> list[Finding]:
    """A vessel is lost if the other photograph neither traces it, nor shows it in its pixels."""
    suspects, evidence = [], []
    for what, twins, looks in ways:
        visit = twins.visit
        chains, edge = chains_of(visit), visit.owner[looks.points]
        is_lost = _summed(edge, looks.kept - GONE, len(twins.own)) < 0
        is_lost &= _summed(edge, (twins.partner[looks.points] >= 0) - 0.5, len(twins.own)) < 0
        touched = np.isin(np.arange(len(chains.kind)), chains.of_edge[is_lost])
        joined = np.flatnonzero(touched & (chains.parent >= 0) & touched[chains.parent])
        numbers = groups(len(touched), joined, chains.parent[joined])  # with its lost branches
        group = np.append(numbers, -1)[chains.of_edge]
        for number, chain in zip(*np.unique(numbers, return_index=True), strict=True):
            lost, strength = (group == number) & is_lost, looks.strength * (group[edge] == number)
            suspects.append((what, KINDS[chains.kind[chain]], visit.candidates.paths, lost))
            evidence.append((strength @ lost[edge], strength.sum()))
    p, least = 1 / (1 + _MISSED * np.reshape(evidence, (-1, 2)).T ** 2)
    # Tarone's screen: a twig that could never be listed is no test.
    order = np.argsort(least)
    p[order[least[order] * np.arange(1, len(p) + 1) > FALSE_DISCOVERIES]] = np.nan
    return [
        Finding(what, kind, paths.taking(lost), q)
        for k, q in discoveries(p)
        for what, kind, paths, lost in [suspects[k]]
    ]


def _summed(owner: NDArray, values: NDArray, count: int) -> NDArray:
    """By owner; -1 is none."""
    return np.bincount(owner + 1, values, count + 1)[1:]
