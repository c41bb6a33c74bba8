"""A job for each input: its folder, its pixel size and its vessel map."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from napari_vesselunc.cohort.job import Job
from napari_vesselunc.cohort.pixel_sizes import read_pixel_sizes
from napari_vesselunc.cohort.result_folders import claim_folders, folded
from napari_vesselunc.cohort.sources import Sources
from napari_vesselunc.cohort.table import COHORT_FILES
from napari_vesselunc.errors import InputError
from napari_vesselunc.io.images.photograph import is_image
from napari_vesselunc.io.review_file import SUFFIX
from napari_vesselunc.opening import GRAPH_SUFFIXES
from napari_vesselunc.settings import Settings


def plan(found: Sources, output: Path, settings: Settings, pixel_sizes: Path | None) -> list[Job]:
    """Check the tables and maps, and only then make a result folder for each input."""
    sources = found.inputs
    if pixel_sizes and pixel_sizes.resolve() in [(output / n).resolve() for n in COHORT_FILES]:
        raise InputError(f"{pixel_sizes}: the results' table goes there; rename the pixel sizes")
    sizes = _sizes(sources, pixel_sizes) if pixel_sizes else {}
    photographs = [path for path in sources if path.suffix.lower() not in GRAPH_SUFFIXES]
    maps = _maps(photographs, settings.vessels.absolute()) if settings.vessels else {}
    costs = settings.costs and settings.costs.absolute()  # workers may start elsewhere
    folders = claim_folders(sources, output, [path for path in (costs, *maps.values()) if path])
    jobs = []
    for source, folder in zip(sources, folders, strict=True):
        size = sizes.get(source, settings.micrometres)
        own = replace(settings, costs=costs, vessels=maps.get(source), micrometres=size)
        is_unlisted = pixel_sizes and source not in sizes
        notice = "The table of pixel sizes gives none for it." if is_unlisted else ""
        is_unmapped = source in maps and not maps[source]
        problem = f"{settings.vessels} holds no vessel map of the same stem" if is_unmapped else ""
        jobs.append(Job(source, folder, own, notice, problem, found.readings.get(source)))
    return jobs


def _sizes(sources: list[Path], table: Path) -> dict[Path, float]:
    try:
        if sizes := _matched(sources, read_pixel_sizes(table)):
            return sizes
        raise InputError("none of its rows names one of the inputs")
    except InputError as error:
        raise InputError(f"{table}: {error}") from None


def _maps(photographs: list[Path], vessels: Path) -> dict[Path, Path | None]:
    if not vessels.is_dir():
        if len(photographs) > 1:
            raise InputError("for several photographs, --vessels must be a folder of maps")
        return dict.fromkeys(photographs, vessels)
    files = (path for path in vessels.rglob("*") if is_image(path))
    named = ((str(path.relative_to(vessels).with_suffix("")), path) for path in sorted(files))
    try:
        if not (maps := _matched(photographs, named)) and photographs:
            raise InputError("it holds no vessel map with the stem of any photograph")
        return dict.fromkeys(photographs) | maps
    except InputError as error:
        raise InputError(f"{vessels}: {error}") from None


def _matched[T](sources: list[Path], entries: Iterable[tuple[str, T]]) -> dict[Path, T]:
    """An entry names an input by the end of its path, with or without the extension."""
    endings = {source: _endings(source) for source in sources}
    known, values = {end for ends in endings.values() for end in ends}, defaultdict(list)
    paths = [(PureWindowsPath(name), value) for name, value in entries]  # takes either slash
    in_one_folder = len({path.parent for path, _ in paths if path.anchor}) == 1
    for path, value in paths:
        parts = tuple(map(folded, path.parts[bool(path.anchor) :]))
        # A full path may be another machine's. A name alone could be any patient's, though.
        starts = range(len(parts) - (not in_one_folder) if path.anchor else 0)
        values[next((parts[k:] for k in starts if parts[k:] in known), parts)].append(value)
    keys = {
        source: key
        for source, ends in endings.items()
        if (key := next((end for end in ends if end in values), None))
    }
    for key, users in Counter(keys.values()).items():
        name, different = "/".join(key), sorted(map(str, set(values[key])))
        if len(different) > 1:
            raise InputError(f"{name} is there twice ({' and '.join(different[:2])}); keep one")
        if users > 1:
            raise InputError(f"{name} fits {users} inputs; tell them apart by folder or extension")
    return {source: values[key][0] for source, key in keys.items()}


def _endings(source: Path) -> list[tuple[str, ...]]:
    """All that may name an input, the longest first."""
    subject = source.with_suffix("") if source.suffix.lower() == SUFFIX else source
    spellings = [
        tuple(map(folded, path.parts[1:])) for path in (source, subject, subject.with_suffix(""))
    ]
    return [parts[start:] for start in range(len(spellings[0])) for parts in spellings]
