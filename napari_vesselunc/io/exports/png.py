"""PNG files that say how they were made."""

import json
import zlib
from io import BytesIO
from typing import Any

from numpy.typing import NDArray
from PIL import Image, PngImagePlugin


def png(picture: NDArray, provenance: dict[str, Any]) -> bytes:
    """Grey or RGB."""
    text, file = PngImagePlugin.PngInfo(), BytesIO()
    text.add_text("napari-vesselunc", json.dumps(provenance))
    Image.fromarray(picture).save(file, "PNG", pnginfo=text, compress_type=zlib.Z_RLE)
    return file.getvalue()
