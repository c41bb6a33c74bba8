"""The inputs that the paths on a command line stand for."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from napari_vesselunc.cohort.ledger import LEDGER
from napari_vesselunc.errors import InputError
from napari_vesselunc.io.folders import files_in
from napari_vesselunc.io.inputs import GRAPH_SUFFIXES
from napari_vesselunc.io.photograph import PHOTOGRAPH_SUFFIXES
from napari_vesselunc.io.records import read_json
from napari_vesselunc.io.review_file import SUFFIX

INPUT_SUFFIXES = PHOTOGRAPH_SUFFIXES + GRAPH_SUFFIXES


def find_sources(paths: Iterable[Path], vessels: Path | None) -> tuple[list[Path], dict[Path, str]]:
    """Each input once, as an absolute path, and the folders that gave none, with the reason."""
    sources, unusable = [], {}
    maps = vessels and vessels.resolve()
    for path in paths:
        try:
            if not path.is_dir():
                sources.append(path.parent.resolve() / path.name)  # a link keeps its own name
            elif found := _inputs_in(path.resolve(), maps):
                sources += found
            else:
                unusable[path] = "the folder holds no photographs, reviews or candidate graphs"
        except OSError as error:
            unusable[path] = f"{error.filename} cannot be read: {error.strerror}"
    return list(dict.fromkeys(sources)), unusable


def _inputs_in(folder: Path, maps: Path | None) -> list[Path]:
    return [
        path
        for path in files_in(folder, INPUT_SUFFIXES)
        if not (path.parent / LEDGER).exists()
        and not (maps and maps.is_relative_to(folder) and path.is_relative_to(maps))
        and not _is_companion(path)
    ]


def _is_companion(path: Path) -> bool:
    """A review that its photograph brings along, a superseded one, or JSON of another kind."""
    if path.suffix.lower() == SUFFIX:
        return path.with_suffix("").is_file() or Path(path.stem).suffix.startswith(".earlier-")
    if path.suffix.lower() == ".json":
        with suppress(InputError):  # a damaged file stays an input, so that it is reported
            data = read_json(path)
            return not (isinstance(data, dict) and data.keys() & {"nodes", "edges", "candidates"})
    return False
