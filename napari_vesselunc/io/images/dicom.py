"""Ophthalmic DICOM. Only the pixels, their spacing and the laterality leave this module."""

from contextlib import suppress
from pathlib import Path

import pydicom
from pydicom import uid
from pydicom.pixels import apply_color_lut, pixel_array

from napari_vesselunc.errors import InputError
from napari_vesselunc.io.images import dicom_codecs
from napari_vesselunc.io.images.pixels import Stored, require_size

_PLAUSIBLE_WIDTH = (2.0, 40.0)  # of a photograph, in millimetres at the retina


def dicom_header(path: Path) -> pydicom.Dataset | None:
    """Read the header, with or without a preamble. None for a file of another format."""
    if pydicom.misc.is_dicom(path):
        return pydicom.dcmread(path, stop_before_pixels=True)
    with suppress(Exception):  # other formats fail in any way, or parse as nonsense
        header = pydicom.dcmread(path, stop_before_pixels=True, defer_size=4096, force=True)
        return header if "Rows" in header and "BitsAllocated" in header else None
    return None


def is_ophthalmic(header: pydicom.Dataset) -> bool:
    photographs = (
        uid.OphthalmicPhotography8BitImageStorage,
        uid.OphthalmicPhotography16BitImageStorage,
    )
    return header.get("Modality") == "OP" or header.get("SOPClassUID") in photographs


def read_dicom(path: Path, header: pydicom.Dataset) -> Stored:
    if "Rows" not in header:
        raise InputError("the DICOM file holds no image, or is truncated")
    require_size(header.Rows, header.Columns)
    if int(header.get("NumberOfFrames") or 1) > 1:
        raise InputError("the DICOM file holds several frames, not one photograph")
    data, colours = pydicom.dcmread(path, force=True), header.PhotometricInterpretation
    is_little_endian = header.original_encoding[1]
    plain = uid.ExplicitVRLittleEndian if is_little_endian else uid.ExplicitVRBigEndian
    syntax = data.file_meta.setdefault("TransferSyntaxUID", plain).value
    samples = pixel_array(data, decoding_plugin=dicom_codecs.plugin_for(syntax))  # as RGB
    if colours == "PALETTE COLOR":
        samples = apply_color_lut(samples, header)
    elif colours == "MONOCHROME1":
        samples = ~samples if header.PixelRepresentation else 2**header.BitsStored - 1 - samples
    spacing = _pair(header, "PixelSpacing")
    # Only ophthalmic photography defines spacing at the retina; converters write placeholders.
    width = spacing[1] * header.Columns if spacing and header.get("Modality") == "OP" else 0
    side = header.get("ImageLaterality") or header.get("Laterality")
    return Stored(
        samples,
        spacing
        or _pair(header, "ImagerPixelSpacing")
        or _pair(header, "PixelAspectRatio")
        or (1, 1),
        1000 * max(spacing)
        if spacing and _PLAUSIBLE_WIDTH[0] < width < _PLAUSIBLE_WIDTH[1]
        else None,
        {"L": "left", "R": "right"}.get(str(side)),
    )


def _pair(header: pydicom.Dataset, keyword: str) -> tuple[float, float] | None:
    with suppress(TypeError, ValueError):  # absent or malformed
        down, across = map(float, header.get(keyword, ()))
        return (down, across) if min(down, across) > 0 else None
    return None
