import cv2
import numpy as np
import pytest
import skimage.data
from scipy.spatial import KDTree

from napari_vesselunc.errors import InputError
from napari_vesselunc.imaging.field import field_outline
from napari_vesselunc.imaging.network import at, score_maps
from napari_vesselunc.imaging.quality import require_retina

CLEAN = cv2.resize(skimage.data.retina(), (700, 700), interpolation=cv2.INTER_AREA)
FIELD = CLEAN[..., :1] > 40


def exposed(gain):
    return np.clip(CLEAN * np.asarray(gain) + 0.5, 0, 255).astype(np.uint8)


def bordered(pixels, level):
    return np.pad(pixels, [(60, 60), (60, 60), (0, 0)], constant_values=level)


def stamped():
    pixels = CLEAN.copy()
    for corner in [(5, 30), (330, 680)]:
        cv2.putText(pixels, "ID 0012345 OD 45", corner, 0, 1, (255, 255, 255), 2)
    return pixels


VARIANTS = {  # each with the place of the clean photograph's corner
    "red-free": (CLEAN[..., [1, 1, 1]], 0),
    "green": (exposed([0, 1, 0]), 0),
    "very red": (exposed([1.3, 0.35, 0.15]), 0),
    "dark": (exposed(0.2), 0),
    "overexposed": (exposed(1.8), 0),
    "half": (CLEAN[:, :420], 0),
    "no rim": (CLEAN[130:570, 130:570], -130),
    "narrow field": (
        CLEAN * (np.hypot(*(np.indices((700, 700)).T - (320, 200)).T) < 190)[..., None],
        0,
    ),
    "white border": (bordered(CLEAN, 255), 60),
    "grey surround": (np.where(FIELD, CLEAN, 128), 0),
    "white surround in a black border": (bordered(np.where(FIELD, CLEAN, 255), 0), 60),
    "text": (stamped(), 0),
}


def centreline_points(maps, level):
    return maps.frame.to_photograph(np.argwhere(maps.centreline > level))


@pytest.fixture(scope="module")
def clean():
    return score_maps(CLEAN)


@pytest.mark.parametrize("name", VARIANTS)
def test_awkward_photographs_show_the_same_vessels(clean, name):
    pixels, corner = VARIANTS[name]
    maps = score_maps(pixels)
    require_retina(maps)
    assert maps.frame.scale == pytest.approx(clean.frame.scale, rel=0.12)

    expected = centreline_points(clean, 0.6) + corner
    expected = expected[((expected > 0) & (expected < pixels.shape[:2])).all(axis=1)]
    expected = expected[at(maps.frame.inside * 1.0, maps.frame.from_photograph(expected)) > 0.5]
    missed = KDTree(centreline_points(maps, 0.3)).query(expected)[0] > 2
    invented = KDTree(centreline_points(clean, 0.3) + corner).query(centreline_points(maps, 0.6))
    assert missed.mean() < 0.15
    assert (invented[0] > 2).mean() < 0.1


def test_points_return_from_the_frame(clean):
    points = np.array([[100.25, 300.5], [650, 40]])
    returned = clean.frame.to_photograph(clean.frame.from_photograph(points))
    np.testing.assert_allclose(returned, points)


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        (CLEAN[:1, :1], "too small"),
        (CLEAN[::8, ::8], "too small"),
        (np.pad(CLEAN[::8, ::8], [(200, 200), (200, 200), (0, 0)]), "too small"),
        (CLEAN[300:400], "too narrow"),
        (np.hstack([CLEAN, CLEAN[:, ::-1]]), "two eyes"),
        (np.vstack([bordered(CLEAN, 0)] * 2), "two eyes"),
        *((np.full_like(CLEAN, level), "blank") for level in (0, 128, 255)),
    ],
)
def test_refusals_name_the_cause(pixels, cause):
    with pytest.raises(InputError, match=cause):
        field_outline(pixels)


def test_the_dim_surround_of_scanned_film_is_outside_the_field():
    fog = np.linspace(20, 55, 700)[:, None, None] * [0.7, 1, 0.6]
    scanned = bordered(np.where(FIELD, CLEAN, fog).astype(np.uint8), 0)
    radii = np.linalg.norm(field_outline(scanned) - 409.5, axis=1)
    assert radii == pytest.approx(350, rel=0.05)  # with the surround, up to 495
