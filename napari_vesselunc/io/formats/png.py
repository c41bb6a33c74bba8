"""PNG files that say how they were made."""

import json
import struct
import zlib
from typing import Any

import cv2
from numpy.typing import NDArray

_HEADER_BYTES = 33  # the signature and the IHDR chunk


def png(picture: NDArray, provenance: dict[str, Any]) -> bytes:
    """Grey or RGB. OpenCV encodes faster than Pillow, but leaves the text chunk to us."""
    pixels = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    data = cv2.imencode(".png", pixels)[1].tobytes()
    chunk = b"tEXtnapari-vesselunc\0" + json.dumps(provenance).encode()
    length, check = struct.pack(">I", len(chunk) - 4), struct.pack(">I", zlib.crc32(chunk))
    return b"".join([data[:_HEADER_BYTES], length, chunk, check, data[_HEADER_BYTES:]])
