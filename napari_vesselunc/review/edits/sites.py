"""A grader's word on a vessel of the worksheet. Each function returns one `Edit`."""

from dataclasses import replace

import numpy as np

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.calibres import trust
from napari_vesselunc.graph.edits import Edit, Site, decide
from napari_vesselunc.measure.worksheet import Vessel, stretch_of
from napari_vesselunc.review.edits.sketch import as_path

_BY_HAND = 0.03  # the error of walls that a person placed, as a share of the width


def confirm(vessel: Vessel) -> Edit:
    """It is a vessel of this kind, and counts in full, in place of its trunk and branches."""
    edit = decide("confirm a vessel", vessel.edges, present=True, vein=vessel.kind == "vein")
    return replace(edit, reach=(), sites=(replace(_site(vessel), use="confirmed"),))


def exclude(vessel: Vessel) -> Edit:
    """Leave it and its branches out of the equivalents, or take it back. It stays a vessel."""
    if vessel.state == "excluded":
        return Edit("include a vessel", sites=(replace(_site(vessel), use="automatic"),))
    return Edit("exclude a vessel", sites=(replace(_site(vessel), use="excluded"),))


def use_branches(vessel: Vessel) -> Edit:
    if not vessel.has_branches:
        raise InputError(f"{vessel.name} has no branches")
    return Edit("measure the branches", sites=(replace(_site(vessel), use="branches"),))


def use_trunk(vessel: Vessel, siblings: list[Vessel]) -> Edit:
    """`siblings` is the worksheet. What was said of the trunk's branches no longer holds."""
    if vessel.trunk is None:
        raise InputError(f"{vessel.name} has no trunk")
    branches = (Site(_site(v).edge, "automatic") for v in siblings if v.trunk == vessel.trunk)
    return Edit("measure the trunk", sites=(*branches, Site(vessel.trunk, "confirmed")))


def trim(vessel: Vessel, start: int, stop: int) -> Edit:
    """Measure from point `start` to point `stop` of its line."""
    ends = vessel.line[np.clip([start, stop], 0, len(vessel.line) - 1)]
    site = replace(_site(vessel), stretch=as_path(ends))
    weight = trust(vessel.profile) * stretch_of(vessel.line, site)
    if np.count_nonzero(weight) < 4:
        raise InputError("that leaves too little of the vessel to measure")
    if not site.walls:
        width = float(np.average(np.nan_to_num(vessel.profile[:, 0]), weights=weight))
        loss = np.sqrt(max(int(vessel.measured.sum()), 1) / np.count_nonzero(weight))
        site = replace(site, width=(round(width, 3), round(float(vessel.error * loss), 3)))
    return Edit("trim the stretch", sites=(site,))


def wall_offsets(vessel: Vessel) -> tuple[float, float]:
    """Give how far its two walls lie to either side of its line: the first is negative."""
    if not (vessel.site and vessel.site.walls):
        return -vessel.width / 2, vessel.width / 2
    walls = np.array(vessel.site.walls[0])
    point = np.linalg.norm(vessel.line - walls.mean(axis=0), axis=1).argmin()
    low, high = np.sort((walls - vessel.line[point]) @ vessel.normals[point])
    return float(low), float(high)


def place_walls(vessel: Vessel, low: float, high: float) -> Edit:
    """Set both walls, as offsets from its line."""
    if high - low < 0.2 * vessel.width:
        raise InputError("the walls must not meet")
    point, width = len(vessel.line) // 2, round(high - low, 3)
    walls = as_path(vessel.line[point] + np.outer([low, high], vessel.normals[point]))
    site = replace(_site(vessel), walls=(walls,), width=(width, round(_BY_HAND * width, 3)))
    return Edit("move a wall", sites=(site,))


def _site(vessel: Vessel) -> Site:
    return vessel.site or Site(int(vessel.edges[0]), "automatic")
