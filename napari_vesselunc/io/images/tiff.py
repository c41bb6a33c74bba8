"""TIFF, whose own tags or ImageJ or OME metadata say which pages and channels are the picture."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import tifffile
from numpy.typing import NDArray

from napari_vesselunc.errors import InputError
from napari_vesselunc.io.images.pixels import Stored, require_size
from napari_vesselunc.io.images.raster import DAMAGED, read_with_pillow, upright

_NAMED = {"red": (1, 0, 0), "green": (0, 1, 0), "blue": (0, 0, 1)}


def read_tiff(path: Path) -> Stored:
    """Pillow would cut 16-bit colour to 8 bits, and cannot open floating-point colour."""
    with tifffile.TiffFile(path) as file:
        whole = [series for series in file.series if not series.keyframe.is_reduced] or file.series
        series, page = whole[0], whole[0].keyframe
        sizes = dict(zip(series.axes, series.shape, strict=True))
        require_size(series.size // (sizes.get("S", 1) * sizes.get("C", 1)), 1)
        if _is_cut(file):
            raise InputError(DAMAGED)
        stacked = [axis for axis in series.axes if axis not in "YXSC"]
        count = len(whole) - 1 + int(np.prod([sizes[axis] for axis in stacked]))
        if count == 3 and not sizes.keys() & {"S", "C"} and page.colormap is None:
            raise InputError(
                "the file does not say whether its three pages are red, green and blue"
            )
        notice = f"The file holds {count} pictures; only the first was used." * (count > 1)
        if page.photometric not in (tifffile.PHOTOMETRIC.RGB, tifffile.PHOTOMETRIC.MINISBLACK):
            return read_with_pillow(path, page.treeindex[0])._replace(notice=notice)
        order = [series.axes.index(axis) for axis in (*stacked, *"YXCS") if axis in sizes]
        samples = series.asarray(maxworkers=1).transpose(order)[(0,) * len(stacked)]
        spacing = (
            page.get_resolution()
        )  # of pixels across and down, so as the spacing down and across
        colours = [
            lut[:, -1] for lut in (file.imagej_metadata or {}).get("LUTs", ()) if lut.ndim > 1
        ]
        if file.ome_metadata:
            pixels = ElementTree.fromstring(file.ome_metadata).findall(".//{*}Pixels")[0]
            down, across = (float(pixels.get(f"PhysicalSize{axis}", 0)) for axis in "YX")
            spacing = (down, across) if down and across else spacing
            colours = [_colour(channel) for channel in pixels.findall("{*}Channel")]
        if "C" in sizes:
            samples = _composed(samples, colours)
        stored = upright(samples, spacing, page.tags.valueof("Orientation", 1))
        return stored._replace(notice=notice)


def _is_cut(file: tifffile.TiffFile) -> bool:
    """tifffile would go on with what is left, such as the red page alone."""
    last, handle = file.pages[-1].aspage(), file.filehandle
    handle.seek(file.pages.next_page_offset or 0)
    has_more_pages = any(handle.read(file.tiff.offsetsize))
    return has_more_pages or np.add(last.dataoffsets, last.databytecounts).max() > handle.size


def _colour(channel: ElementTree.Element) -> tuple[int, ...]:
    """OME packs RGBA into a signed integer, and its default is white."""
    packed = tuple(int(channel.get("Color", -1)).to_bytes(4, "big", signed=True)[:3])
    return _NAMED.get(channel.get("Name", "").lower(), packed)


def _composed(channels: NDArray, colours: list) -> NDArray:
    """(rows, columns, channels) in the primaries that the file gives them, or else in order."""
    primaries = [int(np.argmax(colour)) for colour in colours if np.count_nonzero(colour) == 1]
    count = channels.shape[2]
    if len(set(primaries)) != count:
        primaries = [0, 1, 2]
    if channels.ndim > 3 or len(primaries) != count:
        raise InputError(f"the file does not say which of its {count} channels are red and green")
    rgb = np.zeros((*channels.shape[:2], 3), channels.dtype)
    rgb[..., primaries] = channels
    return rgb
