"""One image under review: its candidates, its edit log, and what follows from them."""

import getpass
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.edits import Draft, Edit
from napari_vesselunc.graph.model import MAX_DEGREE, Model, States, paper_model
from napari_vesselunc.graph.results import Marginals, Reconstruction
from napari_vesselunc.graph.retina import Costs, retina_terms
from napari_vesselunc.imaging.field import standard_frame
from napari_vesselunc.imaging.network import Maps, score_maps
from napari_vesselunc.inference.dual import Decomposition, decompose, never
from napari_vesselunc.inference.exact import exact_marginals
from napari_vesselunc.inference.forest import energy
from napari_vesselunc.inference.gibbs import gibbs_marginals
from napari_vesselunc.inference.ilp import Cuts
from napari_vesselunc.inference.perturb import perturbation_marginals
from napari_vesselunc.inference.solve import has_solution, solve
from napari_vesselunc.review.conflicts import ConflictError, culprits
from napari_vesselunc.review.history import History, Step
from napari_vesselunc.settings import MAP_GAP, SAMPLE_GAP, Settings, core_count

STATUSES = ("open", "done", "ungradable", "second opinion")
_QUICK_STEPS = 8


@dataclass(frozen=True)
class Origin:
    """The photograph, or the candidate graph, that a review is about."""

    name: str
    path: Path | None = None
    fingerprint: str | None = None  # of its pixels
    micrometres: float | None = None
    eye: str | None = None

    @property
    def is_graph(self) -> bool:
        """A candidate graph has no photograph."""
        return self.name.lower().endswith(".json")


class Review:
    """Not thread-safe: one thread edits, and others only read a `Step` and a `Model`."""

    def __init__(
        self,
        candidates: Candidates,
        costs: Costs | None,
        origin: Origin,
        settings: Settings,
        log: tuple[Edit, ...] = (),
        states: States | None = None,
    ) -> None:
        self.base, self.costs, self.origin, self.settings = candidates, costs, origin, settings
        self.pixels: NDArray | None = None
        self.marginals: Marginals | None = None
        self.seconds = {"candidates": 0.0, "map": 0.0, "sampling": 0.0}
        self.notice = ""  # for the person who opens it
        self.reviewer = ""
        # Called with each change before it takes effect, which an exception prevents.
        self.persist: Callable[[tuple[Edit, ...], States], None] | None = None
        self._cuts: Cuts = {}
        self._unedited: tuple[Candidates, Model] | None = None
        self.history = History.of(candidates, log)
        self.model = self._model(self.draft)
        if not has_solution(self.model):
            places = culprits(self._free_model(self.candidates), self.draft, [])
            names = ", ".join(map(self.candidates.edge_name, self._edges_of(places)))
            raise InputError(f"the fixed values of these edges cannot all hold: {names}")
        if states is not None and len(states) != len(self.candidates):
            raise ValueError("there must be one state for each candidate")
        start = None if states is None else _unproven(states)
        found = decompose(self.model, MAP_GAP, _QUICK_STEPS, start)
        if states is not None and self.status == "done":  # frozen, even if a better one turns up
            frozen = replace(found.best, states=states, energy=energy(self.model, states))
            found = found._replace(best=frozen) if np.isfinite(frozen.energy) else found
        self.step.solution = found

    @property
    def step(self) -> Step:
        return self.history.step

    @property
    def log(self) -> tuple[Edit, ...]:
        return self.history.log

    @property
    def draft(self) -> Draft:
        return self.step.draft

    @property
    def candidates(self) -> Candidates:
        return self.draft.candidates

    @property
    def reconstruction(self) -> Reconstruction:
        assert self.step.solution
        return self.step.solution.best

    @property
    def edit_count(self) -> int:
        """Of edits in force."""
        return self.history.cursor

    @property
    def can_redo(self) -> bool:
        return self.history.cursor + 1 < len(self.history.steps)

    @property
    def status(self) -> str:
        return status_of(self.log)

    @property
    def note(self) -> str:
        return note_of(self.log)

    @property
    def micrometres(self) -> float | None:
        typed = next((edit.micrometres for edit in self.log[::-1] if edit.micrometres), None)
        return typed or self.settings.micrometres or self.origin.micrometres

    @cached_property
    def maps(self) -> Maps:
        if self.pixels is None:
            raise InputError("this needs the photograph, which was not found")
        return score_maps(standard_frame(self.pixels), self.settings.weights / "network.onnx")

    def apply(self, edit: Edit) -> None:
        """Record an edit and solve again, quickly. A `ConflictError` says how to force it."""
        if self.status == "done" and edit.action != "status":
            raise InputError("this review is marked done; set it to open to change it")
        now = datetime.now(UTC).isoformat(timespec="seconds")
        edit = replace(edit, who=self.reviewer or getpass.getuser(), when=now)
        history = self.history.after(edit)
        step = history.step
        same = step.draft.decides_as(self.draft)
        model = self.model if same else self._model(step.draft)
        if same:
            step.solution = self.step.solution
        if step.solution is None:
            if not has_solution(model):
                raise self._conflict(edit, step.draft)
            step.solution = decompose(
                model, MAP_GAP, _QUICK_STEPS, self.step.solution, polish=False
            )
        if self.persist:
            self.persist(history.log, step.solution.best.states)
        if not same:
            self.marginals = None
        self.history, self.model = history, model
        for old in history.steps[max(history.cursor - 4, 0) : max(history.cursor - 3, 0)]:
            if old.solution:  # the multipliers are large, and easy to find again
                old.solution = old.solution._replace(shares=np.zeros((2, 1)))

    def undo(self) -> None:
        if self.edit_count:
            self.apply(Edit("undo"))

    def redo(self) -> None:
        if self.can_redo:
            self.apply(Edit("redo"))

    def mark(self, status: str | None = None, note: str | None = None) -> None:
        if status not in (None, *STATUSES):
            raise InputError(f"the status must be one of: {', '.join(STATUSES)}")
        self.apply(Edit("status", status=status, note=note))

    def prover(self, stop: Callable[[], bool] = never) -> Callable[[], Decomposition]:
        """Work, safe on another thread, that closes the gap of the present reconstruction."""
        model, start = self.model, self.step.solution
        gap = MAP_GAP if self.settings.gap is None else self.settings.gap
        assert start
        if start.best.gap <= gap or self.status == "done":
            return lambda: start
        return lambda: solve(model, gap, start, self._cuts, stop)

    def sampler(
        self,
        name: str | None = None,
        checkpoint: Callable[[], None] = lambda: None,
        spare_cores: int = 0,
    ) -> Iterator[Marginals]:
        """Ever better marginals, given the present edits. Safe to consume on another thread."""
        model, best, settings = self.model, self.reconstruction.states, self.settings
        name, workers = (
            name or settings.sampler,
            settings.workers or max(core_count() - spare_cores, 1),
        )
        gap = SAMPLE_GAP if settings.gap is None else settings.gap

        def stream() -> Iterator[Marginals]:
            with ThreadPoolExecutor(workers, "vesselunc-sampler") as pool:
                if name == "gibbs":
                    yield from gibbs_marginals(
                        model, settings.samples, settings.seed, pool, checkpoint
                    )
                elif name == "perturb":
                    yield from perturbation_marginals(
                        model, settings.samples, gap, settings.seed, pool, checkpoint
                    )
                elif name == "exact":
                    yield exact_marginals(model, best)

        return stream()

    def _free_model(self, candidates: Candidates) -> Model:
        if self._unedited is None or self._unedited[0] is not candidates:
            if np.bincount(candidates.ends.ravel(), minlength=1).max() > MAX_DEGREE:
                raise InputError(f"more than {MAX_DEGREE} candidates meet at one node")
            if self.costs is None:
                model = paper_model(
                    candidates.ends, len(candidates.positions), candidates.probability
                )
            else:
                model = retina_terms(candidates).model(self.costs)
            self._unedited = candidates, model
        return self._unedited[1]

    def _model(self, draft: Draft) -> Model:
        return self._free_model(draft.candidates).restricted(draft.allowed())

    def _edges_of(self, places: list[int]) -> list[int]:
        return sorted({decision.edge for place in places for decision in self.log[place].decisions})

    def _conflict(self, edit: Edit, draft: Draft) -> ConflictError:
        places = culprits(self._free_model(draft.candidates), draft, [len(self.log)])
        names = [f"no. {place + 1} ({self.log[place].action})" for place in places]
        return ConflictError(
            f"this contradicts your earlier edit{'s' * (len(places) > 1)} {', '.join(names)}",
            replace(edit, replaces=tuple(places)),
            self._edges_of(places),
        )


def status_of(log: tuple[Edit, ...]) -> str:
    return next((edit.status for edit in log[::-1] if edit.status in STATUSES), STATUSES[0])


def note_of(log: tuple[Edit, ...]) -> str:
    return next((edit.note for edit in log[::-1] if edit.note is not None), "")


def _unproven(states: States) -> Decomposition:
    return Decomposition(Reconstruction(states, np.inf, -np.inf), np.zeros((2, 1)))
