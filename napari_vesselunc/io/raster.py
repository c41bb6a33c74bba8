"""Decode the common image formats, upright and at their full depth."""

from pathlib import Path

import cv2
import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from napari_vesselunc.errors import InputError
from napari_vesselunc.io.pixels import require_size

DAMAGED = "the file is truncated or damaged"
_FORMATS = ("JPEG", "PNG", "TIFF", "PPM", "GIF", "BMP", "WEBP")
_PLAIN_MODES = ("L", "LA", "RGB", "RGBA", "I", "F")
# Smaller blocks are cleared under the interpreter lock: 50 ms for a 24-megapixel photograph.
Image.core.set_block_size(64 << 20)


def read_raster(path: Path) -> NDArray:
    """The first picture in the file: rows, columns and perhaps channels."""
    with path.open("rb") as file:
        is_tiff = imagecodecs.tiff_check(file.read(16))
    return _read_tiff(path) if is_tiff else _read_with_pillow(path)


def _read_tiff(path: Path) -> NDArray:
    """Pillow would cut 16-bit colour to 8 bits, and cannot open floating-point colour."""
    import tifffile

    with tifffile.TiffFile(path) as file:
        page = file.pages.first
        require_size(page.imagelength * page.imagedepth, page.imagewidth)
        if np.add(page.dataoffsets, page.databytecounts).max() > file.filehandle.size:
            raise InputError(DAMAGED)
        if page.photometric not in (tifffile.PHOTOMETRIC.RGB, tifffile.PHOTOMETRIC.MINISBLACK):
            return _read_with_pillow(path)
        samples = page.asarray(maxworkers=1)
        if page.axes.startswith("S"):
            samples = np.moveaxis(samples, 0, -1)
        return _upright(samples, page.tags.valueof("Orientation", 1))


def _read_with_pillow(path: Path) -> NDArray:
    # Given a path, Pillow maps raw TIFFs into memory, and scrambles those that are rotated.
    with path.open("rb") as file, Image.open(file, formats=_FORMATS) as image:
        require_size(image.height, image.width)
        if image.format == "PNG":  # as with TIFF and PPM, Pillow has no 16-bit colour
            image.verify()
            samples = imagecodecs.png_decode(path.read_bytes())
        elif image.format == "PPM" and image.tile[0].codec_name == "ppm":
            flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR
            if (decoded := cv2.imdecode(np.fromfile(path, np.uint8), flags)) is None:
                raise InputError(DAMAGED)
            samples = decoded[..., ::-1]
        elif image.mode in _PLAIN_MODES or image.mode.startswith("I;16"):
            samples = np.asarray(image)
        else:
            samples = np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))
        # PNG's own getexif would decode the pixels a second time.
        return _upright(samples, Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1))


def _upright(samples: NDArray, orientation: int) -> NDArray:
    if orientation in (5, 6, 7, 8):
        samples = samples.swapaxes(0, 1)
    down = -1 if orientation in (3, 4, 7, 8) else 1
    across = -1 if orientation in (2, 3, 6, 7) else 1
    return samples[::down, ::across]
