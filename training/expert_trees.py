"""The reconstruction that artery and vein masks describe, made without the network."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.imaging import retina
from napari_vesselunc.imaging.evidence import gather
from napari_vesselunc.imaging.field import DISC_RADIUS, Frame, field_outline, framed
from napari_vesselunc.imaging.given_vessels import maps_from_vessels, with_given_widths
from napari_vesselunc.imaging.landmarks import Landmarks
from napari_vesselunc.imaging.network import Maps
from napari_vesselunc.imaging.segments import lay_out
from napari_vesselunc.learn.expert import expert_choice
from napari_vesselunc.learn.labels import Labels
from training.datasets import Case
from training.targets import camera_frame


def from_masks(frame: Frame, labels: Labels, disc: tuple) -> tuple[Candidates, np.ndarray]:
    """`disc` is row, column and radius in the photograph."""
    nothing = np.zeros(frame.inside.shape, np.float32)
    blank = Maps(
        frame,
        Landmarks(disc[2], tuple(disc), None, (1, 0), np.inf),
        *[nothing] * 6,
        frame.inside * np.float32(1),
        nothing,
        nothing,
    )
    maps = maps_from_vessels(blank, labels.vessels)
    layout = lay_out(maps)
    evidence = gather(maps, layout)
    undecided = {name: np.zeros(len(rows)) for name, rows in retina.feature_rows(evidence).items()}
    candidates = with_given_widths(retina.assemble(maps, layout, evidence, undecided), maps)
    return candidates, expert_choice(candidates, labels).states


def labelled(case: Case) -> tuple[Frame, Labels, tuple]:
    """The experts' arteries and veins, and the disc. Off DRIVE test, that is model-labelled."""
    frame = camera_frame(case)
    if case.split == "test":
        disc = _disc_within(
            case.photograph.parents[3] / f"DRIVE-zoneB/ZoneB_manual/{case.name}_B.png"
        )
    else:
        disc = (*case.disc, DISC_RADIUS * frame.scale)
    return frame, Labels.read(case.vessels, case.av, case.junctions), disc


def _disc_within(zone_b: Path) -> tuple:
    """From the ring's outer edge, which the image may cut."""
    ring = np.asarray(Image.open(zone_b).convert("L")) > 127
    hull = cv2.convexHull(np.argwhere(ring))[:, 0]
    edge = hull[((hull > 0) & (hull < np.subtract(ring.shape, 1))).all(axis=1)]
    terms = np.column_stack([2 * edge, np.ones(len(edge))])
    *centre, offset = np.linalg.lstsq(terms, (edge**2).sum(axis=1))[0]
    return (*centre, np.sqrt(offset + np.dot(centre, centre)) / 3)


def painted(field: np.ndarray, artery: np.ndarray, vein: np.ndarray) -> tuple[Frame, Labels]:
    photograph = field[..., None] * np.array([180, 90, 40], np.uint8)
    colours = np.dstack([artery & ~vein, artery & vein, vein & ~artery])
    outline = field_outline(photograph)
    return framed(photograph, outline, np.ptp(outline, axis=0).max() / 768), Labels(
        artery | vein, colours
    )
