"""Scores of a reconstruction against expert labels. docs/figures.md defines them."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_edt
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, maximum_bipartite_matching
from scipy.spatial.distance import cdist

from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.junctions import junctions
from napari_vesselunc.graph.polylines import Polylines
from napari_vesselunc.graph.states import States, is_vein
from napari_vesselunc.learn.labels import Labels, Web

Scores = dict[str, float]
"""NaN where a score is undefined."""


def _mean(values: NDArray) -> float:
    return float(values.mean()) if values.size else np.nan


def pixel_steps(paths: Polylines) -> Polylines:
    """The same lines in steps of at most one pixel along each axis."""
    lines = []
    for path in paths:
        count = np.r_[0, np.cumsum(np.ceil(np.abs(np.diff(path, axis=0)).max(axis=1)))]
        steps = np.arange(max(count[-1], 1) + 1)
        lines.append(np.column_stack([np.interp(steps, count, axis) for axis in path.T]))
    return Polylines.of(lines)


class _Journeys:
    """Random pairs of places that lie 30 to 200 units apart along a labelled skeleton."""

    def __init__(self, truth: Web, sources: NDArray, targets: NDArray, unit: float) -> None:
        rng = np.random.default_rng(0)
        self.places = rng.permutation(sources)[:300], rng.permutation(targets)[:3000]
        table, self.unit = truth.distances(*self.places, 3 * unit, 200 * unit), unit
        self.asked = np.isfinite(table) & (table >= 30 * unit)
        self.true = table[self.asked]

    def detours(self, found: Web) -> NDArray:
        table = found.distances(*self.places, 3 * self.unit, 244 * self.unit)
        return table[self.asked] - self.true

    def kept(self, found: Web, tolerance: float) -> NDArray[np.bool_]:
        return np.abs(self.detours(found)) <= tolerance * self.true + 4 * self.unit


class Scorer:
    """Holds what depends on the labels alone, for scoring many reconstructions of one image."""

    def __init__(self, labels: Labels, disc: tuple[float, float, float] | None = None) -> None:
        """Nothing within `disc`, a row, column and radius, is scored."""
        self.labels, self.unit = labels.off_the_disc(disc), labels.unit

    def __call__(
        self, candidates: Candidates, states: States, present: NDArray | None = None
    ) -> Scores:
        on, labels = states > 0, self.labels
        lines, ends = pixel_steps(candidates.paths.taking(on)), candidates.ends[on]
        outside = labels.radii(lines.points) > 1
        scores = self._centreline(lines.points[outside])
        if labels.colours is not None:
            kinds = is_vein(states[on], 2) if candidates.anatomy else None
            scores |= self._trees(lines, outside, ends, kinds)
        if labels.forks is not None and labels.crossings is not None:
            forks, crossings = junctions(candidates, states, 2 * self.unit)
            scores["bifurcation_f1"] = self._matched(forks, labels.forks)
            scores["crossing_f1"] = self._matched(crossings, labels.crossings)
        if present is not None:
            wrong = lines.sum(labels.is_off_vessel(lines.points) & outside) > lines.sum(outside) / 2
            length = lines.sum(np.hypot(*lines.steps.T) * outside)
            scores["error_auroc"] = _auroc(present[on], wrong, length)
        return scores

    @cached_property
    def _paths(self) -> _Journeys:
        skeleton = self.labels.skeleton
        return _Journeys(skeleton, skeleton.points, skeleton.points, self.unit)

    def _centreline(self, points: NDArray) -> Scores:
        label, drawn = (
            self.labels.skeleton,
            Web(np.unique(self.labels.pixels(points), axis=0)),
        )
        precision, recall = (
            np.nan_to_num(_mean(to.nearest(of.points, 2 * self.unit) >= 0))
            for of, to in ((drawn, label), (label, drawn))
        )
        return {
            "precision": precision,
            "recall": recall,
            "f1": 2 * precision * recall / (precision + recall or 1),
            "paths_correct": _mean(self._paths.kept(drawn, 0.1)),
        }

    @cached_property
    def _clear(self) -> list[NDArray]:
        """Skeleton points of each kind that are well away from the other."""
        trees = self.labels.trees
        return [
            tree.points[
                (other.nearest(tree.points, 6 * self.unit) < 0) & mask[tuple(tree.points.T)]
            ]
            for tree, other, mask in zip(trees, trees[::-1], self.labels.pure, strict=False)
        ]

    @cached_property
    def _tree_journeys(self) -> list[_Journeys]:
        """Within arteries, within veins, and from one to the other."""
        assert self.labels.colours is not None
        arteries, veins = self._clear
        webs = [*self.labels.trees, Web.of_mask(self.labels.colours.max(axis=2))]
        places = [(arteries, arteries), (veins, veins), (arteries, veins)]
        return [_Journeys(web, *pair, self.unit) for web, pair in zip(webs, places, strict=True)]

    def _trees(
        self, lines: Polylines, outside: NDArray, ends: NDArray, kinds: NDArray | None
    ) -> Scores:
        inner = np.flatnonzero(lines.owner[1:] == lines.owner[:-1])
        tips = np.column_stack([lines.first[:-1], lines.first[1:] - 1]).ravel()
        _, first, node = np.unique(ends.ravel(), return_index=True, return_inverse=True)
        shared = np.column_stack([tips[first[node]], tips])[tips[first[node]] != tips]
        pairs = np.vstack([np.column_stack([inner, inner + 1]), shared])
        web = Web(
            lines.points[outside], (np.cumsum(outside) - 1)[pairs[outside[pairs].all(axis=1)]]
        )
        *within, across = self._tree_journeys
        scores = {
            "links_kept": _mean(np.concatenate([trips.kept(web, 0.2) for trips in within])),
            "false_merges": _mean(across.detours(web) <= 0.2 * across.true + 4 * self.unit),
        }
        if kinds is not None:
            is_vein, match = (
                kinds[lines.owner[outside]],
                web.nearest(np.vstack(self._clear), 2 * self.unit),
            )
            truth, found = np.repeat([False, True], list(map(len, self._clear))), match >= 0
            right = is_vein[match[found]] == truth[found]
            widths = np.hstack(
                [2 * d[tuple(p.T)] - 1 for d, p in zip(self._depths, self._clear, strict=True)]
            )
            scores["av_accuracy"], scores["av_coverage"] = _mean(right), _mean(found)
            scores["av_by_area"] = right @ widths[found] / (widths[found].sum() or np.nan)
            scores |= self._main(web, is_vein) if self.labels.disc else {}
        return scores

    @cached_property
    def _depths(self) -> list[NDArray]:
        return [distance_transform_edt(mask) for mask in self.labels.pure[:2]]

    @cached_property
    def _main_vessels(self) -> list[tuple[bool, float, NDArray]]:
        """The six widest of each kind at 2.5 disc radii: is it a vein, half its width, its line."""
        labels, main = self.labels, []
        for vein, tree, depth in zip((False, True), labels.trees, self._depths, strict=True):
            ring = Web(tree.points[np.abs(labels.radii(tree.points) - 2.5) < 0.2])
            count, vessel = connected_components(ring.links)
            found = []
            for line in (ring.points[vessel == k] for k in range(count)):
                radii, halves = labels.radii(line), depth[tuple(line.T)]
                if radii.min() < 2.4 and radii.max() > 2.6 and halves.any():
                    found.append((vein, halves[halves > 0].mean(), line[halves > 0]))
            main += sorted(found, key=lambda item: -item[1])[:6]
        return main

    def _main(self, web: Web, is_vein: NDArray) -> Scores:
        part = connected_components(web.links)[1]
        rooted = np.isin(part, part[self.labels.radii(web.points) < 1.3])
        kinds, right, joined = [Web(web.points[is_vein == vein]) for vein in (False, True)], [], []
        for vein, half, line in self._main_vessels:
            match = kinds[vein].nearest(line, max(2 * self.unit, half))
            right.append((match >= 0).mean() > 0.5)
            joined.append(right[-1] and rooted[is_vein == vein][match[match >= 0]].mean() > 0.5)
        return {"main_right": _mean(np.array(right)), "main_rooted": _mean(np.array(joined))}

    def _matched(self, found: NDArray, true: NDArray) -> float:
        found, true = (points[self.labels.radii(points) > 1] for points in (found, true))
        close = csr_array(cdist(found, true) <= 5 * self.unit)
        return (
            2
            * np.count_nonzero(maximum_bipartite_matching(close) >= 0)
            / (sum(close.shape) or np.nan)
        )


def _auroc(marginal: NDArray, wrong: NDArray, length: NDArray) -> float:
    rank = np.unique(marginal, return_inverse=True)[1]
    bad, good = (np.bincount(rank, length * side) for side in (wrong, ~wrong))
    return float(good @ (np.cumsum(bad) - bad / 2) / (bad.sum() * good.sum() or np.nan))


def reliability(probability: NDArray, true: NDArray, weight: NDArray) -> NDArray:
    """For each of ten equal bins that is not empty: mean probability, share true, and weight."""
    bins = np.minimum((10 * probability).astype(int), 9)
    mass, said, found = (np.bincount(bins, weight * values) for values in (1, probability, true))
    return np.stack([said, found, mass * mass / mass.sum()])[:, mass > 0] / mass[mass > 0]


def calibration_error(probability: NDArray, true: NDArray, weight: NDArray) -> float:
    said, found, share = reliability(probability, true, weight)
    return float(share @ np.abs(said - found))
