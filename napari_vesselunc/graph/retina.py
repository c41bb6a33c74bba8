"""The retina model: its rules, and its energy as a weighted sum of named terms.

A vessel alternates between segments and links, and keeps its kind. A bifurcation is two links
that leave one segment end; a crossing is two links that share no node.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.candidates import Anatomy, Candidates, disc_radii
from napari_vesselunc.graph.model import Model, free_model
from napari_vesselunc.graph.polylines import unit

Costs = dict[str, float]
"""The weight of each term. One that is missing weighs nothing, so terms can be added later."""

ROOT_ZONE = 0.9  # disc radii

LATER_TERMS: frozenset[str] = frozenset({"link on disc", "wide root", "deep root"})
"""Those that saved reviews and learned models may lack."""


@dataclass(frozen=True, eq=False)
class Terms:
    rules: Model  # with zero costs
    by_arc: dict[str, NDArray]
    by_pattern: dict[str, NDArray]

    @property
    def names(self) -> list[str]:
        return [*self.by_arc, *self.by_pattern]

    def model(self, costs: Costs) -> Model:
        weights, patterns = (
            sum(costs.get(name, 0.0) * values for name, values in terms.items())
            for terms in (self.by_arc, self.by_pattern)
        )
        return self.rules._replace(weights=np.append(weights, 0), costs=np.asarray(patterns, float))


def retina_terms(candidates: Candidates) -> Terms:
    anatomy = candidates.anatomy
    assert anatomy
    from_disc = disc_radii(candidates.positions, anatomy.disc)
    on_disc = np.clip((1.3 - from_disc) / 0.5, 0, 1)
    rules = _rules(candidates, anatomy, from_disc)
    return Terms(
        rules,
        _arc_terms(candidates, anatomy, from_disc),
        _pattern_terms(candidates, anatomy, rules, on_disc),
    )


def _rules(candidates: Candidates, anatomy: Anatomy, from_disc: NDArray) -> Model:
    model = free_model(candidates.ends, len(candidates.positions), kinds=2)
    is_segment = np.append(~candidates.is_link.repeat(4), False)
    arrives, *out = is_segment[model.patterns.T]
    entered, leaves, forks = (model.patterns != model.no_arc).T
    # A link may leave a segment's start only where one end cannot hold all the branches, and
    # then only outwards, so that links alone can never form a cycle.
    node, link = model.pattern_nodes, np.where(out[0], model.patterns[:, 2], model.patterns[:, 1])
    rank = np.argsort(np.argsort(from_disc, kind="stable"))
    outwards = rank[_heads(candidates)[link]] > rank[node]
    crowded = (anatomy.nodes["arms"] > 3) | (from_disc < 1.3)
    starts = (out[0] | out[1]) & (~forks | (crowded[node] & outwards))
    return model.keeping(arrives | starts | ~(entered | leaves))


def _heads(candidates: Candidates) -> NDArray[np.int64]:
    return np.append(candidates.ends[:, ::-1].repeat(2), 0)


def _arc_terms(candidates: Candidates, anatomy: Anatomy, from_disc: NDArray) -> dict[str, NDArray]:
    edges, probability = anatomy.edges, candidates.probability
    link, segment = candidates.is_link * 1.0, ~candidates.is_link * 1.0
    log_odds_against = np.log(1 / probability - 1)
    size = np.sqrt(np.minimum(candidates.paths.lengths / anatomy.scale, 150) / 25)
    outward = np.diff(from_disc[candidates.ends])[:, 0]
    near_disc = from_disc[candidates.ends].max(axis=1) < 1.5

    def same(values: NDArray) -> NDArray:
        return values.repeat(4)

    def against(log_odds: NDArray, sides: list[int]) -> NDArray:
        """-log P of each arc's side, by direction or by kind."""
        return np.logaddexp(0, -log_odds[:, None] * sides).ravel()

    ways, kinds = [1, 1, -1, -1], [1, -1, 1, -1]
    return {
        "segment": same(segment),
        "segment by size": same(segment * size),
        "thin segment": same(segment * size * np.exp(-edges["width"] / anatomy.scale / 2)),
        "segment doubt": same(segment * log_odds_against),
        "segment doubt by size": same(segment * log_odds_against * size),
        "against flow": same(segment) * against(edges["forward"], ways),
        "against flow by size": same(segment * size) * against(edges["forward"], ways),
        "towards disc": same(segment) * np.maximum(-np.outer(outward, ways), 0).clip(0, 1).ravel(),
        # This also keeps cycles out of the tangle on the disc, where they would slow all inference.
        "inward on disc": (
            near_disc[:, None] & (np.outer(outward, ways) < -0.1 * link[:, None])
        ).ravel()
        * 1.0,
        "other kind": same(segment) * against(edges["artery"], kinds),
        "other kind by size": same(segment * size) * against(edges["artery"], kinds),
        "artery by size": np.outer(segment * size, kinds).ravel() / 2,
        "link": same(link),
        # Nobody can follow the tangle there, so each tree starts on its own.
        "link on disc": same(link * (from_disc[candidates.ends].max(axis=1) < ROOT_ZONE)),
        "link doubt": same(link * log_odds_against),
        "link against flow": same(link) * against(edges["forward"], ways),
        "shared stretch": same(link * (edges["overlap"] > 0)),
        "shared length": same(edges["overlap"] / anatomy.scale / 25),
    }


def _pattern_terms(
    candidates: Candidates, anatomy: Anatomy, rules: Model, on_disc: NDArray
) -> dict[str, NDArray]:
    edges, node = anatomy.edges, rules.pattern_nodes
    segments = np.flatnonzero(~candidates.is_link)
    own = np.zeros(rules.node_count, int)
    own[candidates.ends[segments]] = segments[:, None]
    width = np.log(edges["width"][own] / anatomy.scale)
    colour = np.tanh(edges["artery"][own] / 2)
    chords = unit(np.diff(candidates.paths.tips[own], axis=1)[:, 0])
    inward = chords * np.where(candidates.ends[own, 0] == np.arange(len(own)), 1, -1)[:, None]

    entered, leaves, forks = (rules.patterns != rules.no_arc).T
    arrives = rules.patterns[:, 0] // 4 == own[node]
    root, tip, fork = leaves & ~entered, entered & ~leaves, forks & arrives
    ends, disc = anatomy.nodes[node], on_disc[node]
    rim = np.exp(-ends["rim"] / anatomy.scale / 10)
    parent, (a, b) = node[fork], _heads(candidates)[rules.patterns[fork, 1:]].T

    def at_forks(values: NDArray) -> NDArray:
        spread = np.zeros(len(node))
        spread[fork] = values
        return spread

    turns = [1 + (inward[parent] * inward[child]).sum(axis=1) for child in (a, b)]
    return {
        "root": root * (1 - disc),
        "root doubt": root * (1 - disc) * -ends["root"],
        "root at rim": root * (1 - disc) * rim,
        "wide root": root * (1 - disc) * (1 - rim) * np.clip(np.exp(width[node]) / 4 - 0.5, 0, 2),
        "root on disc": root * disc,
        "deep root": root * (on_disc[node] == 1),
        "tip": tip * 1.0,
        "tip doubt": tip * -ends["tip"],
        "fork": fork * 1.0,
        "fork doubt": fork * -ends["fork"],
        "fork opening": at_forks(1 - (inward[a] * inward[b]).sum(axis=1)),
        "fork turn": at_forks(np.minimum(*turns)),
        "fork widening": at_forks(np.maximum(np.maximum(width[a], width[b]) - width[parent], 0)),
        "fork colours": at_forks(np.abs(colour[a] - colour[b])),
        "third branch": (forks & ~arrives) * (1 - disc),
        "third branch on disc": (forks & ~arrives) * disc,
    }
