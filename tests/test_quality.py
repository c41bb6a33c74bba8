import cv2
import numpy as np
import pytest
import skimage.data

from napari_vesselunc import InputError, measurements, reconstruct
from napari_vesselunc.imaging.field import is_stitched
from napari_vesselunc.measure.zones import gradable_shares

RETINA = cv2.resize(skimage.data.retina(), (800, 800), interpolation=cv2.INTER_AREA)
NOISE = np.random.default_rng(0).random((500, 500, 3))
OTHERS = ("astronaut", "brick", "camera", "cat", "coffee", "horse", "moon", "page")
DOWN = np.linspace(0, 1, len(RETINA))[:, None, None]


def quick(image):
    return reconstruct(image, sampler="none", gap=1)


@pytest.mark.parametrize("name", [*OTHERS, "noise"])
def test_other_pictures_are_refused(name):
    with pytest.raises(InputError, match="not a fundus"):
        quick(NOISE if name == "noise" else getattr(skimage.data, name)())


def causes(image):
    return {m.reason for m in measurements(quick(image)) if m.key.column == "length_all_whole"}


@pytest.mark.parametrize("tint", [[1, 1, 1], [1, 0.8, 0.5]], ids=["grey", "sepia"])
def test_an_angiogram_has_trees_but_no_numbers(tint):
    green = cv2.GaussianBlur(RETINA[..., 1] * 1.0, (0, 0), 1)
    lines = np.clip(cv2.morphologyEx(green, cv2.MORPH_BLACKHAT, np.ones((15, 15))) * 7, 0, 150)
    image = (np.clip(0.8 * green + lines, 0, 255) * (RETINA[..., 0] > 25))[..., None] * tint
    assert all(
        m.value is None and "angiogram" in m.reason for m in measurements(quick(np.uint8(image)))
    )


@pytest.mark.parametrize("channels", [[0, 1, 2], [1, 1, 1]], ids=["colour", "red-free"])
def test_glints_and_exudates_make_no_angiogram(channels):
    rng, glints = np.random.default_rng(0), np.zeros(RETINA.shape[:2], np.float32)
    for start in rng.integers(300, 560, (60, 2)):
        cv2.line(glints, start.tolist(), (start + rng.integers(-14, 15, 2)).tolist(), 1, 3)
    image = np.uint8(np.clip(RETINA + 190 * cv2.GaussianBlur(glints, (0, 0), 1)[..., None], 0, 255))
    assert causes(image[..., channels]) == {None}


def masked(*circles, surround=0):
    keep = np.zeros(RETINA.shape[:2], np.uint8)
    for column, row, radius in circles:
        cv2.circle(keep, (column, row), radius, 1, cv2.FILLED)
    return np.where(keep[..., None], RETINA, np.uint8(surround))


@pytest.mark.parametrize("surround", [0, 40, 255])
def test_a_montage_no_wider_than_a_field_gets_no_numbers(surround):
    (cause,) = causes(masked((290, 400, 270), (510, 400, 270), surround=surround))
    assert "montage" in cause


def test_a_tab_labels_a_shadow_or_a_turned_crop_make_no_montage():
    tab, labelled = masked((400, 400, 340), (645, 155, 35)), RETINA.copy()
    labelled[:170, :220] = labelled[-170:, -220:] = 0
    bites = [np.hypot(*(np.indices((800, 800)).T - at).T) for at in ((400, -60), (400, 860))]
    shadowed = np.uint8(RETINA * np.clip(np.minimum(*bites) / 150 - 1, 0, 1)[..., None])
    turned = cv2.warpAffine(RETINA[120:680], cv2.getRotationMatrix2D((400, 280), 20, 1), (800, 560))
    assert not any(map(is_stitched, (RETINA, tab, labelled, shadowed, turned)))


def test_a_clear_photograph_is_gradable_and_its_landmarks_are_sure(solved_sample):
    assert gradable_shares(solved_sample.candidates).min() > 0.95
    assert min(solved_sample.candidates.anatomy.confidence) > 0.9


@pytest.mark.parametrize(
    "image",
    [
        cv2.GaussianBlur(RETINA, (0, 0), 6),
        np.uint8(RETINA * (0.03 + 0.97 / (1 + np.exp(25 * (DOWN - 0.5))))),
        np.uint8(
            (0.1 * cv2.GaussianBlur(RETINA, (0, 0), 3) + [170, 120, 80]) * (RETINA[..., :1] > 25)
        ),
    ],
    ids=["blurred", "half dark", "hazy"],
)
def test_a_poor_photograph_opens_and_its_calibres_are_withheld(image):
    review = quick(image)
    assert review.candidates.anatomy.disc[:2] == pytest.approx((365, 125), abs=20)
    calibres = [m for m in measurements(review) if m.key.name in ("crae", "crve", "avr")]
    assert all(m.value is None and m.reason for m in calibres)


def test_a_field_of_over_90_degrees_has_its_own_scale_and_no_numbers():
    """The sample, with its periphery mirrored outward until the field is twice as wide."""
    polar = cv2.warpPolar(RETINA, (385, 2400), (400, 400), 385, cv2.INTER_LINEAR)
    outer = cv2.blur(polar[:, :0:-1], (1, 301))
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP | cv2.WARP_FILL_OUTLIERS
    wide = cv2.warpPolar(np.hstack([polar, outer]), (1540, 1540), (770, 770), 769, flags)
    disc = quick(wide).candidates.anatomy.disc
    assert disc[2] == pytest.approx(quick(RETINA).candidates.anatomy.disc[2], rel=0.2)
    (cause,) = causes(wide)
    assert "wider field" in cause
