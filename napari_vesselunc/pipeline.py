"""From a photograph and a bundle of weights to a review document. Only this runs the network."""

from dataclasses import replace
from functools import cache, partial
from importlib.metadata import version

from numpy.typing import NDArray

from napari_vesselunc.graph.edits import Drawn
from napari_vesselunc.imaging.given_vessels import maps_from_vessels, with_given_widths
from napari_vesselunc.imaging.network import score_maps
from napari_vesselunc.imaging.paper import paper_candidates
from napari_vesselunc.imaging.quality import require_retina
from napari_vesselunc.imaging.retina import retina_candidates
from napari_vesselunc.imaging.weights import load_classifiers
from napari_vesselunc.imaging.widths import with_widths
from napari_vesselunc.io.costs_file import starting_costs
from napari_vesselunc.io.files import folder_digest
from napari_vesselunc.io.images.photograph import read_vessel_map
from napari_vesselunc.review.document import Document, Provenance, Subject
from napari_vesselunc.review.edits.sketch import measured, with_one_width
from napari_vesselunc.settings import Settings, core_count

_MOST_THREADS = 8  # a frame is too small to share among more


class Pipeline:
    """For one photograph of (rows, columns, 3) `pixels`. The network runs once, when needed."""

    def __init__(self, pixels: NDArray, settings: Settings) -> None:
        self._pixels, self._settings = pixels, settings
        threads = min(settings.workers or core_count(), _MOST_THREADS)
        self.maps = cache(partial(score_maps, pixels, settings.weights, threads))

    def document(self, subject: Subject) -> Document:
        """Make a new review, with no edits."""
        settings, costs = self._settings, None
        if settings.model != "paper":
            costs = starting_costs(settings)
        maps = self.maps()
        if settings.vessels:
            maps = maps_from_vessels(maps, read_vessel_map(settings.vessels))
        else:
            require_retina(maps)
        find_candidates = retina_candidates if costs else paper_candidates
        candidates = find_candidates(maps, load_classifiers(settings.weights / "classifiers.npz"))
        if costs and settings.vessels:
            candidates = with_given_widths(candidates, maps)
        elif costs:
            candidates = with_widths(candidates, self._pixels, settings.weights)
        provenance = Provenance(
            version("napari-vesselunc"),
            folder_digest(settings.weights),
            settings.costs.name if settings.costs and costs else "default",
            "given" if settings.vessels else "network",
        )
        return Document.of(subject, provenance, candidates, costs)

    def with_present_widths(self, old: Document) -> Document:
        """Measure a review from before there were widths by point. Those set by hand are kept."""
        if not old.unedited.anatomy or old.unedited.anatomy.widths is not None:
            return old
        weights = self._settings.weights
        candidates = with_widths(old.unedited, self._pixels, weights)
        by_hand = {d.width for edit in old.log if edit.action == "set width" for d in edit.drawn}

        def again(drawn: Drawn) -> Drawn:
            if drawn.width in by_hand:
                return with_one_width(drawn, drawn.width)
            return drawn if drawn.is_link else measured(drawn, candidates, self._pixels, weights)

        log = tuple(replace(edit, drawn=tuple(map(again, edit.drawn))) for edit in old.log)
        new = Document.of(old.subject, old.provenance, candidates, old.costs, log)
        return replace(old, steps=new.steps, log=log)
