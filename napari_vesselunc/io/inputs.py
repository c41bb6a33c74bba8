"""Turn any input into a review: a photograph, an array, a saved review or a candidate graph."""

import hashlib
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from numpy.typing import NDArray

from napari_vesselunc.errors import InputError
from napari_vesselunc.imaging.boosted import load_classifiers
from napari_vesselunc.imaging.field import standard_frame
from napari_vesselunc.imaging.given_vessels import maps_from_vessels
from napari_vesselunc.imaging.network import score_maps
from napari_vesselunc.imaging.paper import paper_candidates
from napari_vesselunc.imaging.quality import require_retina
from napari_vesselunc.imaging.retina import retina_candidates
from napari_vesselunc.io import review_file
from napari_vesselunc.io.autosave import Autosave, find_review, fingerprint
from napari_vesselunc.io.costs_file import read_costs
from napari_vesselunc.io.node_link import from_node_link
from napari_vesselunc.io.photograph import Photograph, as_rgb, read_photograph, read_vessel_map
from napari_vesselunc.io.records import read_json
from napari_vesselunc.io.sample import SAMPLE
from napari_vesselunc.review.review import Origin, Review
from napari_vesselunc.settings import Settings

GRAPH_SUFFIXES = (".json", review_file.SUFFIX)


def open_input(source: Path | NDArray, settings: Settings, name: str = "image") -> Review:
    """A photograph that has a saved review opens as that review. Nothing is written."""
    if not isinstance(source, Path):
        return _from_photograph(Photograph(as_rgb(source)), name, None, settings)
    if source.suffix.lower() not in GRAPH_SUFFIXES:
        return _from_photograph(read_photograph(source), source.name, source.absolute(), settings)
    data = read_json(source)
    if source.suffix.lower() == ".json" and not (isinstance(data, dict) and "format" in data):
        if settings.model == "retina":
            raise InputError("a candidate graph takes the paper's model, not the retina model")
        candidates, fixed = from_node_link(data)
        digest = hashlib.sha256(source.read_bytes()).hexdigest()[:32]
        origin = Origin(source.name, source.absolute(), digest)
        if saved := find_review(origin)[0]:
            return saved.review(settings)
        return Review(candidates, None, origin, settings, fixed)
    review = review_file.as_review_file(data).review(settings)
    _find_photograph(review, source)
    return review


def open_for_editing(path: Path, settings: Settings, opened: Review | None = None) -> Review:
    """Like `open_input`, unless that is done, with every change saved from now on."""
    try:
        review = opened or open_input(path, settings)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    Autosave(review, path if review.origin.name != path.name else None)
    return review


def _from_photograph(
    photograph: Photograph, name: str, path: Path | None, settings: Settings
) -> Review:
    pixels = photograph.pixels
    origin = Origin(name, path, fingerprint(pixels), photograph.micrometres, photograph.eye)
    saved, notice = find_review(origin)
    if saved and settings.model not in (None, "retina" if saved.retina else "paper"):
        saved, notice = None, "Its saved review is of the other model, and was not used."
    if saved:
        if settings.vessels or settings.costs:
            notice = "Its saved review was used, with the vessels and costs that it was made with."
        review = saved.review(settings)
        review.origin = replace(origin, micrometres=review.origin.micrometres or origin.micrometres)
    else:
        review = fresh_review(pixels, origin, settings)
    review.pixels, review.notice = pixels, notice
    return review


def fresh_review(pixels: NDArray, origin: Origin, settings: Settings) -> Review:
    start = time.perf_counter()
    maps = score_maps(standard_frame(pixels), settings.weights / "network.onnx")
    if settings.vessels:
        maps = maps_from_vessels(maps, read_vessel_map(settings.vessels))
    else:
        require_retina(maps)
    classifiers = load_classifiers(settings.weights / "classifiers.npz")
    if settings.model == "paper":
        candidates, costs = paper_candidates(maps, classifiers), None
    else:
        candidates = retina_candidates(maps, classifiers)
        costs = read_costs(settings.costs or settings.weights / "costs.json")
    seconds = time.perf_counter() - start
    review = Review(candidates, costs, origin, settings)
    review.pixels, review.maps, review.seconds["candidates"] = pixels, maps, seconds
    return review


def _find_photograph(review: Review, saved_at: Path) -> None:
    origin = review.origin
    if origin.is_graph:
        return
    review.notice = f"The photograph {origin.name} was not found; put it beside the review."
    for path in (saved_at.parent / Path(origin.name).name, origin.path or SAMPLE):
        with suppress(InputError):
            pixels = read_photograph(path).pixels
            if fingerprint(pixels) == origin.fingerprint:
                review.pixels, review.notice = pixels, ""
                review.origin = replace(origin, path=path.absolute() if origin.path else None)
                return
            if path != SAMPLE:
                review.notice = f"The photograph {origin.name} has changed since this review."
