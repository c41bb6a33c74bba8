"""Read a table of images and their pixel sizes, as people and spreadsheets write it."""

import csv
import io
import re
from pathlib import Path

from napari_vesselunc.errors import InputError
from napari_vesselunc.settings import parse_micrometres

_NAME = re.compile(r"(image|file|photo|photograph|input)(name|path|file|id)?|name|path|stem")
_SIZE = re.compile(r"(pixelsize)?(in)?(micromet(re|er)s?|microns?|[uμ]m)((per)?(pixel|px))?")
_MISSING = ("", "NA", "N/A", "#N/A", "NAN")


def read_pixel_sizes(path: Path) -> list[tuple[str, float]]:
    """Names and micrometres. The header must name the unit, which is never guessed."""
    try:
        text = path.read_text("utf-8-sig")
        for delimiter in ",;\t":
            if (sizes := _read(text, delimiter)) is not None:
                return sizes
    except UnicodeError, csv.Error:
        raise InputError("the file is not CSV in UTF-8; save it as 'CSV UTF-8'") from None
    raise InputError("it needs a header with the columns 'image' and 'micrometres'")


def _read(text: str, delimiter: str) -> list[tuple[str, float]] | None:
    """None if this delimiter gives no header."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for header in reader:
        words = [re.sub(r"[\W_]", "", cell.casefold()) for cell in header]
        names, sizes = ([k for k, w in enumerate(words) if p.fullmatch(w)] for p in (_NAME, _SIZE))
        if names and sizes:
            break
    else:
        return None
    if len(names) > 1 or len(sizes) > 1:
        rivals = " and ".join(repr(header[k]) for k in (names if len(names) > 1 else sizes))
        raise InputError(f"line {reader.line_num}: the columns {rivals} mean the same; keep one")
    width, found = max(k for k, word in enumerate(words) if word) + 1, []
    for row in reader:
        cells = [cell.strip() for cell in row] + [""] * width
        try:
            if any(cells[len(header) :]) or (delimiter == "," and cells[width:][:1] > [""]):
                raise InputError("it has more cells than the header; write 6.5, not 6,5")
            if cells[sizes[0]].upper() not in _MISSING and row != header:
                found.append((cells[names[0]], parse_micrometres(cells[sizes[0]])))
        except InputError as error:
            raise InputError(f"line {reader.line_num}: {error}") from None
    return found
