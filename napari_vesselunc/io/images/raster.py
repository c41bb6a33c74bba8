"""Decode the common image formats, upright and at their full depth."""

from pathlib import Path

import cv2
import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from napari_vesselunc.errors import InputError
from napari_vesselunc.io.images.pixels import Stored, require_size

DAMAGED = "the file is truncated or damaged"
FORMATS = ("JPEG", "PNG", "TIFF", "PPM", "GIF", "BMP", "WEBP", "JPEG2000")
_PLAIN_MODES = ("L", "LA", "RGB", "RGBA", "I", "F")


def read_with_pillow(path: Path, page: int = 0) -> Stored:
    # Given a path, Pillow maps raw TIFFs into memory, and scrambles those that are rotated.
    with path.open("rb") as file, Image.open(file, formats=FORMATS) as image:
        image.seek(page)
        require_size(image.height, image.width)
        if image.format == "PNG":  # as with TIFF, PPM and JPEG 2000, Pillow has no 16-bit colour
            image.verify()
            samples = imagecodecs.png_decode(path.read_bytes())
        elif image.format == "JPEG2000":
            samples = imagecodecs.jpeg2k_decode(path.read_bytes())
        elif image.format == "PPM" and image.tile[0].codec_name == "ppm":
            flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR
            if (decoded := cv2.imdecode(np.fromfile(path, np.uint8), flags)) is None:
                raise InputError(DAMAGED)
            samples = decoded[..., ::-1]
        elif image.mode in _PLAIN_MODES or image.mode.startswith("I;16"):
            samples = np.asarray(image)
        else:
            samples = np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))
        info = image.info
        across, down = info.get("jfif_density") or info.get("aspect") or info.get("dpi") or (1, 1)
        # PNG's own getexif would decode the pixels a second time.
        orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
        return upright(samples, (float(across), float(down)), orientation)


def upright(samples: NDArray, spacing: tuple[float, float], orientation: int) -> Stored:
    """Apply an EXIF orientation to samples, and to their spacing down and across."""
    if orientation in (5, 6, 7, 8):
        samples, spacing = samples.swapaxes(0, 1), spacing[::-1]
    down = -1 if orientation in (3, 4, 7, 8) else 1
    across = -1 if orientation in (2, 3, 6, 7) else 1
    return Stored(samples[::down, ::across], spacing)
