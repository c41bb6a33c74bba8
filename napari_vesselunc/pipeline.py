"""From a photograph and a bundle of weights to a review document. Only this runs the network."""

from functools import cache, partial
from importlib.metadata import version

from numpy.typing import NDArray

from napari_vesselunc.imaging.boosted import load_classifiers
from napari_vesselunc.imaging.field import standard_frame
from napari_vesselunc.imaging.given_vessels import maps_from_vessels
from napari_vesselunc.imaging.network import Maps, score_maps
from napari_vesselunc.imaging.paper import paper_candidates
from napari_vesselunc.imaging.quality import require_retina
from napari_vesselunc.imaging.retina import retina_candidates
from napari_vesselunc.io.costs_file import read_costs
from napari_vesselunc.io.files import folder_digest
from napari_vesselunc.io.images.photograph import read_vessel_map
from napari_vesselunc.review.document import Document, Provenance, Subject
from napari_vesselunc.settings import Settings


class Pipeline:
    """For one photograph of (rows, columns, 3) `pixels`. The network runs once, when needed."""

    def __init__(self, pixels: NDArray, settings: Settings) -> None:
        self._settings = settings
        self.maps = cache(partial(_maps, pixels, settings))

    def document(self, subject: Subject) -> Document:
        """Make a new review, with no edits."""
        settings, costs = self._settings, None
        if settings.model != "paper":
            costs = read_costs(settings.costs or settings.weights / "costs.json")
        maps = self.maps()
        if settings.vessels:
            maps = maps_from_vessels(maps, read_vessel_map(settings.vessels))
        else:
            require_retina(maps)
        find_candidates = retina_candidates if costs else paper_candidates
        candidates = find_candidates(maps, load_classifiers(settings.weights / "classifiers.npz"))
        provenance = Provenance(
            version("napari-vesselunc"),
            folder_digest(settings.weights),
            settings.costs.name if settings.costs and costs else "default",
            "given" if settings.vessels else "network",
        )
        return Document.of(subject, provenance, candidates, costs)


def _maps(pixels: NDArray, settings: Settings) -> Maps:
    return score_maps(standard_frame(pixels), settings.weights / "network.onnx")
