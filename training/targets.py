"""What the network should output for a labelled photograph, in the standard frame."""

import csv
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.io import loadmat
from skimage.graph import MCP_Geometric
from skimage.morphology import skeletonize

from napari_vesselunc.imaging.field import Frame, standard_frame
from napari_vesselunc.imaging.masks import centreline_score, doubled, in_frame, skeleton_distance
from training.datasets import Case

VESSEL, CENTRELINE, ARTERY, VEIN, DISC, FOVEA, FORK, CROSSING, FLOW_ROW, FLOW_COL = range(10)
OUTPUTS = 10
KIND_KNOWN, FLOW_KNOWN = 10, 11


@dataclass
class Example:
    source: str
    frame: Frame
    maps: np.ndarray  # rows, columns, the outputs and then the two masks
    labelled: np.ndarray  # which outputs this photograph has labels for


def landmarks(case: Case, frame: Frame) -> tuple[np.ndarray, float, np.ndarray]:
    """Disc centre, disc radius and fovea (NaN where unmarked) in the frame."""
    with Path(__file__).with_name("model_labelled_landmarks.csv").open() as file:
        row = next(row for row in csv.reader(file) if row[0] == case.name)
    marks = np.array([float(value or "nan") for value in row[1:]])
    disc, fovea = frame.from_photograph(np.stack([marks[:2], marks[3:]]))
    return disc, marks[2] / frame.scale, fovea


def bumps(points: np.ndarray, shape: tuple[int, int], sigma: float) -> np.ndarray:
    free = np.ones(shape, bool)
    free[tuple(np.clip(np.round(points).astype(int), 0, np.subtract(shape, 1)).T)] = False
    return np.exp(-0.5 * (ndimage.distance_transform_edt(free) / sigma) ** 2)


def flow(tree: np.ndarray, root: np.ndarray) -> np.ndarray:
    """Unit vectors along a tree, away from its root."""
    travel = MCP_Geometric(np.where(tree, 1.0, 25.0)).find_costs([tuple(root.astype(int))])[0]
    slope = []
    for axis in (0, 1):
        both = tree & np.roll(tree, 1, axis)
        slope.append(ndimage.gaussian_filter((travel - np.roll(travel, 1, axis)) * both, 2.5))
    return np.dstack(slope) / (np.hypot(*slope)[..., None] + 1e-6)


def forks(distance: np.ndarray) -> np.ndarray:
    skeleton = skeletonize(distance < 1.2)
    neighbours = ndimage.convolve(skeleton.astype(int), np.ones((3, 3), int)) - 1
    return np.argwhere(skeleton & (neighbours > 2))


def example(case: Case) -> Example:
    frame = standard_frame(np.asarray(Image.open(case.photograph).convert("RGB")))
    shape = frame.inside.shape
    maps, labelled = np.zeros((*shape, 12), np.float32), np.zeros(OUTPUTS, np.float32)
    vessels = np.asarray(Image.open(case.vessels).convert("L")) > 127
    distance = skeleton_distance(skeletonize(doubled(vessels, frame)))
    maps[..., VESSEL] = in_frame(vessels, frame)
    maps[..., CENTRELINE] = centreline_score(distance)
    disc, radius, fovea = landmarks(case, frame)
    grid = np.moveaxis(np.indices(shape), 0, 2)
    maps[..., DISC] = np.clip(0.5 + (radius - np.linalg.norm(grid - disc, axis=2)) / 6, 0, 1)
    labelled[[VESSEL, CENTRELINE, DISC]] = 1
    if np.isfinite(fovea).all():
        maps[..., FOVEA], labelled[FOVEA] = bumps(fovea[None], shape, 20), 1
    if case.av:
        red, green, blue = np.moveaxis(np.asarray(Image.open(case.av).convert("RGB")) > 127, 2, 0)
        both = green & ~red & ~blue
        if case.source == "HRF":  # its green also marks whole vessels of unknown kind
            both &= cv2.distanceTransform((red == blue).astype(np.uint8), cv2.DIST_L2, 3) < 16
        trees = [(red & ~green & ~blue) | both, (blue & ~green & ~red) | both]
        lines = [skeleton_distance(skeletonize(doubled(tree, frame))) for tree in trees]
        near = [(in_frame(t, frame) > 0.3) | (d < 2) for t, d in zip(trees, lines, strict=True)]
        maps[..., ARTERY], maps[..., VEIN] = near
        maps[..., KIND_KNOWN] = near[0] | near[1]
        maps[..., FLOW_KNOWN] = near[0] ^ near[1]
        for tree in near:
            maps[tree, FLOW_ROW : FLOW_COL + 1] = flow(tree, disc)[tree]
        if case.junctions:
            marks = loadmat(case.junctions)
            points = [frame.from_photograph(marks[key] - 1.0) for key in ("BiffPos", "CrossPos")]
        else:
            meeting, count = ndimage.label((lines[0] < 1.3) & (lines[1] < 1.3))
            centres = ndimage.center_of_mass(meeting > 0, meeting, range(1, count + 1))
            points = [np.vstack([forks(line) for line in lines]), np.array(centres)]
        maps[..., FORK], maps[..., CROSSING] = (bumps(p, shape, 3.5) for p in points)
        labelled[[ARTERY, VEIN, FORK, CROSSING, FLOW_ROW, FLOW_COL]] = 1
    return Example(case.source, frame, maps, labelled)
