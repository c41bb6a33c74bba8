"""The measurements' accuracy on phantoms, against experts on DRIVE test, and beside the peers."""

import argparse
import json
import subprocess
import tempfile
import time
import warnings
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from scipy.stats import pearsonr

from benchmarks import measurements_phantom as phantom
from napari_vesselunc.learn.labels import Labels
from napari_vesselunc.measure import Measurer
from napari_vesselunc.measure.keys import QUANTITIES
from training.datasets import Case, cases
from training.expert_trees import from_masks, labelled, painted
from training.intervals import COLUMNS, KEYS, automatic

SCALES, ROTATIONS = (0.75, 1.3, 2.5), (0, 17, 45, 72, 133)
GROUPS = {name: np.array([key.name == name for key in KEYS]) for name in QUANTITIES}
GROUPS["all"] = np.ones(len(KEYS), bool)


def table(title: str, header: list[str], rows: list[list]) -> None:
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)


def percent(share: float, sign: str = "") -> str:
    return f"{100 * share:{sign}.1f}%" if np.isfinite(share) else "–"


def correlation(a: np.ndarray, b: np.ndarray) -> float:
    both = np.isfinite(a + b)
    return pearsonr(a[both], b[both])[0] if both.sum() > 2 else np.nan


def values(candidates, states: np.ndarray) -> np.ndarray:
    return Measurer(candidates).values(states[None])[0]


def phantom_masks(degrees: float, scale: float) -> dict[str, np.ndarray]:
    disc = [*phantom.placed(phantom.DISC, degrees, scale), phantom.DISC_RADIUS * scale]
    return phantom.masks(degrees, scale) | {"disc": np.array(disc)}


def traced(masks: dict[str, np.ndarray]) -> tuple:
    frame, labels = painted(masks["field"], masks["artery"], masks["vein"])
    return from_masks(frame, labels, tuple(masks["disc"]))


def phantom_truth(scale: float) -> np.ndarray:
    """NaN also where it is zero, which has no relative error."""
    return np.array(
        [phantom.truth()[k[:3]] * scale ** QUANTITIES[k.name].power or np.nan for k in KEYS]
    )


def phantoms() -> None:
    ratios = np.empty((2, len(SCALES), len(ROTATIONS), len(KEYS)))
    for (i, scale), (j, degrees) in product(enumerate(SCALES), enumerate(ROTATIONS)):
        exact = values(*phantom.exact_candidates(phantom.eye(), degrees, scale, seed=j))
        ratios[:, i, j] = [exact, values(*traced(phantom_masks(degrees, scale)))] / phantom_truth(
            scale
        )
    errors, changes = np.abs(ratios - 1), np.ptp(ratios, axis=2) / ratios.mean(axis=2)
    rows = [
        [name]
        + [percent(np.nanmedian(f[way][..., chosen])) for way in (0, 1) for f in (errors, changes)]
        + [percent(np.nanmax(errors[1][..., chosen]))]
        for name, chosen in GROUPS.items()
    ]
    header = [f"{way}: {what}" for way in ("Curves", "Pixels") for what in ("error", "rotation")]
    title = "Phantoms: median error, and median range over the rotations"
    table(title, ["Measurement", *header, "Pixels: worst error"], rows)


def experts(test: list[Case]) -> None:
    snapshots = [automatic(case) for case in test]
    ours = np.array([values(s.candidates, s.reconstruction.states) for s in snapshots])
    theirs = np.array([values(*from_masks(*labelled(case))) for case in test])
    error = ours / np.where(theirs, theirs, np.nan) - 1
    r = np.array(list(map(correlation, ours.T, theirs.T, strict=True)))
    rows = [
        [
            *(name, percent(np.isfinite(ours[:, chosen]).mean())),
            percent(np.nanmedian(error[:, chosen]), "+"),
            *(percent(np.nanmedian(np.abs(error[:, chosen]))), f"{np.nanmedian(r[chosen]):.2f}"),
        ]
        for name, chosen in GROUPS.items()
    ]
    header = ["Measurement", "Given", "Bias", "Error", "r"]
    table("DRIVE test, against the experts' labels (medians)", header, rows)

    marks = [Labels.read(case.vessels, junctions=case.junctions) for case in test]
    marked = np.array([(len(m.forks), len(m.crossings)) for m in marks]).T
    rows = []
    for name, counts in zip(("bifurcations", "crossings"), marked, strict=True):
        found = [side[:, COLUMNS.index(f"{name}_all_whole")] for side in (ours, theirs)]
        cells = [f"{f.mean():.0f} (r {correlation(f, counts):.2f})" for f in found]
        rows.append([name, f"{counts.mean():.0f}", *cells])
    header = ["Mean count", "Marked", "From the photograph", "From the labels"]
    table("DRIVE test, against junctions marked one by one", header, rows)


def labelled_masks(case: Case, side: int) -> dict[str, np.ndarray]:
    """Padded to a square, which VascX needs, and brought to `side` pixels."""
    frame, labels, disc = labelled(case)
    field = np.asarray(Image.open(next(case.vessels.parents[1].glob(f"mask/{case.name}*")))) > 0
    artery, vein = (mask | labels.pure[2] for mask in labels.pure[:2])
    zoom = side / max(frame.shape)
    masks = {"disc": (np.add(disc, [0.5, 0.5, 0])) * zoom - [0.5, 0.5, 0]}
    for name, mask in {"artery": artery, "vein": vein, "field": field}.items():
        square = np.pad(mask * 1.0, [(0, max(frame.shape) - size) for size in frame.shape])
        masks[name] = cv2.resize(square, (side, side)) >= 0.45  # a half would break hairlines
    return masks


def run_tools(inputs: list[dict[str, np.ndarray]], python: Path) -> dict[str, list[dict]]:
    with tempfile.TemporaryDirectory() as folder:
        files, output = [Path(folder, f"{i}.npz") for i in range(len(inputs))], Path(folder, "out")
        for file, masks in zip(files, inputs, strict=True):
            np.savez(file, **masks)
        script = Path(__file__).with_name("measurements_peer.py")
        subprocess.run([python, script, output, *files], check=True)
        results = json.loads(output.read_text()) | {"ours": []}
    for masks in inputs:
        start = time.process_time()
        reconstruction = traced(masks)
        middle = time.process_time()
        found = dict(zip(COLUMNS, values(*reconstruction), strict=True))
        stop = time.process_time()
        results["ours"].append(found | {"seconds": stop - start, "measuring": stop - middle})
    return results


def peers(test: list[Case], python: Path) -> None:
    """Values are compared at 1024 pixels, since the peers' thresholds are made for such sizes."""
    sets = {"phantom": [phantom_masks(degrees, 1024 / 800) for degrees in ROTATIONS[:3]]}
    sets |= {side: [labelled_masks(case, side) for case in test] for side in (584, 1024)}
    results = run_tools([masks for inputs in sets.values() for masks in inputs], python)
    owner = np.repeat(np.array(list(sets), object), list(map(len, sets.values())))

    def series(tool: str, column: str, inputs: str | int) -> np.ndarray:
        return np.array([row.get(column, np.nan) for row in results[tool]])[owner == inputs]

    rows, truth = [], dict(zip(COLUMNS, phantom_truth(1024 / 800), strict=True))
    for column, peer in product(COLUMNS, ("VascX", "PVBM")):
        if any(column in row for row in results[peer]):
            real, made = ([series(t, column, s) for t in ("ours", peer)] for s in (1024, "phantom"))
            rows.append(
                [
                    column,
                    peer,
                    *(f"{np.nanmedian(r):.4g}" for r in real),
                    f"{correlation(*real):.2f}",
                ]
                + [percent(np.median(m) / truth[column] - 1, "+") for m in made]
                + [percent(np.ptp(m) / m.mean()) for m in made]
            )
    header = ["Measurement", "Peer", "DRIVE: ours", "theirs", "r", "Phantom error: ours", "theirs"]
    table("The same masks", [*header, "Rotation: ours", "theirs"], rows)
    timed, rows = [*product(results, ["seconds"]), ("ours", "measuring")], []
    for side in (584, 1024):
        *theirs, whole, measuring = seconds = [np.median(series(*what, side)) for what in timed]
        ratios = [f"{min(theirs) / ours:.1f}×" for ours in (whole, measuring)]
        rows.append([side, *(f"{s:.3f}" for s in seconds), *ratios])
    header = ["Pixels", *results, "ours, once traced", "Faster, from masks", "Faster, once traced"]
    table("Median CPU seconds on DRIVE's masks", header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peers", type=Path, help="a Python that has VascX and PVBM")
    parser.add_argument("--only", choices=["phantoms", "experts", "peers"])
    args = parser.parse_args()
    if args.only == "peers" and not args.peers:
        parser.error("--only peers needs --peers")
    cv2.setNumThreads(1)
    warnings.simplefilter("ignore", RuntimeWarning)  # statistics of values that cannot be had
    test = [case for case in cases(args.data, "test") if case.source == "DRIVE"]
    if args.only in (None, "phantoms"):
        phantoms()
    if args.only in (None, "experts"):
        experts(test)
    if args.only in (None, "peers") and args.peers:
        peers(test[::2], args.peers)


if __name__ == "__main__":
    main()
