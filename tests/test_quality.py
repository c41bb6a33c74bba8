import cv2
import numpy as np
import pytest
import skimage.data

from napari_vesselunc import InputError, measurements, reconstruct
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


def test_an_angiogram_has_trees_but_no_numbers(solved_sample):
    green = cv2.GaussianBlur(RETINA[..., 1] * 1.0, (0, 0), 1)
    lines = np.clip(cv2.morphologyEx(green, cv2.MORPH_BLACKHAT, np.ones((15, 15))) * 7, 0, 150)
    review = quick(np.uint8(np.clip(0.8 * green + lines, 0, 255) * (RETINA[..., 0] > 25)))
    assert all(m.value is None and "angiogram" in m.reason for m in measurements(review))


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
