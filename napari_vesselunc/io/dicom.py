"""Ophthalmic DICOM. Only the pixels, their spacing and the laterality leave this module."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom.pixels import apply_color_lut, pixel_array

from napari_vesselunc.errors import InputError
from napari_vesselunc.io import dicom_codecs
from napari_vesselunc.io.pixels import require_size

_PLAUSIBLE_WIDTH = (2.0, 40.0)  # of a photograph, in millimetres at the retina


def read_dicom(path: Path) -> tuple[NDArray, float | None, str | None]:
    """Samples, micrometres per pixel and eye."""
    header = pydicom.dcmread(path, stop_before_pixels=True)
    if "Rows" not in header:
        raise InputError("the DICOM file holds no image, or is truncated")
    require_size(header.Rows, header.Columns)
    if int(header.get("NumberOfFrames") or 1) > 1:
        raise InputError("the DICOM file holds several frames, not one photograph")
    if not dicom_codecs.can_decode(header.file_meta.TransferSyntaxUID):
        raise InputError("the DICOM file uses a compression that is not supported")
    samples = pixel_array(pydicom.dcmread(path))  # turns YBR into RGB
    if header.PhotometricInterpretation == "PALETTE COLOR":
        samples = apply_color_lut(samples, header)
    elif header.PhotometricInterpretation == "MONOCHROME1":
        samples = ~samples if header.PixelRepresentation else 2**header.BitsStored - 1 - samples
    side = header.get("ImageLaterality") or header.get("Laterality")
    return samples, _micrometres(header), {"L": "left", "R": "right"}.get(str(side))


def _micrometres(header: pydicom.Dataset) -> float | None:
    """Only ophthalmic photography defines spacing at the retina; converters write placeholders."""
    with suppress(TypeError, ValueError):  # absent or malformed
        down, across = map(float, header.get("PixelSpacing", ()))
        plausible = _PLAUSIBLE_WIDTH[0] < across * header.Columns < _PLAUSIBLE_WIDTH[1]
        if header.get("Modality") == "OP" and plausible and np.isclose(down, across, rtol=0.01):
            return 500 * (down + across)
    return None
