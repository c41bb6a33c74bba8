"""Fit all that follows the network: the boosted classifiers, the costs and their calibration."""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from sklearn.ensemble import HistGradientBoostingClassifier

from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.retina import Costs, retina_terms
from napari_vesselunc.imaging import paper, retina
from napari_vesselunc.imaging.boosted import NODE
from napari_vesselunc.imaging.evidence import Evidence, gather
from napari_vesselunc.imaging.field import standard_frame
from napari_vesselunc.imaging.network import Maps, score_maps
from napari_vesselunc.imaging.segments import Layout, lay_out
from napari_vesselunc.inference.beliefs import propagate_beliefs
from napari_vesselunc.inference.forest import sweep_order
from napari_vesselunc.inference.moves import pattern_odds
from napari_vesselunc.io.costs_file import write_costs
from napari_vesselunc.io.images.photograph import read_photograph
from napari_vesselunc.learn.expert import Expert, expert_choice
from napari_vesselunc.learn.labels import Labels
from napari_vesselunc.learn.max_margin import Example, fit_costs
from training.datasets import Case, cases

FOLDS = 3
# These HRF labels mark hardly any crossing, so their trees fall apart at each one.
BROKEN_TREES = {f"0{number}_h" for number in range(1, 6)}
# The classifiers' log-odds, taken at face value, are where learning starts.
START = {"segment doubt": 1, "link doubt": 0.6, "root doubt": 0.5, "tip doubt": 0.3, "root": 2}
START |= {"against flow": 0.5, "link against flow": 0.5, "other kind": 0.5, "third branch": 2}
START |= {"other kind by size": 0.5, "root on disc": 3, "inward on disc": 12}


@dataclass
class Image:
    case: Case
    maps: Maps
    layout: Layout
    evidence: Evidence
    expert: Expert  # on all of the layout's links
    rows: dict[str, tuple[np.ndarray, np.ndarray]]  # features and answers, by classifier


def prepare(case: Case, network: Path) -> Image:
    maps = score_maps(standard_frame(read_photograph(case.photograph).pixels), network)
    labels, layout = Labels.read(case.vessels, case.av), lay_out(maps)
    evidence = gather(maps, layout)
    features = retina.feature_rows(evidence)
    blank = {name: np.zeros(len(rows)) for name, rows in features.items()}
    candidates = retina.assemble(maps, layout, evidence, blank)
    expert, count = expert_choice(candidates, labels), len(layout.segments)
    on = expert.states > 0
    arcs = np.column_stack([on & (expert.states < 3), expert.states > 2])
    leaving, entering = (np.zeros(2 * count, bool) for _ in range(2))
    leaving[candidates.ends[arcs]] = entering[candidates.ends[:, ::-1][arcs]] = True
    known, starts = expert.known[:count].repeat(2), arcs[:count].ravel()
    disc = candidates.anatomy.disc or (0, 0, 0)
    off_disc = np.linalg.norm(candidates.positions - disc[:2], axis=1) > 1.2 * disc[2]
    # A link's odds are those given its two segments, whose own doubt is counted apart.
    between = on[layout.pairs // 2].all(axis=1) & expert.known[count:]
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


def boost(images: list[Image], name: str) -> np.ndarray:
    rows = [image.rows[name] for image in images if name in image.rows]
    trees, leaves = (200, 24) if name == "link" else (80, 10)
    fitted = HistGradientBoostingClassifier(
        learning_rate=0.07,
        max_iter=trees,
        max_leaf_nodes=leaves,
        min_samples_leaf=40,
        l2_regularization=5,
        max_features=0.4,
        max_bins=63,
        early_stopping=False,
        random_state=0,
    ).fit(*(np.concatenate(part) for part in zip(*rows, strict=True)))
    nodes = [(-1, fitted._baseline_prediction.item(), 1, 0)]
    for (tree,) in fitted._predictors:
        base, end = len(nodes), len(nodes) + len(tree.nodes)
        for node in tree.nodes:
            split = (
                node["feature_idx"],
                node["num_threshold"],
                base + node["left"],
                base + node["right"],
            )
            nodes.append((-1, node["value"], end, 0) if node["is_leaf"] else split)
    return np.array(nodes, NODE)


def boost_all(images: list[Image]) -> dict[str, np.ndarray]:
    return {name: boost(images, name) for name in ("segment", "link", "root", "tip", "path")}


def scored(image: Image, classifiers: dict) -> tuple[Candidates, Expert]:
    scores = retina.classify(image.evidence, classifiers)
    candidates = retina.assemble(image.maps, image.layout, image.evidence, scores)
    kept = np.r_[
        np.ones(len(image.layout.segments), bool), retina.plausible_links(image.layout, scores)
    ]
    return candidates, Expert(*(values[kept] for values in vars(image.expert).values()))


def example(candidates: Candidates, expert: Expert) -> Example:
    is_right = expert.states[:, None] == np.arange(5)
    return Example.of(candidates, is_right | ~expert.known[:, None])


def calibrate(costs: Costs, held_out: list[tuple[Candidates, Expert]]) -> Costs:
    """Rescale the evidence for presence and for kind, for the likelihood of the labels."""
    prepared = [(retina_terms(c), c.paths.lengths / c.anatomy.scale, c, e) for c, e in held_out]

    def scaled(x: np.ndarray) -> Costs:
        scales = {name: x[0] * ("segment" in name) + x[1] * ("kind" in name) for name in costs}
        result = {name: float(cost * np.exp(scales[name])) for name, cost in costs.items()}
        return result | {"segment": result["segment"] + x[2]}

    def surprise(x: np.ndarray) -> float:
        total = 0.06 * x[2] ** 2  # a dearer segment also drops faint joins from the MAP
        for terms, length, candidates, expert in prepared:
            model, is_link = terms.model(scaled(x)), candidates.is_link
            beliefs = propagate_beliefs(model, pattern_odds(model), sweep_order(model), 3)[0]
            present = 1 - beliefs[:, 0]
            artery = beliefs[:, 1::2].sum(axis=1) / (present + 1e-12)
            for said, truth, weight in (
                (present, expert.is_vessel, length * ~is_link),
                (artery, expert.artery == 1, length * np.isfinite(expert.artery)),
                (present, expert.states > 0, 3.0 * is_link * expert.known),
            ):
                total -= (
                    weight @ np.log(np.where(truth, said, 1 - said).clip(0) + 1e-3) / length.sum()
                )
        return total

    options = {"eps": 0.02, "maxiter": 6}
    return scaled(minimize(surprise, np.zeros(3), method="L-BFGS-B", options=options).x)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("weights", type=Path, help="the folder that holds network.onnx")
    parser.add_argument("--without", help="leave one data set out")
    args = parser.parse_args()
    chosen = [
        c for c in cases(args.data, "training", "validation") if c.av and c.source != args.without
    ]
    images = [
        prepare(c, args.weights / "network.onnx") for c in chosen if c.name not in BROKEN_TREES
    ]
    training = [image for image in images if image.case.split == "training"]
    examples = []
    for fold in range(FOLDS):  # costs are learnt on scores of images that the classifiers never saw
        others = boost_all([image for k, image in enumerate(training) if k % FOLDS != fold])
        examples += [example(*scored(image, others)) for image in training[fold::FOLDS]]
    costs = fit_costs(examples, dict.fromkeys(examples[0].terms.names, 0.0) | START, 4)
    classifiers = boost_all(training)
    costs = calibrate(
        costs, [scored(i, classifiers) for i in images if i.case.split == "validation"]
    )
    np.savez_compressed(args.weights / "classifiers.npz", **classifiers)
    write_costs(args.weights / "costs.json", costs)


if __name__ == "__main__":
    main()
