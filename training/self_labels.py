"""Model-label photographs that have no kinds, with the teachers' maps and the trees on them.

A twig takes the kind of the trunk that it hangs on, which no look at its own pixels could give.
"""

import argparse
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import joblib
import numpy as np
import torch
from torch.nn import functional

from napari_vesselunc.graph.retina import retina_terms
from napari_vesselunc.graph.states import by_direction_and_kind, is_vein
from napari_vesselunc.imaging.contrast import disc_bearings, local_contrast
from napari_vesselunc.imaging.evidence import soft_logit
from napari_vesselunc.imaging.field import DISC_RADIUS, Frame
from napari_vesselunc.imaging.landmarks import Landmarks
from napari_vesselunc.imaging.network import Maps, at
from napari_vesselunc.imaging.retina import retina_candidates
from napari_vesselunc.imaging.weights import load_classifiers
from napari_vesselunc.inference.beliefs import rough_marginals
from napari_vesselunc.inference.map.dual import decompose
from napari_vesselunc.io.costs_file import read_costs
from training import targets
from training.fitting import DEVICE
from training.targets import Example
from training.teachers import vessel_network

SURE, LEAST_GRADABLE = 0.97, 0.85
FLIPS = ((), (1, 2), (1,), (2,))


@cache
def teacher(checkpoint: Path) -> torch.nn.Module:
    """Load a checkpoint whose name starts with its encoder's, as `wide-2.pt` does."""
    network = vessel_network(checkpoint.stem.split("-")[0], checkpoint)
    return network.eval().to(DEVICE, memory_format=torch.channels_last)


@torch.inference_mode()
def mean_scores(network: torch.nn.Module, frame: Frame, disc: np.ndarray) -> np.ndarray:
    """Give the nine maps, in the order of `Maps`, averaged over four mirror images."""

    def mirrored(maps: torch.Tensor, axes: tuple[int, ...], row_part: int) -> torch.Tensor:
        maps = maps.flip(axes)
        maps[[row_part + axis - 1 for axis in axes]] *= -1
        return maps

    shape = frame.inside.shape
    contrast = torch.from_numpy(local_contrast(frame.pixels, frame.inside)).to(DEVICE)
    bearings = torch.from_numpy(disc_bearings(shape, disc)).to(DEVICE)
    with torch.autocast(DEVICE, torch.bfloat16):
        outputs = network(
            torch.stack([contrast.flip(axes) for axes in FLIPS]),
            torch.stack([mirrored(bearings, axes, 0) for axes in FLIPS]),
        )
    lines, traits, gradable = (
        functional.interpolate(output.float(), shape, mode="bilinear") for output in outputs
    )
    chances = torch.cat([lines, traits[:, :4], gradable], 1).sigmoid()
    views = zip(torch.cat([chances, traits[:, 4:]], 1), FLIPS, strict=True)
    mean = torch.stack([mirrored(view, axes, 7) for view, axes in views]).mean(0)
    return mean.cpu().numpy() * frame.inside


def model_labelled(example: Example, weights: Path, teachers: list[Path]) -> Example | None:
    if example.disc is None:
        return None
    pixels, shape = example.pixels / np.float32(255), example.pixels.shape[:2]
    frame = Frame(pixels[..., :3], pixels[..., 3] > 0.5, np.zeros(2), np.ones(2), shape)
    marks = Landmarks(DISC_RADIUS, tuple(example.disc), None, (1.0, 0.0), 10.0)
    scores = [mean_scores(teacher(path), frame, example.disc) for path in teachers]
    maps, *views = (Maps(frame, marks, *one) for one in (np.mean(scores, axis=0), *scores))
    has_vessels = example.maps[..., targets.LINES_KNOWN].any()
    if not has_vessels and maps.gradable[frame.inside].mean() < LEAST_GRADABLE:
        return None
    candidates = retina_candidates(maps, load_classifiers(weights / "classifiers.npz"))
    model = retina_terms(candidates).model(read_costs(weights / "costs.json"))
    states = decompose(model, 1e-3, 40).best.states
    by_kind = by_direction_and_kind(rough_marginals(model, 4), 2).sum(axis=1)
    vein, lines = is_vein(states, 2), candidates.paths
    chance = by_kind[np.arange(len(states)), vein * 1] / (by_kind.sum(axis=1) + 1e-9)
    leanings = [
        lines.mean(soft_logit(at(v.vein, lines.points)) - soft_logit(at(v.artery, lines.points)))
        for v in views
    ]
    is_opposed = (np.min(leanings * np.where(vein, 1, -1), axis=0) < -2) & ~candidates.is_link
    sure = (chance > SURE) & ~is_opposed

    trees, doubtful = np.zeros((2, *shape), np.uint8), np.zeros(shape, np.uint8)
    for edge in np.flatnonzero(states):
        corners = lines[edge][:, ::-1].round().astype(np.int32)
        width = max(round(candidates.anatomy.edges["width"][edge]), 3)
        cv2.polylines(trees[int(vein[edge])], [corners], False, 1, width)
        if not sure[edge]:
            cv2.polylines(doubtful, [corners], False, 1, width + 2)
    drawn = trees.any(axis=0)
    settled, labels = drawn & (doubtful == 0), example.maps / np.float32(255)
    if not has_vessels:  # what no tree holds is more likely a lesion or the choroid
        held = 0.5 + 0.5 * cv2.dilate(drawn.astype(np.uint8), np.ones((5, 5), np.uint8))
        labels[..., targets.VESSEL] = maps.vessel * held
        labels[..., targets.CENTRELINE] = maps.centreline * held
        labels[..., targets.LINES_KNOWN] = 0.7 * maps.gradable
    labels[..., targets.ARTERY] = np.where(settled, trees[0], maps.artery)
    labels[..., targets.VEIN] = np.where(settled, trees[1], maps.vein)
    labels[..., targets.KIND_KNOWN] = np.where(settled, 0.8, 0.4 * (drawn | (maps.vessel > 0.3)))
    labels[..., targets.FLOW_ROW], labels[..., targets.FLOW_COL] = maps.flow_row, maps.flow_col
    labels[..., targets.FLOW_KNOWN] = 0.5 * drawn
    labels[..., targets.FORK], labels[..., targets.CROSSING] = maps.fork, maps.crossing
    labels[..., targets.JUNCTIONS_KNOWN] = 0.5
    return replace(Example.of(example.source, frame, labels, example.disc), is_model_labelled=True)


def save(source: Path, out: Path, weights: Path, teachers: list[Path]) -> None:
    path = out / source.name
    if not path.exists() and (example := model_labelled(joblib.load(source), weights, teachers)):
        joblib.dump(example, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", type=Path, help="the folder from training.examples")
    parser.add_argument("weights", type=Path, help="for the classifiers and costs")
    parser.add_argument("out", type=Path, help="a folder")
    parser.add_argument("teachers", type=Path, nargs="+", help="their checkpoints")
    args = parser.parse_args()
    args.out.mkdir(exist_ok=True)
    paths = [path for labels in ("vessels", "none") for path in (args.examples / labels).iterdir()]
    work = joblib.delayed(save)
    joblib.Parallel(-1)(work(path, args.out, args.weights, args.teachers) for path in paths)


if __name__ == "__main__":
    main()
