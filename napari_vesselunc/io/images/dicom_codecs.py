"""A pydicom decoder plugin for all JPEG forms. Pillow lacks some, and turns YBR twice in others."""

from functools import cache
from io import BytesIO

import imagecodecs
from PIL import Image
from pydicom import uid
from pydicom.pixels import get_decoder
from pydicom.pixels.decoders.base import DecodeRunner

from napari_vesselunc.errors import InputError

_NAME = "napari-vesselunc"


def plugin_for(syntax: uid.UID) -> str:
    """Name the plugin that decodes a transfer syntax; pydicom chooses if that is empty."""
    if is_available(syntax):
        return _registered(syntax)
    if syntax.is_private or (syntax.is_compressed and syntax != uid.RLELossless):
        raise InputError("the DICOM file uses a compression that is not supported")
    return ""


@cache
def _registered(syntax: uid.UID) -> str:
    get_decoder(syntax).add_plugin(_NAME, (__name__, decode_frame.__name__))
    return _NAME


def is_available(syntax: uid.UID) -> bool:
    jpeg_2000 = uid.JPEG2000, uid.JPEG2000Lossless, uid.HTJ2K, uid.HTJ2KLossless
    return syntax in (*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes, *jpeg_2000)


def decode_frame(source: bytes, runner: DecodeRunner) -> bytes:
    if runner.transfer_syntax in uid.JPEGTransferSyntaxes:
        space = "RGB" if runner.samples_per_pixel == 3 else None  # leaves YBR for pydicom to turn
        if (
            runner.transfer_syntax == uid.JPEGBaseline8Bit
            and runner.photometric_interpretation == "RGB"
        ):
            # An Adobe marker overrules the header, and libjpeg follows it.
            space = None if "adobe_transform" in Image.open(BytesIO(source)).info else space
        samples = imagecodecs.jpeg8_decode(source, colorspace=space, outcolorspace=space)
    elif runner.transfer_syntax in uid.JPEGLSTransferSyntaxes:
        samples = imagecodecs.jpegls_decode(source)
    else:
        samples = imagecodecs.jpeg2k_decode(source)
    runner.set_option("planar_configuration", 0)
    runner.set_option("bits_allocated", 8 * samples.itemsize)
    return samples.tobytes()
