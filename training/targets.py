"""What the vessel network should output for a labelled photograph, in the standard frame."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage
from skimage.graph import MCP_Geometric
from skimage.morphology import skeletonize

from napari_vesselunc.imaging.field import DISC_RADIUS, Frame, field_outline, framed
from napari_vesselunc.imaging.masks import centreline_score, doubled, in_frame, skeleton_distance
from napari_vesselunc.learn.labels import Labels
from training.datasets import DISC_RADII, Case

VESSEL, CENTRELINE, ARTERY, VEIN, FORK, CROSSING, FLOW_ROW, FLOW_COL = range(8)
LINES_KNOWN, KIND_KNOWN, JUNCTIONS_KNOWN, FLOW_KNOWN = range(8, 12)
# These HRF labels mark hardly any crossing, so their trees fall apart at each one.
BROKEN_TREES = {f"0{number}_h" for number in range(1, 6)}


@dataclass
class Example:
    """In bytes, of which 255 stand for 1. The flow's -1..1 is stored as 0..1."""

    source: str
    pixels: np.ndarray  # rows, columns, and RGB with the field
    maps: np.ndarray  # rows, columns, the eight outputs and where they are known
    disc: np.ndarray | None  # row, column and radius

    @staticmethod
    def of(source: str, frame: Frame, maps: np.ndarray, disc: np.ndarray | None) -> Example:
        maps = maps.copy()
        maps[..., FLOW_ROW : FLOW_COL + 1] = (maps[..., FLOW_ROW : FLOW_COL + 1] + 1) / 2
        arrays = np.dstack([frame.pixels, frame.inside]), maps
        pixels, maps = ((255 * array.clip(0, 1)).round().astype(np.uint8) for array in arrays)
        return Example(source, pixels, maps, disc)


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


def camera_frame(case: Case) -> Frame:
    photograph = case.pixels()
    return framed(photograph, field_outline(photograph), DISC_RADII[case.source] / DISC_RADIUS)


def example(case: Case) -> Example:
    frame = camera_frame(case)
    shape = frame.inside.shape
    maps = np.zeros((*shape, 12), np.float32)
    labels = Labels.read(case.vessels, case.av, case.junctions)
    vessels = labels.vessels
    maps[..., VESSEL], maps[..., LINES_KNOWN] = in_frame(vessels, frame), 1
    maps[..., CENTRELINE] = centreline_score(
        skeleton_distance(skeletonize(doubled(vessels, frame)))
    )
    disc = np.r_[frame.from_photograph(np.array(case.disc)), DISC_RADIUS] if case.disc else None
    if case.av:
        arteries, veins, both = labels.pure
        if case.source == "HRF":  # its green also marks whole vessels of unknown kind
            both = both & (cv2.distanceTransform(np.uint8(~arteries & ~veins), cv2.DIST_L2, 3) < 16)
        trees = [arteries | both, veins | both]
        lines = [skeleton_distance(skeletonize(doubled(tree, frame))) for tree in trees]
        near = [(in_frame(t, frame) > 0.3) | (d < 2) for t, d in zip(trees, lines, strict=True)]
        maps[..., ARTERY], maps[..., VEIN] = near
        maps[..., KIND_KNOWN] = near[0] | near[1]
        maps[..., FLOW_KNOWN] = near[0] ^ near[1]
        for tree in near:
            maps[tree, FLOW_ROW : FLOW_COL + 1] = flow(tree, disc[:2])[tree]
        if case.junctions:
            points = [frame.from_photograph(marks) for marks in (labels.forks, labels.crossings)]
        else:
            meeting, count = ndimage.label((lines[0] < 1.3) & (lines[1] < 1.3))
            centres = ndimage.center_of_mass(meeting > 0, meeting, range(1, count + 1))
            points = [np.vstack([forks(line) for line in lines]), np.array(centres)]
        maps[..., FORK], maps[..., CROSSING] = (bumps(p, shape, 3.5) for p in points)
        maps[..., JUNCTIONS_KNOWN] = case.name not in BROKEN_TREES
    return Example.of(case.source, frame, maps, disc)
