"""The retina model's candidates: segments and links with their evidence, disc and fovea."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_expit

from napari_vesselunc.graph.candidates import (
    SEGMENT_END,
    SEGMENT_OR_LINK,
    Anatomy,
    Candidates,
    clipped,
)
from napari_vesselunc.graph.polylines import Polylines
from napari_vesselunc.imaging.evidence import Evidence, gather, soft_logit
from napari_vesselunc.imaging.network import Maps
from napari_vesselunc.imaging.quality import gradable_grid, unusual
from napari_vesselunc.imaging.segments import Layout, lay_out
from napari_vesselunc.imaging.weights import Classifiers, log_odds

_HOPELESS_LINK = -4.0  # log-odds


def retina_candidates(maps: Maps, classifiers: Classifiers) -> Candidates:
    layout = lay_out(maps)
    evidence = gather(maps, layout)
    return assemble(maps, layout, evidence, classify(evidence, classifiers))


def feature_rows(evidence: Evidence) -> dict[str, NDArray]:
    ends = evidence.ends
    return {"segment": evidence.segments, "link": evidence.arcs, "root": ends, "tip": ends}


def classify(evidence: Evidence, classifiers: Classifiers) -> dict[str, NDArray]:
    rows = feature_rows(evidence)
    return {name: log_odds(classifiers, name, features) for name, features in rows.items()}


def plausible_links(layout: Layout, scores: dict[str, NDArray]) -> NDArray[np.bool_]:
    """The links worth keeping. A person may want even an unlikely reading of a junction."""
    vessels = log_expit(scores["segment"][layout.pairs // 2]).sum(axis=1)
    odds = scores["link"].reshape(-1, 2).max(axis=1) + vessels
    return odds > np.where(layout.passed == 0, 2 * _HOPELESS_LINK, _HOPELESS_LINK)


def assemble(
    maps: Maps, layout: Layout, evidence: Evidence, scores: dict[str, NDArray]
) -> Candidates:
    frame, count = maps.frame, len(layout.segments)
    forward, backward = scores["link"].reshape(-1, 2).T
    either = np.logaddexp(forward, backward)
    kept = plausible_links(layout, scores)
    pairs = layout.pairs[kept]

    edges = np.zeros(count + len(pairs), SEGMENT_OR_LINK)
    edges["is_link"][count:] = True
    width = np.maximum(evidence.width, 1.0) * frame.scale
    edges["width"] = np.r_[width, width[pairs // 2].min(axis=1, initial=np.inf)]
    edges["forward"] = np.r_[4 * evidence.flow, (forward - backward)[kept]]
    edges["artery"][:count] = evidence.artery
    edges["overlap"][count:] = layout.overlap[kept] * frame.scale
    nodes = np.zeros(2 * count, SEGMENT_END)
    nodes["root"], nodes["tip"], nodes["arms"] = scores["root"], scores["tip"], layout.arms
    nodes["fork"], nodes["rim"] = soft_logit(evidence.fork), evidence.rim * frame.scale

    marks = maps.landmarks
    anatomy = Anatomy(
        edges,
        nodes,
        marks.disc,
        marks.fovea,
        frame.scale,
        confidence=(round(marks.confidence[0], 3), round(marks.confidence[1], 3)),
        gradable=gradable_grid(maps),
        unusual=unusual(maps),
    )
    paths = layout.segments + layout.links.taking(kept)
    return Candidates(
        frame.shape,
        frame.to_photograph(layout.positions).round(2),
        np.vstack([np.arange(2 * count).reshape(-1, 2), pairs]),
        Polylines(frame.to_photograph(paths.points).round(2), paths.first),
        clipped(expit(np.r_[scores["segment"], either[kept]])),
        anatomy,
    )
