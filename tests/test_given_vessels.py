import cv2
import numpy as np
import pytest

from benchmarks.measurements import COLUMNS, phantom_masks, phantom_truth, traced, values
from napari_vesselunc.errors import InputError
from napari_vesselunc.imaging.centrelines import map_widths
from napari_vesselunc.imaging.field import field_outline, framed
from napari_vesselunc.imaging.given_vessels import maps_from_vessels
from napari_vesselunc.imaging.landmarks import Landmarks
from napari_vesselunc.imaging.network import Maps, at
from napari_vesselunc.imaging.segments import lay_out


def empty_maps(side):
    photograph = np.zeros((side, side, 3), np.uint8)
    cv2.circle(photograph, (side // 2, side // 2), int(0.47 * side), (200, 90, 40), -1)
    frame = framed(photograph, field_outline(photograph), side / 816)
    return Maps(
        frame,
        Landmarks(side / 14, None, None, (0, 0), 9),
        *np.zeros((9, *frame.inside.shape), np.float32),
    )


def off_arc(points, side):
    """Signed distance from a circle that crosses the field."""
    return np.hypot(points[..., 0] - 0.95 * side, points[..., 1] - 0.8 * side) - 0.55 * side


@pytest.mark.parametrize(
    ("side", "width", "probability"), [(580, 2, 1), (580, 8, 0.6), (1600, 3, 1), (1600, 25, 1)]
)
def test_segments_follow_the_given_vessel(side, width, probability):
    grid = np.moveaxis(np.indices((side, side)), 0, 2)
    vessels = (np.abs(off_arc(grid, side)) < width / 2) * np.float32(probability)
    maps = maps_from_vessels(empty_maps(side), vessels)
    lines, frame = lay_out(maps).segments, maps.frame
    error = off_arc(frame.to_photograph(lines.points), side) / frame.scale
    assert lines.lengths.sum() > 600
    assert abs(error.mean()) < 0.1
    assert np.abs(error).mean() < 0.2
    assert map_widths(lines, maps.vessel).mean() * frame.scale == pytest.approx(width, rel=0.03)
    assert np.median(at(maps.centreline, lines.points)) == pytest.approx(probability, rel=0.15)


@pytest.mark.parametrize(
    ("vessels", "cause"),
    [
        (np.ones((300, 200)), "200 by 300 pixels, but the photograph is 300 by 300"),
        (np.zeros((300, 300)), "no vessels"),
        (1 - np.eye(300), "light on dark"),
        (np.full((300, 300), np.nan), "not probabilities"),
    ],
)
def test_refusals_name_the_cause(vessels, cause):
    with pytest.raises(InputError, match=cause):
        maps_from_vessels(empty_maps(300), vessels)


def test_equivalents_from_a_mask_are_those_that_were_drawn():
    found, truth = values(*traced(phantom_masks(17, 1.3))), phantom_truth(1.3)
    for column in map(COLUMNS.index, ("crae_B", "crve_B")):
        assert found[column] == pytest.approx(truth[column], rel=0.025)
