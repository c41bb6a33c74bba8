"""PNG files that say how they were made."""

import json
from io import BytesIO
from typing import Any

import cv2
from numpy.typing import NDArray
from PIL.PngImagePlugin import putchunk

_HEADER = 33  # bytes, before which no text may come


def png(picture: NDArray, provenance: dict[str, Any]) -> bytes:
    """Grey or RGB. OpenCV encodes three times as fast as Pillow, but writes no text."""
    pixels = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR) if picture.ndim == 3 else picture
    encoded, text = cv2.imencode(".png", pixels)[1].tobytes(), BytesIO()
    putchunk(text, b"tEXt", b"napari-vesselunc\0" + json.dumps(provenance).encode())
    return encoded[:_HEADER] + text.getvalue() + encoded[_HEADER:]
