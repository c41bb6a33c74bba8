"""How the review is being looked at: what the parts of a window share, and never save."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.measure import Key
from napari_vesselunc.measure.worksheet import Vessel
from napari_vesselunc.review.questions.agenda import MAIN_TREES
from napari_vesselunc.review.questions.question import Question
from napari_vesselunc.review.snapshot import Snapshot

SELECT = "Select"
Offer = tuple[str, Callable[[], Any]]
"""The text of a button, and what it does."""

SAMPLERS_SHOWN = {"gibbs": ("gibbs",), "perturb": ("perturb",), "difference": ("gibbs", "perturb")}
"""The displays that are heat maps, and the samplers that each needs."""


@dataclass(frozen=True, eq=False)
class View:
    title: str = "No photograph"
    opening: int = 0  # new each time that a review is opened or closed
    message: str = ""
    offer: Offer | None = None
    pointer: str = ""  # what is under it
    tool: str = SELECT
    tab: str = "Review"
    display: str = "trees"  # or candidates, map, samples, a heat map, first or second
    sample: int = 0  # the one that is displayed
    red_free: bool = False
    hidden: bool = False  # the overlays
    paused: bool = False  # the sampling
    goal: str = MAIN_TREES
    asking: bool = False  # somebody waits for the next question
    question: Question | None = None
    choice: int | None = None  # its answer under the pointer
    rank_by: Key | None = None  # a measurement that the questions serve
    placement: Any = None  # where the window puts it, if it came from a layer
    look_at: NDArray | None = None  # a box of two corners; the camera follows each new one
    changed: NDArray | None = None  # edges that the last edit changed, while they flash
    contradicted: NDArray | None = None  # edges whose decisions stand against an edit
    region: NDArray | None = None  # the sweep's box
    alternatives_in: NDArray | None = None  # a box
    readings: tuple[Snapshot, ...] = ()  # the two that are adjudicated
    compared: Snapshot | None = None  # a reading whose disagreements are the questions
    vessel: Vessel | None = None  # the worksheet's chosen one
    expert: NDArray | None = None  # a tracing, as (links, 2 ends, 2)

    def for_another_photograph(self, title: str, opening: int, placement: Any) -> View:
        kept = {name: getattr(self, name) for name in ("tab", "red_free", "paused", "goal")}
        display = View.display if self.display in ("first", "second") else self.display
        return View(
            title, opening, placement=placement, display=display, rank_by=self.rank_by, **kept
        )


def whole_image(snapshot: Snapshot) -> NDArray:
    """Give a box, as two corners, that shows all of the photograph."""
    return np.outer([-0.01, 1.01], snapshot.candidates.shape)


def box_around(
    snapshot: Snapshot, edges: NDArray, least: float = 110, margin: float = 1.5
) -> NDArray:
    """Give a box around (n,) `edges`, as two corners, at least `least` frame pixels each way."""
    points = snapshot.candidates.paths.boxes[edges].reshape(-1, 2)
    sides = np.maximum(margin * np.ptp(points, axis=0), least * snapshot.candidates.scale)
    return (points.min(axis=0) + points.max(axis=0)) / 2 + np.outer([-0.5, 0.5], sides)
