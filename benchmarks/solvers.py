"""The solvers and samplers on candidate graphs: speed, accuracy and agreement between seeds."""

import argparse
import json
import time
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.common import PICTURES, figure, on_all_cores, report, report_agreement, timed
from benchmarks.plain_scip import plain_program
from napari_vesselunc import reconstruct
from napari_vesselunc.inference.sampling.perturb import perturbation_sample, perturbed

COUNTS = (10, 100, 1000, 10_000)
COLOURS = {"perturb": "#0072b2", "gibbs": "#d55e00", "classifier": "#999999"}


def small_case(path, expected, runs):
    """Directed marginals: the exact ones, the classifier's, and each sampler's by count."""
    exact = {(a, b): chance for a, b, chance in expected[path.stem]["marginals"]}
    candidates = reconstruct(path, sampler="none").candidates
    pairs = [tuple(map(candidates.node_id, ends)) for ends in candidates.ends]
    found = {"exact": [exact[arc] for a, b in pairs for arc in ((a, b), (b, a))]}
    found["classifier"] = candidates.probability.repeat(2)
    for sampler, count in runs:
        review = reconstruct(path, sampler=sampler, samples=count, workers=1)
        found[sampler, count] = review.marginals.probabilities[:, 1:].ravel()
    return found


def small_cases(folder, runs):
    expected = json.loads((folder / "expected.json").read_text())
    work = partial(small_case, expected=expected, runs=runs)
    cases = on_all_cores(work, sorted(folder.glob("small-*.json")))
    found = {key: np.concatenate([case[key] for case in cases]) for key in cases[0]}
    for sampler, target in {"perturb": "about 0.037", "gibbs": "≤ 0.0015"}.items():
        if (sampler, COUNTS[-1]) in found:
            error = np.abs(found["exact"] - found[sampler, COUNTS[-1]]).mean()
            report(f"{sampler}, 10,000 samples: mean error of directed marginals", error, target)
    return found


def draw(found):
    picture, (signed, absolute, scatter) = figure(3, (12, 3.6))
    for shift, sampler in enumerate(("perturb", "gibbs")):
        errors = np.array([found["exact"] - found[sampler, n] for n in COUNTS]).T
        colour = COLOURS[sampler]
        for axes, values in (signed, errors), (absolute, np.abs(errors)):
            style = {
                "boxprops": {"facecolor": colour},
                "medianprops": {"color": "k"},
                "showfliers": False,
            }
            axes.boxplot(
                values,
                positions=np.arange(4) + 0.3 * shift - 0.15,
                widths=0.25,
                patch_artist=True,
                **style,
            )
            axes.set(xlabel="samples", xticks=range(4), xticklabels=COUNTS)
    for name, colour in list(COLOURS.items())[::-1]:
        scatter.scatter(
            found["exact"],
            found.get((name, COUNTS[-1]), found["classifier"]),
            6,
            colour,
            label=name,
        )
    signed.set_ylabel("exact − estimate")
    absolute.set_ylabel("|exact − estimate|")
    scatter.set(xlabel="exact marginal", ylabel="estimate")
    scatter.legend(loc="lower right", frameon=False)
    picture.savefig(PICTURES / "samplers.png")


def whole_images(folder):
    paths, pairs = sorted(folder.glob("full-*.json")), []
    perturbation_sample(
        reconstruct(paths[0], samples=8).snapshot.model, 5e-3, 0, 0
    )  # load the kernels
    for path in paths:
        runs = [reconstruct(path, seed=seed) for seed in (0, 1)]
        model, cpu = runs[0].snapshot.model, time.process_time
        programs = [
            plain_program(perturbed(model, np.random.default_rng([0, k])), 5e-3) for k in range(3)
        ]
        plain = np.mean([timed(program.optimize, cpu)[1] for program in programs])
        ours = np.mean(
            [timed(partial(perturbation_sample, model, 5e-3, 0, k), cpu)[1] for k in range(100)]
        )
        report(
            f"{path.stem}: perturbation sample against plain SCIP ({plain:.1f} s)",
            f"{plain / ours:.0f}× ({1000 * ours:.1f} ms)",
            "≥ 1,200×",
        )
        best, seconds = runs[0].reconstruction, runs[0].snapshot.seconds
        report(
            f"{path.stem}: MAP, gap {best.gap:.1e}, in plain SCIP samples",
            seconds["map"] / plain,
            "≤ 0.1",
        )
        report(
            f"{path.stem}: seconds of sampling",
            max(run.snapshot.seconds["sampling"] for run in runs),
            "≤ 3",
        )
        pairs.append([run.marginals for run in runs])
    report_agreement("whole images", pairs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--picture", action="store_true", help="redraw samplers.png: minutes")
    args = parser.parse_args()
    whole_images(args.cases)
    if args.picture:
        draw(small_cases(args.cases, list(product(("gibbs", "perturb"), COUNTS))))
    else:
        small_cases(args.cases, [("gibbs", COUNTS[-1])])
