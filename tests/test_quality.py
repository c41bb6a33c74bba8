import cv2
import numpy as np
import pytest
import skimage.data

from napari_vesselunc.errors import InputError
from napari_vesselunc.imaging.field import standard_frame
from napari_vesselunc.imaging.network import score_maps
from napari_vesselunc.imaging.quality import require_retina
from napari_vesselunc.io.images.pixels import as_rgb

RETINA = skimage.data.retina()
NOISE = np.random.default_rng(0).random((500, 500, 3))
OTHERS = ("astronaut", "brick", "camera", "cat", "coffee", "horse", "moon", "page")


def maps_of(image):
    return score_maps(standard_frame(as_rgb(image)))


def test_a_retina_passes_but_a_mask_of_its_vessels_does_not():
    maps = maps_of(RETINA)
    require_retina(maps)
    with pytest.raises(InputError):
        require_retina(maps_of(maps.vessel > 0.5))


@pytest.mark.parametrize("name", OTHERS)
def test_other_pictures_are_refused(name):
    with pytest.raises(InputError, match=r"not of a retina|not a fundus"):
        require_retina(maps_of(getattr(skimage.data, name)()))


@pytest.mark.parametrize(
    "image",
    [
        cv2.GaussianBlur(RETINA[::2, ::2], (0, 0), 12),
        cv2.resize(RETINA, (500, 500)) / 255 * 0.02 + 0.04 * NOISE,
        NOISE,
    ],
    ids=["blurred", "dark", "noise"],
)
def test_ungradable_images_are_refused(image):
    with pytest.raises(InputError, match=r"too blurred or dark|too poor"):
        require_retina(maps_of(image))
