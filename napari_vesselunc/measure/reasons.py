"""Why a measurement cannot be had, in a clinician's words."""

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.candidates import Anatomy
from napari_vesselunc.measure.equivalents import FEWEST
from napari_vesselunc.measure.keys import PLURALS, Key
from napari_vesselunc.measure.zones import REGIONS, ZONES

_LEAST_IN_VIEW = 1 / 3


def ruled_out(key: Key, anatomy: Anatomy | None, areas: NDArray) -> str | None:
    """What no choice among the candidates can mend."""
    if not anatomy:
        if key.kind != "all" or key.name == "avr":
            return "the paper's model does not tell arteries from veins"
        if key.zone in ZONES:
            return "the paper's model does not find the optic disc"
        if key.name in ("calibre", "area_density"):
            return "the paper's model does not measure widths"
        if key.name == "length_density":
            return "the paper's model does not record the field of view"
    elif key.zone in ZONES:
        if not anatomy.disc:
            return "the optic disc was not found"
        ring = np.pi * np.diff(np.square(ZONES[key.zone]))[0] * anatomy.disc[2] ** 2
        if areas[REGIONS.index(key.zone)] < _LEAST_IN_VIEW * ring:
            return f"less than a third of {key.place} is in view"
    return None


def lacking(key: Key, has_vessels: bool) -> str:
    """What this reconstruction has too little of."""
    vessels, place = PLURALS[key.kind], key.place if key.zone in ZONES else "the image"
    if not has_vessels:
        return f"no {vessels} were found in {place}"
    match key.name:
        case "crae" | "crve":
            return f"fewer than {FEWEST} {vessels} pass through {place}"
        case "avr":
            return f"fewer than {FEWEST} arteries or fewer than {FEWEST} veins pass through {place}"
        case "branching_angle":
            return f"the {vessels} in {place} have no bifurcation with branches long enough"
    return f"the {vessels} in {place} are too short"
