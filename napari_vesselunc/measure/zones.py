"""The regions that measurements are given for: the field of view, and two rings in it."""

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.candidates import Anatomy, Candidates

ZONES = {"B": (2.0, 3.0), "C": (2.0, 5.0)}
"""Inner and outer radius, in disc radii from the disc's centre."""

REGIONS = ("whole", *ZONES)
LIMITS = np.array([(-1.0, np.inf), *ZONES.values()])
_FAR = 1e6


def disc_radii(points: NDArray, anatomy: Anatomy | None) -> NDArray[np.float64]:
    """Distances from the disc's centre. Without a disc, every point is beyond the zones."""
    if not anatomy or not anatomy.disc:
        return np.full(len(points), _FAR)
    return np.hypot(*(points - anatomy.disc[:2]).T) / anatomy.disc[2]


def within(radii: NDArray) -> NDArray[np.bool_]:
    """Points × regions."""
    return (radii[:, None] >= LIMITS[:, 0]) & (radii[:, None] < LIMITS[:, 1])


def visible_areas(candidates: Candidates) -> NDArray[np.float64]:
    """Of each region's part in the field of view, in square pixels; NaN where unknown."""
    areas, anatomy = np.full(len(REGIONS), np.nan), candidates.anatomy
    rim = anatomy.nodes["rim"] if anatomy else np.empty(0)
    known = rim < max(candidates.shape)  # not so for the nodes that a person adds
    if not anatomy or not known.any():
        return areas
    # The field is convex, and holds the circle about each node that reaches to its rim.
    circles = candidates.positions[known, None] + rim[known, None, None] * _circle(90)
    outermost = np.einsum("ijk,jk->ij", circles, _circle(90)).argmax(axis=0)
    field = cv2.convexHull(circles[outermost, np.arange(90)].astype(np.float32))
    areas[0] = cv2.contourArea(field) or np.nan
    if anatomy.disc and areas[0] > 0:
        *centre, radius = anatomy.disc
        for region, limits in enumerate(ZONES.values(), 1):
            rings = ((centre + r * radius * _circle(360)).astype(np.float32) for r in limits)
            inner, outer = (cv2.intersectConvexConvex(field, ring)[0] for ring in rings)
            areas[region] = outer - inner
    return areas


def _circle(count: int) -> NDArray[np.float64]:
    angles = np.arange(count) * 2 * np.pi / count
    return np.column_stack([np.sin(angles), np.cos(angles)])
