"""Read a photograph, or another tool's vessel map, from a file."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from napari_vesselunc.errors import InputError
from napari_vesselunc.io.pixels import TOO_LARGE, as_rgb
from napari_vesselunc.io.raster import DAMAGED, read_raster

__all__ = ["PHOTOGRAPH_SUFFIXES", "Photograph", "as_rgb", "read_photograph"]

PHOTOGRAPH_SUFFIXES = (
    *(".bmp", ".dcm", ".dicom", ".gif", ".jpeg", ".jpg"),
    *(".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"),
)


@dataclass(frozen=True, eq=False)
class Photograph:
    pixels: NDArray  # rows, columns, RGB of 8 or 16 bits, as displayed
    micrometres: float | None = None  # per pixel, at the retina
    eye: str | None = None  # left or right


def read_photograph(path: Path) -> Photograph:
    """The contents decide the format, whatever the file's name."""
    with _plain_failures():
        if not path.stat().st_size:
            raise InputError("the file is empty")
        try:
            return Photograph(as_rgb(read_raster(path)))
        except UnidentifiedImageError:
            from napari_vesselunc.io.dicom import read_dicom

        samples, micrometres, eye = read_dicom(path)
        return Photograph(as_rgb(samples), micrometres, eye)


@contextmanager
def _plain_failures() -> Iterator[None]:
    """Decoders quote headers in their warnings, logs and errors, and headers name patients."""
    loggers = [logging.getLogger(name) for name in ("pydicom", "tifffile", "imagecodecs", "PIL")]
    levels = [logger.level for logger in loggers]
    try:
        for logger in loggers:
            logger.setLevel(logging.CRITICAL)
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(TOO_LARGE) from None
    except MemoryError:
        raise InputError("there is not enough memory for the image") from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"the file cannot be opened: {error.strerror}".lower()) from None
    except Exception:  # each decoder fails in ways of its own
        raise InputError(DAMAGED) from None
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
