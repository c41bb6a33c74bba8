"""A pydicom decoder plugin for what Pillow lacks: lossless and 12-bit JPEG, and JPEG-LS."""

from functools import cache

import imagecodecs
from pydicom import uid
from pydicom.pixels import get_decoder
from pydicom.pixels.decoders.base import DecodeRunner

_JPEG = (uid.JPEGLossless, uid.JPEGLosslessSV1, uid.JPEGExtended12Bit)


@cache
def can_decode(syntax: uid.UID) -> bool:
    """Registers this plugin for the syntaxes that it covers."""
    try:
        decoder = get_decoder(syntax)
    except NotImplementedError:
        return False
    if is_available(syntax):
        decoder.add_plugin("imagecodecs", (__name__, decode_frame.__name__))
    return decoder.is_available


def is_available(syntax: uid.UID) -> bool:
    return syntax in (*_JPEG, *uid.JPEGLSTransferSyntaxes)


def decode_frame(source: bytes, runner: DecodeRunner) -> bytes:
    if runner.transfer_syntax in _JPEG:
        space = "RGB" if runner.samples_per_pixel == 3 else None  # leaves YBR for pydicom to turn
        samples = imagecodecs.jpeg8_decode(source, colorspace=space, outcolorspace=space)
    else:
        samples = imagecodecs.jpegls_decode(source)
    runner.set_option("planar_configuration", 0)
    runner.set_option("bits_allocated", 8 * samples.itemsize)
    return samples.tobytes()
