"""Fit all that follows the networks: the classifiers, the costs and their calibration."""

import argparse
from pathlib import Path

import numpy as np
from scipy.optimize import minimize_scalar

from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.retina import Costs, retina_terms
from napari_vesselunc.graph.states import by_direction_and_kind
from napari_vesselunc.inference.beliefs import rough_marginals
from napari_vesselunc.inference.map.dual import decompose
from napari_vesselunc.io.costs_file import write_costs
from napari_vesselunc.learn.expert import Expert
from napari_vesselunc.learn.labels import Labels
from napari_vesselunc.learn.max_margin import Example, fit_costs
from napari_vesselunc.learn.scores import Scorer
from training.classifiers import fit_classifiers, prepare, scored, varied_maps
from training.datasets import cases

FOLDS, VARIANTS = 3, 4
MERIT = {"f1": 4, "paths_correct": 1, "links_kept": 1, "false_merges": -3, "av_accuracy": 3}
MERIT |= {"av_coverage": 1, "main_right": 1, "main_rooted": 1}
STEPS = {"root": 1, "wide root": 1.5, "other kind by size": 0.12, "fork colours": 0.6, "link": 0.3}
STEPS |= {"segment by size": 0.3, "link doubt": 0.2, "fork doubt": 0.2, "tip doubt": 0.2}
# The classifiers' log-odds, taken at face value, are where learning starts.
START = {"segment doubt": 1, "link doubt": 0.6, "root doubt": 0.5, "tip doubt": 0.3, "root": 2}
START |= {"against flow": 0.5, "link against flow": 0.5, "other kind": 0.5, "third branch": 2}
START |= {
    "other kind by size": 0.5,
    "root on disc": 1,
    "inward on disc": 12,
    "link on disc": 30,
    "wide root": 1,
    "deep root": -1,
}


def example(candidates: Candidates, expert: Expert) -> Example:
    is_right = expert.states[:, None] == np.arange(5)
    return Example.of(candidates, is_right | ~expert.known[:, None])


def calibrate(costs: Costs, held_out: list[tuple[Candidates, Expert]]) -> Costs:
    """Scale all costs alike, which keeps every reconstruction, for the likelihood of the labels."""
    prepared = [(retina_terms(c), c.paths.lengths / c.anatomy.scale, c, e) for c, e in held_out]

    def scaled(factor: float) -> Costs:
        return {name: float(cost * factor) for name, cost in costs.items()}

    def surprise(x: float) -> float:
        total = 0.0
        for terms, length, candidates, expert in prepared:
            model, is_link = terms.model(scaled(x)), candidates.is_link
            beliefs = rough_marginals(model, 3)
            present = 1 - beliefs[:, 0]
            artery = by_direction_and_kind(beliefs, 2)[..., 0].sum(axis=1) / (present + 1e-12)
            for said, truth, weight in (
                (present, expert.is_vessel, length * ~is_link),
                (artery, expert.artery == 1, length * np.isfinite(expert.artery)),
                (present, expert.states > 0, 3.0 * is_link * expert.known),
            ):
                total -= (
                    weight @ np.log(np.where(truth, said, 1 - said).clip(0) + 1e-3) / length.sum()
                )
        return total

    return scaled(minimize_scalar(surprise, bounds=(0.3, 2), options={"xatol": 0.02}).x)


def tune(costs: Costs, images: list[tuple[Scorer, Candidates]]) -> Costs:
    """Search a few costs for the scores of whole trees, which the margins only approximate."""
    prepared = [(scorer, candidates, retina_terms(candidates)) for scorer, candidates in images]

    def merit(costs: Costs) -> float:
        scores = [
            s(c, decompose(terms.model(costs), 2e-3, 30).best.states) for s, c, terms in prepared
        ]
        return sum(weight * np.nanmean([s[name] for s in scores]) for name, weight in MERIT.items())

    best = merit(costs)
    for name, step in STEPS.items():
        for sign in 1, -1:
            start = best
            # A gain must stand out from what chance gives on so few images.
            while (
                found := merit(trial := costs | {name: costs[name] + sign * step})
            ) > best + 0.004:
                best, costs = found, trial
            if best > start:
                break
    return costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("weights", type=Path, help="the folder with the two networks to ship")
    parser.add_argument(
        "first", type=Path, help="a vessel network that never saw the held-out images"
    )
    args = parser.parse_args()
    held_out, landmarks = cases(args.data, "held-out"), args.weights / "landmarks.onnx"
    images = [
        prepare(case, varied_maps(case, variant, landmarks, args.first))
        for variant in range(VARIANTS)
        for case in held_out
    ]
    folds, crossed = [held_out.index(image.case) % FOLDS for image in images], {}
    for fold in range(FOLDS):  # costs are learnt on scores of images that the classifiers never saw
        others = fit_classifiers(
            [image for image, k in zip(images, folds, strict=True) if k != fold]
        )
        crossed |= {n: scored(image, others) for n, image in enumerate(images) if folds[n] == fold}
    examples = [example(*pair) for pair in crossed.values()]
    costs = fit_costs(examples, dict.fromkeys(examples[0].terms.names, 0.0) | START, 3)
    classifiers = fit_classifiers(images)

    checks = {case: crossed[n] for n, case in enumerate(held_out)}
    for case in [case for case in cases(args.data, "validation") if case.av]:
        maps = varied_maps(case, 0, landmarks, args.weights / "vessels.onnx")
        checks[case] = scored(prepare(case, maps), classifiers)
    scorers = [
        (Scorer(Labels.read(case.vessels, case.av), candidates.anatomy.disc), candidates)
        for case, (candidates, _) in checks.items()
        if case.source != "HRF"  # slow to score
    ]
    costs = calibrate(tune(costs, scorers), list(checks.values()))
    np.savez_compressed(args.weights / "classifiers.npz", **classifiers)
    write_costs(args.weights / "costs.json", costs)


if __name__ == "__main__":
    main()
