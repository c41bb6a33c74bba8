"""The diameter of the blood column along a vessel, from the photograph's own pixels.

A perceptron reads cross-sections of the green channel. It was taught on rendered cylinders, so it
tells width from blur, a central reflex and a neighbour.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.polylines import Polylines
from napari_vesselunc.imaging.centrelines import across, smoothed
from napari_vesselunc.imaging.weights import load_classifiers, perceptron

OFFSETS = np.arange(-40, 41) / 2
"""Of a cross-section's samples, in pixels of the standard frame."""

_ALONG, _EVERY = 7, 3  # points averaged on either side, and from one estimate to the next
_PRIOR = 10.0  # the weight of the whole image's blur, in points with an error of 10%
_RIM = 12.0  # frame pixels; nearer the edge of the field, a cross-section runs into the surround
_WIDE = 3.5  # frame pixels; only a wider vessel shows the blur apart from its own shape


def cross_sections(photograph: NDArray, lines: Polylines, scale: float) -> NDArray[np.float32]:
    """Sample log green across `lines`, as (points, OFFSETS). `scale` is that of the frame."""
    probes = across(smoothed(lines, 6), OFFSETS * scale)
    tips, last = np.vstack([probes[:, 0], probes[:, -1]]), np.subtract(photograph.shape[:2], 1)
    low = np.clip(tips.min(axis=0) - 2 * scale, 0, last).astype(int)
    high = np.maximum(tips.max(axis=0) + 2 * scale + 2, low + 1).astype(int)
    green: NDArray = photograph[low[0] : high[0], low[1] : high[1], 1].astype(np.float32)
    if scale > 2:  # more pixels than samples
        green = cv2.GaussianBlur(green, (0, 0), 0.2 * scale)
    parts = 1 + len(probes) // 30_000  # OpenCV's limit
    rows, columns = (
        np.array_split((probes[..., k] - low[k]).astype(np.float32), parts) for k in (0, 1)
    )
    sample = partial(cv2.remap, interpolation=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    values = np.vstack([sample(green, x, y) for x, y in zip(columns, rows, strict=True)])
    return np.log(np.maximum(values, 0) + np.float32(np.iinfo(photograph.dtype).max / 100))


def averaged(sections: NDArray, lines: Polylines, points: NDArray) -> NDArray[np.float32]:
    """Average (all points, OFFSETS) `sections` over a short stretch about each of `points`."""
    owner = lines.owner[points]
    ends = lines.first[owner], lines.first[owner + 1] - 1
    return np.mean(
        [sections[np.clip(points + k, *ends)] for k in range(-_ALONG, _ALONG + 1)], axis=0
    )


def features(sections: NDArray, log_blur: NDArray | float) -> NDArray[np.float32]:
    """Free (n, OFFSETS) sections of exposure and gamma. `log_blur` is a hint, or NaN."""
    near = np.exp(-0.5 * (OFFSETS / 7) ** 2, dtype=np.float32)
    near /= near.sum()
    shape = sections - (sections @ near)[:, None]
    depth = np.sqrt(shape**2 @ near) + 1e-3
    hint = np.broadcast_to(log_blur, len(sections))
    columns = [shape / depth[:, None], np.log(depth), np.nan_to_num(hint), np.isnan(hint)]
    return np.column_stack(columns).astype(np.float32)


def with_widths(candidates: Candidates, photograph: NDArray, weights: Path) -> Candidates:
    """Measure every segment of the retina model's candidates."""
    assert candidates.anatomy
    segments = candidates.paths.taking(~candidates.is_link)
    widths, blur = measure_widths(photograph, segments, candidates.scale, weights)
    return with_profile(candidates, widths, blur)


def with_profile(candidates: Candidates, widths: NDArray, blur: float | None) -> Candidates:
    """Take (points of the segments, 2) widths and errors, but for those at junctions or the rim."""
    anatomy, paths, is_link = candidates.anatomy, candidates.paths, candidates.is_link
    assert anatomy
    profile = np.full(paths.points.shape, np.nan)
    profile[~is_link[paths.owner]] = widths
    widest, ends = np.zeros(len(candidates.positions)), candidates.ends
    widest[ends[~is_link]] = anatomy.edges["width"][~is_link, None]
    np.maximum.at(widest, ends[is_link], widest[ends[is_link, ::-1]])
    reach = np.where(anatomy.nodes["arms"] > 2, 0.6 * widest + 2 * candidates.scale, 0)[ends][
        paths.owner
    ]
    gaps = np.linalg.norm(paths.points[:, None] - paths.tips[paths.owner], axis=2)
    from_rim = anatomy.nodes["rim"][ends][paths.owner] + gaps  # at most
    profile[((gaps < reach) | (from_rim < _RIM * candidates.scale)).any(axis=1)] = np.nan
    return replace(candidates, anatomy=replace(anatomy, widths=profile, blur=blur))


def measure_widths(
    photograph: NDArray, lines: Polylines, scale: float, weights: Path, blur: float | None = None
) -> tuple[NDArray[np.float64], float]:
    """Estimate the width at each point of `lines`.

    Args:
        photograph: (rows, columns, 3) of unsigned integers.
        lines: Centrelines in its pixels, with points about a frame pixel apart.
        scale: Its pixels to one of the standard frame.
        weights: The folder of the bundle.
        blur: Its blur, if an earlier call found that.

    Returns:
        (points, 2) widths and standard errors in its pixels, and its blur in frame pixels.
    """
    if not len(lines):
        return np.empty((0, 2)), blur or 1.0
    arrays, place = load_classifiers(weights / "widths.npz"), np.arange(len(lines.points))
    is_last = place == lines.first[lines.owner + 1] - 1
    some = np.flatnonzero(((place - lines.first[lines.owner]) % _EVERY == 0) | is_last)
    sections = averaged(cross_sections(photograph, lines, scale), lines, some)

    def estimate(chosen: NDArray, log_blur: NDArray | float) -> NDArray:
        """Of both mirror images, so that a line's direction cannot matter."""
        both = [
            perceptron(arrays, "width", features(s, log_blur)) for s in (chosen, chosen[:, ::-1])
        ]
        return np.exp(np.mean(both, axis=0)).T

    width, error, blurs = estimate(sections, np.nan)
    weight = np.clip(width - _WIDE, 0.01, 1) * (0.1 / error) ** 2
    blur = blur or float(np.exp(np.average(np.log(blurs), weights=weight)))
    # Focus varies across a photograph, so a line's own blur counts for as much as it can show.
    owner = lines.owner[some]
    own = np.bincount(owner, weight * np.log(blurs)) + _PRIOR * np.log(blur)
    width, error, _ = estimate(sections, (own / (np.bincount(owner, weight) + _PRIOR))[owner])
    found = [np.interp(place, some, values * scale) for values in (width, width * error)]
    return np.maximum(np.column_stack(found).round(2), 0.01), round(blur, 3)
