"""Read a table of images, eyes and dates, as people and spreadsheets write it."""

import csv
import io
import os
import re
from dataclasses import dataclass
from datetime import date
from pathlib import Path, PureWindowsPath

from napari_vesselunc.cohort.dates import read_dates
from napari_vesselunc.cohort.result_folders import folded
from napari_vesselunc.errors import InputError
from napari_vesselunc.io.images.photograph import is_image

_HEADERS = {
    "image": r"(image|file|photo|photograph|input)(name|path|file|id)?|path",
    "eye": r"eye(id|name)?",
    "date": r"(visit|exam|study|photo|acquisition)?date(time|taken|ofvisit)?",
    "patient": r"(patient|subject|participant|person)(id|no|number|name|code)?|id|mrn",
    "side": r"(eye)?side|laterality",
}
_SIDES = dict.fromkeys(("od", "r", "re", "right", "righteye"), "right")
_SIDES |= dict.fromkeys(("os", "oi", "l", "le", "left", "lefteye"), "left")


@dataclass(frozen=True)
class Entry:
    image: Path
    date: date
    side: str | None  # left or right, if the table says


def read_visits(path: Path, order: str | None) -> dict[str, list[Entry]]:
    """Give each eye's photographs, the earliest first. Images are relative to the table."""
    try:
        rows = _rows(_decoded(path.read_bytes()))
        days = read_dates({line: row["date"] for line, row in rows.items()}, order)
        eyes: dict[tuple[str, ...], tuple[str, list[Entry]]] = {}
        lines: dict[Path, tuple[int, tuple]] = {}
        for line, row in rows.items():
            key, name, side = _eye(row)
            entry = Entry(_found(path.parent, row["image"]), days[line], side)
            earlier, filed = lines.setdefault(entry.image.resolve(), (line, (key, entry.date)))
            if filed != (key, entry.date):
                raise InputError(
                    f"lines {earlier} and {line} give {row['image']} different eyes or dates"
                )
            if earlier == line:
                eyes.setdefault(key, (name, []))[1].append(entry)
    except UnicodeError, csv.Error:
        raise InputError(f"{path}: the file is not CSV; save it as 'CSV UTF-8'") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return {name: sorted(own, key=lambda entry: entry.date) for name, own in eyes.values()}


def _decoded(data: bytes) -> str:
    """Excel writes its plain CSV in the Windows code page, and its Unicode text in UTF-16."""
    try:
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeError:
        text = data.decode("cp1252")
    if "\0" in text:
        raise UnicodeError
    return re.sub(r"\r\n?", "\n", text)


def _rows(text: str) -> dict[int, dict[str, str]]:
    """The cells that matter, by line."""
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        for header in reader:
            if columns := _columns(header, reader.line_num):
                break
        else:
            continue
        rows = {}
        for row in reader:
            cells = [cell.strip() for cell in row] + [""] * len(header)
            named = {name: cells[k] for name, k in columns.items()}
            # One cell alone is a remark or a total, unless it is an image.
            is_remark = sum(map(bool, cells)) < 2 and not is_image(Path(named["image"]))
            if is_remark or row == header or not any(named.values()):
                continue
            if missing := [name for name, cell in named.items() if not cell]:
                raise InputError(f"line {reader.line_num}: its {missing[0]} is empty")
            rows[reader.line_num] = named
        if not rows:
            raise InputError("it has a header, but no visits")
        return rows
    raise InputError("it needs a header with the columns 'image', 'eye' and 'date'")


def _columns(header: list[str], line: int) -> dict[str, int] | None:
    words = [_plain(re.sub(r"\(.*\)", "", cell)) for cell in header]
    found = {n: [k for k, w in enumerate(words) if re.fullmatch(p, w)] for n, p in _HEADERS.items()}
    if not (found["image"] and found["date"] and (found["eye"] or found["side"])):
        return None
    # A column called just "id" may number the rows.
    found["patient"] = [k for k in found["patient"] if words[k] != "id"] or found["patient"]
    for places in found.values():
        if len(places) > 1:
            rivals = " and ".join(repr(header[k]) for k in places)
            raise InputError(f"line {line}: the columns {rivals} mean the same; keep one")
    return {name: places[0] for name, places in found.items() if places}


def _eye(row: dict[str, str]) -> tuple[tuple[str, ...], str, str | None]:
    """What all spellings of a row's eye share, its name, and its side."""
    cells = [row[name] for name in ("patient", "eye", "side") if name in row]
    key, side = [], None
    for cell in cells:
        words = re.findall(r"\d+|[^\W\d_]+", folded(cell)) or [cell]
        if found := _SIDES.get(_plain(cell)):
            words, side = [found], found
        elif cell is not row.get("patient") and (found := _SIDES.get(words[-1])):
            words[-1] = side = found
        key += [word.lstrip("0") or "0" for word in words]  # a spreadsheet drops the zeros
    return tuple(key), " ".join(cells), side


def _plain(text: str) -> str:
    return re.sub(r"[\W_]", "", folded(text))


def _found(folder: Path, name: str) -> Path:
    """The file that a cell names: with either slash, in any case, with or without its extension."""
    path = folder / name
    if not os.path.lexists(path):
        path = folder / PureWindowsPath(name).as_posix()
    if not os.path.lexists(path) and os.path.isdir(path.parent):  # noqa: PTH112
        wanted = folded(path.name)
        alike = [p for p in path.parent.iterdir() if wanted in (folded(p.name), folded(p.stem))]
        if len(alike := [p for p in alike if is_image(p)]) > 1:
            raise InputError(f"{name} fits {len(alike)} files; give its extension")
        path = alike[0] if alike else path
    return path if os.path.lexists(path) or not os.path.lexists(name) else Path(name)
