"""Read a photograph, or another tool's vessel map, from a file."""

import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from napari_vesselunc.errors import InputError
from napari_vesselunc.imaging.given_vessels import as_probability
from napari_vesselunc.io.images.pixels import TOO_LARGE, Stored, as_rgb, squared
from napari_vesselunc.io.images.raster import DAMAGED, FORMATS, read_with_pillow

_RASTER_SUFFIXES = (
    *(".bmp", ".gif", ".j2k", ".jfif", ".jp2", ".jpeg", ".jpg"),
    *(".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"),
)
_QUIETING = threading.Lock()  # warning filters and log levels belong to the whole process


@dataclass(frozen=True, eq=False)
class Photograph:
    pixels: NDArray  # (rows, columns, RGB) of 8 or 16 bits, as displayed
    micrometres: float | None = None  # per pixel, at the retina
    eye: str | None = None  # left or right
    notice: str = ""
    name: str = "image"  # where it is not known by a file's


def read_photograph(path: Path) -> Photograph:
    with _plain_failures(path):
        samples, spacing, micrometres, eye, notice = _decode(path)
        return Photograph(squared(as_rgb(samples), spacing), micrometres, eye, notice)


def read_vessel_map(path: Path) -> NDArray[np.float32]:
    """Read (rows, columns) of probabilities. In a colour mask, every colour is a vessel."""
    with _plain_failures(path):
        samples, spacing, *_ = _decode(path)
        if samples.ndim == 3:
            rgb = as_rgb(samples)
            samples = rgb.max(axis=2)
            if np.ptp(rgb, axis=2).any():
                samples = samples > samples.max() / 5  # above JPEG's ripples
        return squared(as_probability(samples), spacing)


def is_image(path: Path) -> bool:
    """Whether a file is named as an image, or begins as one that can be read."""
    if path.suffix.lower() in (*_RASTER_SUFFIXES, ".dcm", ".dicom"):
        return True
    with suppress(InputError), _plain_failures(path):
        if path.is_file() and not _is_tiff(path) and _dicom_header(path) is None:
            Image.open(path, formats=FORMATS).close()
        return path.is_file()
    return False


def is_ophthalmic_dicom(path: Path) -> bool:
    from napari_vesselunc.io.images.dicom import is_ophthalmic

    with suppress(InputError), _plain_failures(path):
        return (header := _dicom_header(path)) is not None and is_ophthalmic(header)
    return False


def _decode(path: Path) -> Stored:
    """pydicom and tifffile are slow to import, so they wait until they are needed."""
    if (header := _dicom_header(path)) is not None:
        from napari_vesselunc.io.images.dicom import read_dicom

        return read_dicom(path, header)
    if _is_tiff(path):
        from napari_vesselunc.io.images.tiff import read_tiff

        return read_tiff(path)
    return read_with_pillow(path)


def _dicom_header(path: Path) -> Any:
    if path.suffix.lower() in _RASTER_SUFFIXES:
        return None
    from napari_vesselunc.io.images.dicom import dicom_header

    return dicom_header(path)


def _is_tiff(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(imagecodecs.tiff_check(file.read(16)))


@contextmanager
def _plain_failures(path: Path) -> Iterator[None]:
    """Decoders quote headers in their errors, and headers name patients."""
    try:
        if not path.stat().st_size:
            raise InputError("the file is empty")
        with _quiet_decoders():
            yield
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(TOO_LARGE) from None
    except UnidentifiedImageError:
        raise InputError("the file is not an image of a supported format, or is damaged") from None
    except MemoryError:
        raise InputError("there is not enough memory for the image") from None
    except Exception as error:  # each decoder fails in ways of its own
        if isinstance(error, OSError) and error.filename:
            raise InputError(f"the file cannot be opened: {error.strerror}".lower()) from None
        raise InputError(DAMAGED) from None


@contextmanager
def _quiet_decoders() -> Iterator[None]:
    """Their warnings and logs quote headers too."""
    loggers = [logging.getLogger(name) for name in ("pydicom", "tifffile", "imagecodecs", "PIL")]
    with _QUIETING, warnings.catch_warnings(action="ignore"), ExitStack() as restore:
        for logger in loggers:
            restore.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        restore.callback(cv2.utils.logging.setLogLevel, cv2.utils.logging.getLogLevel())
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        yield
