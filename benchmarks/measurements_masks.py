"""The reconstruction that artery and vein masks describe, made without the network."""

import numpy as np
from PIL import Image

from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.imaging import retina
from napari_vesselunc.imaging.evidence import gather
from napari_vesselunc.imaging.field import Frame, standard_frame
from napari_vesselunc.imaging.given_vessels import maps_from_vessels
from napari_vesselunc.imaging.network import Maps
from napari_vesselunc.imaging.segments import lay_out
from napari_vesselunc.learn.expert import expert_choice
from napari_vesselunc.learn.labels import Labels
from training.datasets import Case
from training.targets import landmarks


def from_masks(frame: Frame, labels: Labels, disc: tuple) -> tuple[Candidates, np.ndarray]:
    """`disc` is row, column and radius in the photograph."""
    nothing = np.zeros(frame.inside.shape, np.float32)
    rows, columns = np.ogrid[: len(nothing), : nothing.shape[1]]
    row, column = frame.from_photograph(np.array(disc[:2]))
    on_disc = np.hypot(rows - row, columns - column) <= disc[2] / frame.scale
    blank = Maps(frame, *[nothing] * 4, on_disc.astype(np.float32), *[nothing] * 5)
    maps = maps_from_vessels(blank, labels.vessels)
    layout = lay_out(maps)
    evidence = gather(maps, layout)
    undecided = {name: np.zeros(len(rows)) for name, rows in retina.feature_rows(evidence).items()}
    candidates = retina.assemble(maps, layout, evidence, undecided)
    return candidates, expert_choice(candidates, labels).states


def labelled(case: Case) -> tuple[Frame, Labels, tuple]:
    """The experts' arteries and veins, and the model-labelled disc."""
    frame = standard_frame(np.asarray(Image.open(case.photograph).convert("RGB")))
    centre, radius, _ = landmarks(case, frame)
    disc = (*frame.to_photograph(centre), radius * frame.scale)
    return frame, Labels.read(case.vessels, case.av, case.junctions), disc


def painted(field: np.ndarray, artery: np.ndarray, vein: np.ndarray) -> tuple[Frame, Labels]:
    photograph = field[..., None] * np.array([180, 90, 40], np.uint8)
    colours = np.dstack([artery & ~vein, artery & vein, vein & ~artery])
    return standard_frame(photograph), Labels(artery | vein, colours)
