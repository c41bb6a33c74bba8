"""The Python API. docs/api.md describes it."""

import time
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.edits import Edit
from napari_vesselunc.graph.results import Marginals, Reconstruction
from napari_vesselunc.inference.map.ilp import Cuts
from napari_vesselunc.io.exports.results import replace_results, result_files
from napari_vesselunc.io.exports.tables import ENCODING, measurement_rows
from napari_vesselunc.io.files import write_atomically
from napari_vesselunc.io.images.photograph import Photograph
from napari_vesselunc.io.images.pixels import as_rgb
from napari_vesselunc.io.review_file import encoded
from napari_vesselunc.measure import Measurement
from napari_vesselunc.opening import open_input
from napari_vesselunc.review.measuring import measure
from napari_vesselunc.review.questions.agenda import EVERY_VESSEL, Agenda
from napari_vesselunc.review.questions.queue import MOST_SAMPLES, spread
from napari_vesselunc.review.snapshot import Snapshot
from napari_vesselunc.settings import WEIGHTS, Settings

if TYPE_CHECKING:
    import pandas


class Review:
    """A program's hold on a review: the latest snapshot, which each edit replaces."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.cuts: Cuts = {}

    @property
    def candidates(self) -> Candidates:
        return self.snapshot.candidates

    @property
    def reconstruction(self) -> Reconstruction:
        return self.snapshot.reconstruction

    @property
    def marginals(self) -> Marginals | None:
        return self.snapshot.marginals

    def apply(self, edit: Edit) -> None:
        """Record an edit from `decide`, and solve again quickly."""
        self.snapshot = self.snapshot.after(edit)

    def undo(self) -> None:
        if self.snapshot.document.can_undo:
            self.apply(Edit("undo"))

    def redo(self) -> None:
        if self.snapshot.document.can_redo:
            self.apply(Edit("redo"))


def reconstruct(
    source: str | PathLike | NDArray,
    *,
    model: str | None = None,
    sampler: str = "gibbs",
    samples: int | None = None,
    gap: float | None = None,
    seed: int = 0,
    workers: int | None = None,
    micrometres: float | None = None,
    costs: str | PathLike | None = None,
    vessels: str | PathLike | None = None,
    grader: str | None = None,
    weights: str | PathLike = WEIGHTS,
) -> Review:
    """Find the vessel trees of a photograph, and how sure they are.

    Args:
        source: The path of a photograph, a saved review or a candidate graph; or an image array of
            (rows, columns) or (rows, columns, channels).
        model: "retina", the default for a photograph, or "paper".
        sampler: "gibbs", "perturb", "exact" or "none".
        samples: How many to draw; by default, until converged.
        gap: The relative gap to prove.
        seed: Of the sampler.
        workers: Threads; by default, one for each core.
        micrometres: The size of a pixel at the retina.
        costs: A model from `vesselunc learn`.
        vessels: Another tool's vessel map.
        grader: Whose saved reading to use; by default, the final one.
        weights: A folder of trained weights.
    """
    costs, vessels = (Path(path) if path else None for path in (costs, vessels))
    settings = Settings(
        model,
        sampler,
        samples,
        gap,
        seed,
        workers,
        micrometres,
        costs,
        vessels,
        grader,
        Path(weights),
    )
    image = Photograph(as_rgb(source)) if isinstance(source, np.ndarray) else Path(source)
    return settle(Review(open_input(image, settings).snapshot))


def settle(review: Review) -> Review:
    """Prove the reconstruction and sample the marginals, as is needed again after edits."""
    start, before = time.perf_counter(), review.snapshot
    proven, middle = before.with_solution(before.proof(review.cuts)), time.perf_counter()
    sampled = proven.sampled()
    seconds = {
        "map": before.seconds["map"] + middle - start,
        "sampling": time.perf_counter() - middle,
    }
    review.snapshot = replace(sampled, seconds={**before.seconds, **seconds})
    return review


def measurements(review: Review) -> list[Measurement]:
    """Measure the trees, with intervals if the review has been sampled since its last edit."""
    return measure(review.snapshot)


def questions(review: Review, goal: str = EVERY_VESSEL) -> Agenda:
    """Rank what to ask a person. Each question has `answers`, each with an `edit` to apply.

    Args:
        review: If it has no samples since its last edit, a few hundred are drawn.
        goal: "calibres", "main trees" or "every vessel".
    """
    snapshot, marginals = review.snapshot, review.marginals
    if not marginals or not len(marginals.samples):
        few = replace(snapshot, settings=replace(snapshot.settings, samples=MOST_SAMPLES))
        *_, marginals = few.sample("gibbs")
    return Agenda(snapshot, marginals.samples[spread(len(marginals.samples), MOST_SAMPLES)], goal)


def table(source: Review | str | PathLike) -> pandas.DataFrame:
    """Give a review's measurements, or a table that a run wrote, as a pandas DataFrame.

    Args:
        source: A review; a cohort's output folder; or the path of any of our CSV files.
    """
    import pandas  # slow, and seldom needed

    if isinstance(source, Review):
        frame = pandas.DataFrame(measurement_rows(measurements(source)))
        return frame.astype(dict.fromkeys(["value", "low", "high"], float))
    path = Path(source, "cohort.csv") if Path(source).is_dir() else Path(source)
    # A folder named 007, or a note that says NA, stays text.
    text = dict.fromkeys(["input", "folder", "grader", "note"], str)
    return pandas.read_csv(path, encoding=ENCODING, dtype=text, keep_default_na=False, na_values="")


def write_results(review: Review, folder: str | PathLike) -> list[Measurement]:
    """Write every result file into `folder`, replacing earlier ones. Returns the measurements."""
    files, measured = result_files(review.snapshot)
    replace_results(Path(folder), files)
    return measured


def save_review(review: Review, path: str | PathLike) -> None:
    """Write the review, with its log, to one file."""
    write_atomically({Path(path): encoded(review.snapshot.document)})
