"""The inputs that the paths on a command line stand for: one for each photograph."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from napari_vesselunc.errors import InputError
from napari_vesselunc.io import store
from napari_vesselunc.io.files import legible
from napari_vesselunc.io.folders import AMONG_RESULTS, HIDDEN, files_in, not_a_photograph
from napari_vesselunc.io.images.photograph import read_photograph
from napari_vesselunc.io.records import read_json
from napari_vesselunc.io.review_file import SUFFIX
from napari_vesselunc.opening import GRAPH_SUFFIXES
from napari_vesselunc.review.document import Subject


@dataclass
class Sources:
    inputs: list[Path] = field(default_factory=list)  # absolute, each once
    readings: dict[Path, Path] = field(default_factory=dict)  # reviews that are not named after it
    passed_over: dict[Path, str] = field(default_factory=dict)
    unusable: dict[Path, str] = field(default_factory=dict)  # folders that gave no input
    counted: set[Path] = field(default_factory=set)  # reviews that count in a photograph's row

    @property
    def surprises(self) -> dict[Path, str]:
        """What was passed over although someone may have meant it as an input."""
        return {
            path: reason
            for path, reason in self.passed_over.items()
            if reason not in (HIDDEN, AMONG_RESULTS) and path not in self.counted
        }


def find_sources(paths: Iterable[Path], vessels: Path | None) -> Sources:
    sources, named, found = Sources(), [], list[Path]()
    for path in paths:
        try:
            if not path.is_dir():
                named.append(store.located(path))
                continue
            maps = vessels and vessels.resolve()
            maps = maps if maps and maps.is_relative_to(path.resolve()) else None
            files, passed = files_in(path.resolve(), partial(objection, maps=maps))
            found += map(store.located, files)
            sources.passed_over |= passed
            if not files:
                sources.unusable[path] = (
                    "the folder holds no photographs, reviews or candidate graphs"
                )
        except OSError as error:
            sources.unusable[path] = f"{error.filename} cannot be read: {error.strerror}"
    inputs = dict.fromkeys([*named, *found])
    _pair_reviews(inputs, [path for path in found if path.suffix.lower() == SUFFIX], sources)
    sources.inputs = list(inputs)
    sources.passed_over = {p: why for p, why in sources.passed_over.items() if p not in inputs}
    return sources


def objection(path: Path, maps: Path | None = None) -> str:
    """Say why a file in a folder is no input, or return an empty string."""
    if maps and path.is_relative_to(maps):
        return "it is a vessel map"
    if path.suffix.lower() == SUFFIX:
        return "it is an earlier review, kept aside" if store.EARLIER in path.name else ""
    if path.suffix.lower() == ".json":
        with suppress(InputError):  # a damaged file stays an input, so that it is reported
            data = read_json(path)
            if not (isinstance(data, dict) and data.keys() & {"nodes", "edges", "candidates"}):
                return "it is JSON of another kind"
        return ""
    return not_a_photograph(path)


def _pair_reviews(inputs: dict[Path, None], reviews: list[Path], sources: Sources) -> None:
    """Take out of `inputs` each review whose photograph is there too, or has another review."""

    @cache
    def fingerprint(path: Path) -> str | None:
        with suppress(InputError):
            return store.fingerprint(read_photograph(path).pixels)
        return None

    def is_reviewed(photograph: Path) -> bool:
        return bool(store.reading_files(Subject(photograph.name, photograph)))

    def pass_over(review: Path, reason: str) -> None:
        inputs.pop(review, None)
        sources.passed_over[review] = reason

    def count_in(review: Path, photograph: Path, article: str) -> None:
        sources.counted.add(review)
        name = legible(photograph.name)
        pass_over(review, f"it is {article} reading of {name}, and counts in that row")

    loose = []
    for review in dict.fromkeys(reviews):
        if (own := review.with_name(store.photograph_name(review.name) or "?")) in inputs:
            count_in(review, own, "a")
        else:
            loose.append(review)
    photographs = [path for path in inputs if path.suffix.lower() not in GRAPH_SUFFIXES]
    first: dict[tuple, Path] = {}
    for review in sorted(loose, key=lambda path: (len(path.name), path)):
        for was in [saved.document.subject for saved in store.read_all([review])]:
            expected = [p for p in (review.parent / was.name, was.path) if p in inputs]
            renamed = () if was.path and os.path.lexists(was.path) else photographs
            near = (p for p in renamed if p.parent == review.parent and not is_reviewed(p))
            owner = next(
                (p for p in expected if was.is_graph or fingerprint(p) == was.fingerprint), None
            )
            owner = owner or next((p for p in near if fingerprint(p) == was.fingerprint), None)
            if owner and not is_reviewed(owner) and owner not in sources.readings:
                sources.readings[owner] = review
                count_in(review, owner, "the")
            elif (
                rival := owner or first.setdefault((was.fingerprint, was.path), review)
            ) != review:
                pass_over(review, f"it is a second reading of the eye in {legible(rival.name)}")
