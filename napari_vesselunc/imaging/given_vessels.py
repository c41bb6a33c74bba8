"""Another tool's vessels in place of the network's."""

from dataclasses import replace

import cv2
import numpy as np
import skimage
from numpy.typing import NDArray

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.imaging.centrelines import map_widths
from napari_vesselunc.imaging.masks import centreline_score, doubled, in_frame, skeleton_distance
from napari_vesselunc.imaging.network import Maps
from napari_vesselunc.imaging.widths import with_profile

_GIVEN_ERROR = 0.04  # of a width, as a share; with more, the equivalents would discount it
_REACH = 4  # frame pixels from a vessel's skirt to its full probability


def maps_from_vessels(maps: Maps, vessels: NDArray) -> Maps:
    """From a mask or probabilities. Kinds, junctions, flow and landmarks stay the network's."""
    frame = maps.frame
    if vessels.shape != frame.shape:
        given, wanted = (" by ".join(map(str, s[::-1])) for s in (vessels.shape, frame.shape))
        raise InputError(f"the vessel map is {given} pixels, but the photograph is {wanted}")
    probability = as_probability(vessels)
    side = 2 * round(_REACH * frame.scale) + 1
    peak = cv2.dilate(probability, np.ones((side, side), np.uint8))
    # Doubt belongs in the centreline's score: it must not make a vessel narrower.
    shape = probability / np.maximum(peak, 0.5)
    vessel = in_frame(shape, frame) * frame.inside
    if not (vessel > 0.3).any():
        raise InputError("the vessel map shows no vessels in the field of view")
    if vessel[frame.inside].mean() > 0.5:
        raise InputError("the vessel map covers most of the field: vessels must be light on dark")
    double = doubled(shape, frame)
    # Thinning leans up and to the left; done upside down, it leans back.
    skeletons = (
        skimage.morphology.skeletonize(double),
        np.flip(skimage.morphology.skeletonize(np.flip(double))),
    )
    distance = np.mean([skeleton_distance(skeleton) for skeleton in skeletons], axis=0)
    # A sharper crest than the targets have: a flat one would be traced with spurs.
    centreline = centreline_score(distance + 0.4) * in_frame(peak, frame)
    return replace(maps, vessel=vessel, centreline=centreline * frame.inside)


def with_given_widths(candidates: Candidates, maps: Maps) -> Candidates:
    """Measure every segment on the given map, which says nothing of its own error."""
    segments = candidates.paths.taking(~candidates.is_link)
    lines = replace(segments, points=maps.frame.from_photograph(segments.points))
    widths = np.maximum(map_widths(lines, maps.vessel), 0.5) * maps.frame.scale
    return with_profile(candidates, np.outer(widths, [1, _GIVEN_ERROR]).round(2), None)


def as_probability(vessels: NDArray) -> NDArray[np.float32]:
    """In 0..1, from a mask of up to eight values, or probabilities at any depth."""
    low, high = float(vessels.min()), float(vessels.max())
    is_whole = vessels.dtype.kind != "f" or high > 1.2
    if is_whole and low >= 0 and (high < 8 or len(np.unique(vessels[::3, ::3])) <= 8):
        return (vessels > low).astype(np.float32)
    if not (low > -0.2 and high <= 65535):  # also NaN
        raise InputError("the vessel map holds values that are not probabilities")
    top = 1 if not is_whole else 255 if high <= 255 else 65535
    return np.divide(vessels, top, dtype=np.float32).clip(0, 1)
