"""Why a measurement cannot be had, in a clinician's words."""

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.candidates import SURE_LANDMARK, Anatomy
from napari_vesselunc.measure.equivalents import FEWEST
from napari_vesselunc.measure.keys import FROM_WIDTHS, PLURALS, QUANTITIES, Key
from napari_vesselunc.measure.zones import REGIONS, ZONES

_MOST_OF_THE_DISC = 0.57  # of zone B in view, when the edge passes just beyond the disc
_LEAST_IN_VIEW, _LEAST_GRADABLE = 1 / 3, 0.8


def ruled_out(
    key: Key, anatomy: Anatomy | None, areas: NDArray, gradable: NDArray, arcades: bool
) -> str | None:
    """What no choice among the candidates can mend."""
    if not anatomy:
        if key.kind != "all" or key.name == "avr":
            return "the paper's model does not tell arteries from veins"
        if key.zone in ZONES:
            return "the paper's model does not find the optic disc"
        if key.name.startswith(FROM_WIDTHS):
            return "the paper's model does not measure widths"
        if key.name == "length_density":
            return "the paper's model does not record the field of view"
    elif anatomy.unusual:
        return anatomy.unusual
    elif anatomy.widths is None and key.name.startswith(FROM_WIDTHS):
        return "the widths of this older review must be measured again, which needs its photograph"
    elif key.zone in ZONES or key.name.endswith("in_discs"):
        if not anatomy.disc:
            return "the optic disc was not found"
        if anatomy.confidence and anatomy.confidence[0] < SURE_LANDMARK:
            return "the optic disc is doubtful, until a person places it"
    if anatomy and anatomy.disc and key.zone in ZONES:
        radius = anatomy.disc[2]
        if _share_in_view(key.zone, areas, radius) < _LEAST_IN_VIEW:
            return f"less than a third of {key.place} is in view"
        if QUANTITIES[key.name].only and _share_in_view("B", areas, radius) < _MOST_OF_THE_DISC:
            return "the disc is so near the edge that main vessels are out of view"
    if gradable[REGIONS.index(key.zone)] < _LEAST_GRADABLE:
        place = key.place if key.zone in ZONES else "the image"
        return f"over a fifth of {place} is too dark, hazy or blurred to grade"
    if QUANTITIES[key.name].only and not arcades:
        return "the large vessels above or below the disc cannot be seen"
    return None


def lacking(key: Key, has_vessels: bool) -> str:
    """What this reconstruction has too little of."""
    vessels, place = PLURALS[key.kind], key.place if key.zone in ZONES else "the image"
    if not has_vessels:
        return f"no {vessels} were found in {place}"
    match key.name:
        case "crae" | "crve" | "crae_in_discs" | "crve_in_discs":
            return f"fewer than {FEWEST} {vessels} pass through {place}"
        case "avr":
            return f"fewer than {FEWEST} arteries or fewer than {FEWEST} veins pass through {place}"
        case "branching_angle":
            return f"the {vessels} in {place} have no bifurcation with branches long enough"
    return f"the {vessels} in {place} are too short"


def _share_in_view(zone: str, areas: NDArray, disc_radius: float) -> float:
    inner, outer = ZONES[zone]
    return areas[REGIONS.index(zone)] / (np.pi * (outer**2 - inner**2) * disc_radius**2)
