"""Fit the classifiers of segments, links, roots, tips and paths, on maps of unseen photographs."""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.retina import ROOT_ZONE
from napari_vesselunc.graph.states import is_backward
from napari_vesselunc.imaging import paper, retina
from napari_vesselunc.imaging.evidence import Evidence, gather
from napari_vesselunc.imaging.field import DISC_RADIUS, field_outline, framed
from napari_vesselunc.imaging.landmarks import find_landmarks
from napari_vesselunc.imaging.network import Maps, maps_in
from napari_vesselunc.imaging.segments import Layout, lay_out
from napari_vesselunc.imaging.weights import Classifiers, standardised
from napari_vesselunc.learn.expert import Expert, expert_choice
from napari_vesselunc.learn.labels import Labels
from training import augment
from training.datasets import Case

MEMBERS = 3


@dataclass
class Image:
    case: Case
    maps: Maps
    layout: Layout
    evidence: Evidence
    expert: Expert  # on all of the layout's links
    rows: dict[str, tuple[np.ndarray, np.ndarray]]  # features and answers, by classifier


def varied_maps(case: Case, variant: int, landmarks: Path, vessels: Path) -> Maps:
    """Variant 0 is the photograph as it is. The others imitate other cameras."""
    pixels, rng = case.pixels(), np.random.default_rng([variant, *case.key.encode()])
    marks = find_landmarks(pixels, outline := field_outline(pixels), landmarks)
    zoom = np.exp(rng.normal(0, 0.08)) if variant else 1
    frame = framed(pixels, outline, zoom * marks.usual_radius / DISC_RADIUS)
    if variant:
        rows, columns = frame.inside.shape
        padding = [(0, max(rows, columns) - side) for side in (rows, columns)]
        square = np.pad(frame.pixels, [*padding, (0, 0)]), np.pad(frame.inside, padding)
        frame = replace(frame, pixels=augment.camera(*square, 1.3, rng)[:rows, :columns])
    return maps_in(frame, marks, vessels)


def prepare(case: Case, maps: Maps) -> Image:
    labels, layout = Labels.read(case.vessels, case.av), lay_out(maps)
    evidence = gather(maps, layout)
    features = retina.feature_rows(evidence)
    blank = {name: np.zeros(len(rows)) for name, rows in features.items()}
    candidates = retina.assemble(maps, layout, evidence, blank)
    expert, count = expert_choice(candidates, labels), len(layout.segments)
    on = expert.states > 0
    arcs = np.column_stack([on & ~is_backward(expert.states, 2), is_backward(expert.states, 2)])
    leaving, entering = (np.zeros(2 * count, bool) for _ in range(2))
    leaving[candidates.ends[arcs]] = entering[candidates.ends[:, ::-1][arcs]] = True
    known, starts = expert.known[:count].repeat(2), arcs[:count].ravel()
    disc = candidates.anatomy.disc or (0, 0, 0)
    off_disc = np.linalg.norm(candidates.positions - disc[:2], axis=1) > 1.2 * disc[2]
    # A link's odds are those given its two segments, whose own doubt is counted apart.
    between = on[layout.pairs // 2].all(axis=1) & expert.known[count:]
    between &= maps.disc_radii(layout.positions)[layout.pairs].max(axis=1) >= ROOT_ZONE
    answers = {
        "segment": (expert.is_vessel[:count], np.ones(count, bool)),
        "link": (arcs[count:].ravel(), between.repeat(2)),
        "root": (~entering, starts & known & off_disc),
        "tip": (~leaving, on[:count].repeat(2) & ~starts & known),
    }
    rows = {name: (features[name][use], truth[use]) for name, (truth, use) in answers.items()}
    if case.source == "DRIVE":
        paths = paper.connections(maps)[2]
        far = labels.skeleton.nearest(maps.frame.to_photograph(paths.points), 2 * labels.unit) < 0
        rows["path"] = paper.path_features(maps, paths), paths.mean(far) < 0.15
    return Image(case, maps, layout, evidence, expert, rows)


def fit_classifiers(images: list[Image]) -> Classifiers:
    fitted = {}
    for name in images[0].rows:
        rows = [image.rows[name] for image in images if name in image.rows]
        features, truth = (np.concatenate(part) for part in zip(*rows, strict=True))
        centre, spread = features.mean(axis=0), features.std(axis=0) + 1e-6
        values, members = standardised(features, centre, spread), []
        for seed in range(MEMBERS):
            member = MLPClassifier(
                (48, 24) if name == "link" else (24, 12),
                alpha=3000 / len(truth),
                batch_size=256,
                learning_rate_init=2e-3,
                max_iter=12,
                random_state=seed,
            )
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                members.append(member.fit(values, truth))
        fitted |= {f"{name}.centre": centre, f"{name}.spread": spread}
        for layer in range(3):
            fitted[f"{name}.weights{layer}"] = np.float32([m.coefs_[layer] for m in members])
            fitted[f"{name}.bias{layer}"] = np.float32([[m.intercepts_[layer]] for m in members])
    return fitted


def scored(image: Image, classifiers: dict) -> tuple[Candidates, Expert]:
    scores = retina.classify(image.evidence, classifiers)
    candidates = retina.assemble(image.maps, image.layout, image.evidence, scores)
    kept = np.r_[
        np.ones(len(image.layout.segments), bool), retina.plausible_links(image.layout, scores)
    ]
    return candidates, Expert(*(values[kept] for values in vars(image.expert).values()))
