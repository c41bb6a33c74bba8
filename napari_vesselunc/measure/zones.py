"""The regions that measurements are given for: the field of view, and two rings in it."""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import map_coordinates

from napari_vesselunc.graph import candidates as graph
from napari_vesselunc.graph.candidates import Anatomy, Candidates

ZONES = {"B": (2.0, 3.0), "C": (2.0, 5.0)}
"""Inner and outer radius, in disc radii from the disc's centre."""

REGIONS = ("whole", *ZONES)
LIMITS = np.array([(-1.0, np.inf), *ZONES.values()])


def disc_radii(points: NDArray, anatomy: Anatomy | None) -> NDArray[np.float64]:
    """Distances from the disc's centre. Without a disc, every point is beyond the zones."""
    return graph.disc_radii(points, anatomy.disc if anatomy else None)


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


def gradable_shares(candidates: Candidates) -> NDArray[np.float64]:
    """Of each region's part in the field of view; 1 where that was not recorded."""
    if not candidates.anatomy or (grid := candidates.anatomy.gradable) is None:
        return np.ones(len(REGIONS))
    seen = np.isfinite(grid)
    centres = (np.argwhere(seen) + 0.5) * np.divide(candidates.shape, grid.shape) - 0.5
    inside = within(disc_radii(centres, candidates.anatomy))
    return (grid[seen] > 0.5) @ (inside * 1.0) / np.maximum(inside.sum(axis=0), 1)


def sees_both_arcades(candidates: Candidates) -> bool:
    """Whether zone B is gradable where the largest vessels pass, above and below the disc."""
    anatomy = candidates.anatomy
    if not (anatomy and anatomy.disc) or (grid := anatomy.gradable) is None:
        return True
    centre, radius = complex(*anatomy.disc[:2]), anatomy.disc[2]
    # With no fovea in view, it lies towards the middle of the field or the disc is that middle.
    middle = (np.argwhere(np.isfinite(grid)).mean(axis=0) + 0.5) * np.divide(
        candidates.shape, grid.shape
    )
    axis = np.angle(complex(*(anatomy.fovea or middle)) - centre)
    points = centre + 2.5 * radius * np.exp(
        1j * (axis + np.outer([-1, 1], np.radians([45, 60, 75])))
    )
    cells = (np.stack([points.real, points.imag]).T * np.divide(grid.shape, candidates.shape)).T
    seen = map_coordinates(np.nan_to_num(grid), cells - 0.5, order=0) > 0.5
    return bool((seen.sum(axis=1) >= 2).all())


def _circle(count: int) -> NDArray[np.float64]:
    angles = np.arange(count) * 2 * np.pi / count
    return np.column_stack([np.sin(angles), np.cos(angles)])
