"""Read a photograph, or another tool's vessel map, from a file."""

import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from napari_vesselunc.errors import InputError
from napari_vesselunc.imaging.given_vessels import as_probability
from napari_vesselunc.io.pixels import TOO_LARGE, as_rgb
from napari_vesselunc.io.raster import DAMAGED, read_raster

__all__ = ["PHOTOGRAPH_SUFFIXES", "Photograph", "as_rgb", "read_photograph", "read_vessel_map"]

_RASTER_SUFFIXES = (
    ".bmp",
    ".gif",
    ".jpeg",
    ".jpg",
    ".pgm",
    ".png",
    ".ppm",
    ".tif",
    ".tiff",
    ".webp",
)
PHOTOGRAPH_SUFFIXES = (*_RASTER_SUFFIXES, ".dcm", ".dicom")
_QUIETING = threading.Lock()  # warning filters and log levels belong to the whole process


@dataclass(frozen=True, eq=False)
class Photograph:
    pixels: NDArray  # rows, columns, RGB of 8 or 16 bits, as displayed
    micrometres: float | None = None  # per pixel, at the retina
    eye: str | None = None  # left or right


def read_photograph(path: Path) -> Photograph:
    with _plain_failures(path):
        if path.suffix.lower() not in _RASTER_SUFFIXES:  # pydicom is slow to import
            from pydicom.misc import is_dicom

            from napari_vesselunc.io.dicom import read_dicom

            if is_dicom(path):
                samples, micrometres, eye = read_dicom(path)
                return Photograph(as_rgb(samples), micrometres, eye)
        return Photograph(as_rgb(read_raster(path)))


def read_vessel_map(path: Path) -> NDArray[np.float32]:
    """Probabilities in 0..1. In a colour mask, every colour is a vessel."""
    with _plain_failures(path):
        samples = read_raster(path)
        return as_probability(samples if samples.ndim == 2 else as_rgb(samples).max(axis=2))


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
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"the file cannot be opened: {error.strerror}".lower()) from None
    except Exception:  # each decoder fails in ways of its own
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
