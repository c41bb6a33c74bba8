"""Model-label more photographs with the product's own trees, where several networks agree.

A twig takes the kind of the trunk that it hangs on, which no look at its own pixels could give.
"""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import joblib
import numpy as np

from napari_vesselunc.graph.retina import retina_terms
from napari_vesselunc.graph.states import by_direction_and_kind, is_vein
from napari_vesselunc.imaging.evidence import soft_logit
from napari_vesselunc.imaging.field import Frame, field_outline
from napari_vesselunc.imaging.landmarks import Landmarks, find_landmarks
from napari_vesselunc.imaging.network import Maps, at, maps_in
from napari_vesselunc.imaging.retina import retina_candidates
from napari_vesselunc.imaging.weights import load_classifiers
from napari_vesselunc.inference.beliefs import rough_marginals
from napari_vesselunc.inference.map.dual import decompose
from napari_vesselunc.io.costs_file import read_costs
from training import targets
from training.datasets import Case, cases
from training.targets import Example

MOST = {"ARIA": 60, "IDRiD": 60, "Mexico": 70}  # of a set's photographs
SURE, LEAST_GRADABLE = 0.97, 0.85
SCORES = ("vessel", "centreline", "artery", "vein", "fork", "crossing", "gradable")
FLIPS = ((), (0, 1), (0,), (1,))


def flipped_maps(frame: Frame, marks: Landmarks, network: Path, axes: tuple[int, ...]) -> Maps:
    """Run a network on the mirrored frame, and mirror its maps back."""
    mirrored = replace(
        frame, pixels=np.flip(frame.pixels, axes), inside=np.flip(frame.inside, axes)
    )
    centre = frame.from_photograph(np.array(marks.disc[:2]))
    for axis in axes:
        centre[axis] = frame.inside.shape[axis] - 1 - centre[axis]
    disc = (*((centre + 0.5) * frame.step + frame.origin - 0.5), marks.disc[2])
    maps = maps_in(mirrored, replace(marks, disc=disc), network)
    signs = dict.fromkeys(SCORES, 1) | {
        "flow_row": 1 - 2 * (0 in axes),
        "flow_col": 1 - 2 * (1 in axes),
    }
    return Maps(
        frame, marks, **{k: sign * np.flip(getattr(maps, k), axes) for k, sign in signs.items()}
    )


def model_labelled(case: Case, weights: Path, teachers: list[Path]) -> Example | None:
    pixels, frame = case.pixels(), targets.camera_frame(case)
    marks = find_landmarks(pixels, field_outline(pixels), weights / "landmarks.onnx")
    if marks.confidence[0] < 0.9:
        return None
    views = [
        flipped_maps(frame, marks, teachers[k % len(teachers)], axes)
        for k, axes in enumerate(FLIPS)
    ]
    names = (*SCORES, "flow_row", "flow_col")
    maps = Maps(frame, marks, **{k: np.mean([getattr(v, k) for v in views], axis=0) for k in names})
    if not case.vessels and maps.gradable[frame.inside].mean() < LEAST_GRADABLE:
        return None
    candidates = retina_candidates(maps, load_classifiers(weights / "classifiers.npz"))
    model = retina_terms(candidates).model(read_costs(weights / "costs.json"))
    states = decompose(model, 1e-3, 40).best.states
    by_kind = by_direction_and_kind(rough_marginals(model, 4), 2).sum(axis=1)
    vein, lines = (
        is_vein(states, 2),
        replace(candidates.paths, points=frame.from_photograph(candidates.paths.points)),
    )
    chance = by_kind[np.arange(len(states)), vein * 1] / (by_kind.sum(axis=1) + 1e-9)
    leanings = [
        lines.mean(soft_logit(at(v.vein, lines.points)) - soft_logit(at(v.artery, lines.points)))
        for v in views
    ]
    is_opposed = (np.min(leanings * np.where(vein, 1, -1), axis=0) < -2) & ~candidates.is_link
    sure = (chance > SURE) & ~is_opposed

    shape = frame.inside.shape
    trees, doubtful = np.zeros((2, *shape), np.uint8), np.zeros(shape, np.uint8)
    for edge in np.flatnonzero(states):
        corners = lines[edge][:, ::-1].round().astype(np.int32)
        width = max(round(candidates.anatomy.edges["width"][edge] / frame.scale), 3)
        cv2.polylines(trees[int(vein[edge])], [corners], False, 1, width)
        if not sure[edge]:
            cv2.polylines(doubtful, [corners], False, 1, width + 2)
    drawn = trees.any(axis=0)
    labels = np.zeros((*shape, 12), np.float32)
    if case.vessels:
        labels[:] = targets.example(case).maps / np.float32(255)
    else:  # what no tree holds is a lesion or the choroid, if it is anything
        near = cv2.dilate(drawn.astype(np.uint8), np.ones((5, 5), np.uint8))
        labels[..., targets.VESSEL], labels[..., targets.CENTRELINE] = (
            maps.vessel * near,
            maps.centreline * near,
        )
        labels[..., targets.LINES_KNOWN] = 0.5 * maps.gradable
    labels[..., targets.ARTERY], labels[..., targets.VEIN] = trees
    labels[..., targets.KIND_KNOWN] = 0.8 * (drawn & ~(doubtful > 0))
    labels[..., targets.FLOW_ROW], labels[..., targets.FLOW_COL] = maps.flow_row, maps.flow_col
    labels[..., targets.FLOW_KNOWN] = 0.5 * drawn
    labels[..., targets.FORK], labels[..., targets.CROSSING] = maps.fork, maps.crossing
    labels[..., targets.JUNCTIONS_KNOWN] = 0.4
    disc = np.r_[frame.from_photograph(np.array(marks.disc[:2])), marks.disc[2] / frame.scale]
    return Example.of(case.source, frame, labels, disc)


def save(case: Case, out: Path, weights: Path, teachers: list[Path]) -> None:
    path = out / f"{case.key}.joblib"
    if not path.exists() and (example := model_labelled(case, weights, teachers)):
        joblib.dump(example, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("weights", type=Path, help="for the landmarks, classifiers and costs")
    parser.add_argument("out", type=Path, help="a folder")
    parser.add_argument("teachers", type=Path, nargs="+", help="vessel networks")
    args = parser.parse_args()
    args.out.mkdir(exist_ok=True)
    without_kinds = [case for case in cases(args.data, "training") if not case.av]
    chosen = []
    for source in dict.fromkeys(case.source for case in without_kinds):
        some = [case for case in without_kinds if case.source == source]
        chosen += some[:: max(len(some) // MOST.get(source, len(some)), 1)]
    work = joblib.delayed(partial(save, out=args.out, weights=args.weights, teachers=args.teachers))
    joblib.Parallel(-1)(map(work, chosen))


if __name__ == "__main__":
    main()
