"""Photographs changed in known ways, for the benchmark and the tests of following an eye."""

import cv2
import numpy as np
from scipy.spatial import KDTree

from napari_vesselunc.graph.calibres import edge_widths
from napari_vesselunc.measure.chains import trace
from napari_vesselunc.measure.geometry import geometry


def smooth_warp(shape, seed, ripple=6.0):
    """Make a map from (n, 2) points of a new photograph to those of the old.

    It turns by up to 10°, zooms by up to 10%, shifts, bulges like a lens, and adds six waves, each
    a third to all of the photograph long, that together move a point by about `ripple` in 1,500.
    """
    rng, side, middle = np.random.default_rng(seed), max(shape), np.divide(shape, 2)
    turn = rng.uniform(0.9, 1.1) * np.exp(1j * np.radians(rng.uniform(-10, 10)))
    shift, bulge = rng.uniform(-0.04, 0.04, 2) * side, rng.uniform(-0.15, 0.15)
    waves = np.exp(2j * np.pi * rng.random(6)) * 2 * np.pi / rng.uniform(1 / 3, 1, 6)
    phases, pushes = rng.uniform(0, 7, 6), rng.normal(0, ripple / 1500 / 6**0.5, (6, 2))

    def warp(points):
        z = (points - middle) @ [1, 1j] / side
        ripples = np.sin((z[:, None] * waves.conj()).real + phases) @ pushes
        z = turn * z * (1 + bulge * np.abs(z) ** 2)
        return middle + shift + side * (np.column_stack([z.real, z.imag]) + ripples)

    return warp


def resampled(pixels, warp, interpolation=cv2.INTER_LANCZOS4):
    return _sampled(pixels, warp(_every_pixel(pixels)), interpolation)


def rephotographed(pixels, warp, seed, noise=1.5):
    """Resample a photograph through `warp`, with another exposure and fresh noise."""
    rng = np.random.default_rng(seed)
    moved = resampled(pixels, warp) / 255
    exposed = 255 * rng.uniform(0.8, 1) * moved ** rng.uniform(0.85, 1.15)
    return (exposed + rng.normal(0, noise, moved.shape)).round().clip(0, 255).astype(np.uint8)


def whole_vessel(snapshot, edges):
    """Extend a mask of edges to their anatomical segments."""
    chain = trace(geometry(snapshot.candidates, {}), snapshot.reconstruction.states).of_edge
    return np.isin(chain := chain[: len(edges)], chain[edges])


def narrowed(snapshot, edges, factor):
    """Squeeze the pixels about some edges towards their centrelines. The rest stays in place."""
    points, near, foot, width = _about(snapshot, edges, 2.0)
    away = points[near] - foot
    fade = np.clip((2.0 - np.linalg.norm(away, axis=1) / width) / 1.1, 0, 1)
    points[near] += away * (1 / factor - 1) * fade[:, None]
    return _sampled(snapshot.pixels, points)


def erased(snapshot, edges):
    """Paint some edges out."""
    pixels = snapshot.pixels
    mask = _about(snapshot, edges, 1.1)[1].reshape(pixels.shape[:2])
    return cv2.inpaint(pixels, mask.astype(np.uint8), 5, cv2.INPAINT_TELEA)


def wound(snapshot, edges, height=3.0, period=45.0):
    """Bend a vessel into waves, of a `height` and a `period` in frame pixels."""
    candidates, scale = snapshot.candidates, snapshot.candidates.scale
    line = candidates.paths.taking(edges).points
    along, across = np.linalg.svd(line - line.mean(axis=0), full_matrices=False)[2]
    points = _every_pixel(snapshot.pixels)
    gap = KDTree(line).query(points, distance_upper_bound=20 * scale)[0] / scale
    wave = height * scale * np.sin(2 * np.pi * (points @ along) / (period * scale))
    return _sampled(snapshot.pixels, points + np.outer(wave * np.clip(2 - gap / 10, 0, 1), across))


def _about(snapshot, edges, reach):
    """Every pixel; those within `reach` widths of the edges; their feet on them, and the widths."""
    candidates, points = snapshot.candidates, _every_pixel(snapshot.pixels)
    lines = candidates.paths.taking(edges).resampled(0.2)
    widths = edge_widths(candidates)[edges][lines.owner] + candidates.scale
    gap, nearest = KDTree(lines.points).query(points, distance_upper_bound=reach * widths.max())
    near = gap < reach * np.append(widths, 0)[nearest]
    return points, near, lines.points[nearest[near]], widths[nearest[near]]


def _every_pixel(pixels):
    return np.indices(pixels.shape[:2], float).reshape(2, -1).T.copy()


def _sampled(pixels, points, interpolation=cv2.INTER_LANCZOS4):
    rows, columns = points.T.reshape(2, *pixels.shape[:2]).astype(np.float32)
    return cv2.remap(pixels, columns, rows, interpolation)
