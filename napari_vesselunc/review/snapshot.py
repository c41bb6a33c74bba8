"""A document with all that follows from it at one moment. Immutable, so any thread may read it."""

import getpass
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.edits import FREE, STATUSES, Draft, Edit
from napari_vesselunc.graph.model import MAX_DEGREE, Model, paper_model
from napari_vesselunc.graph.results import Marginals, Reconstruction
from napari_vesselunc.graph.retina import Costs, retina_terms
from napari_vesselunc.graph.states import undirected
from napari_vesselunc.imaging.network import Maps
from napari_vesselunc.inference.forest import energy
from napari_vesselunc.inference.map.dual import Decomposition, decompose, never
from napari_vesselunc.inference.map.ilp import Cuts
from napari_vesselunc.inference.map.solve import has_solution, solve
from napari_vesselunc.inference.sampling.exact import exact_marginals
from napari_vesselunc.inference.sampling.gibbs import gibbs_marginals
from napari_vesselunc.inference.sampling.perturb import perturbation_marginals
from napari_vesselunc.review.conflicts import conflict, contradicting_edges
from napari_vesselunc.review.document import Document
from napari_vesselunc.review.holding import holding, holds_after
from napari_vesselunc.review.trees import Trees, trees_of
from napari_vesselunc.settings import MAP_GAP, SAMPLE_GAP, Settings, core_count

_QUICK_STEPS = 8


def no_maps() -> Maps:
    raise InputError("this needs the photograph, which was not found")


@dataclass(frozen=True, kw_only=True)
class Deferred(Edit):
    """An edit that draws, and so is worked out anew for the review that it is applied to."""

    make: Callable[[Snapshot], Edit]


@dataclass(frozen=True, eq=False)
class Snapshot:
    document: Document
    settings: Settings
    free_model: Model  # of the edited candidates, without the decisions
    model: Model
    solution: Decomposition
    shown: Mapping[int, Reconstruction]  # by step of the undo history, which restores them
    pixels: NDArray | None = None  # (rows, columns, 3)
    maps: Callable[[], Maps] = no_maps  # slow the first time
    notice: str = ""  # for the person who opens it
    by_sampler: Mapping[str, Marginals] = field(default_factory=dict)
    seconds: Mapping[str, float] = field(default_factory=dict)  # by stage

    @classmethod
    def of(cls, document: Document, settings: Settings) -> Snapshot:
        """Solve a document quickly, starting from the reconstruction that it holds."""
        draft, states = document.draft, document.states
        free = draft.carried.added_to(_free_model(draft.candidates, document.costs))
        model = free.restricted(draft.allowed())
        if not has_solution(model):
            names = ", ".join(map(draft.candidates.edge_name, contradicting_edges(free, draft)))
            raise InputError(f"the fixed values of these edges cannot all hold: {names}")
        start, steady = None, holding(model, draft.held)
        if not has_solution(steady):
            raise InputError("the review is damaged: its parts do not fit together")
        if states is not None:
            saved = Reconstruction(states, model.kinds, energy(steady, states), -np.inf)
            start = Decomposition(saved, np.zeros((2, 1)))
        found = decompose(steady, MAP_GAP, _QUICK_STEPS, start, polish=False)
        if start and draft.status == "done" and np.isfinite(start.best.energy):
            # Frozen, even if a better one turns up.
            found = found._replace(best=replace(start.best, lower_bound=found.best.lower_bound))
        return cls(document, settings, free, model, found, {}).with_solution(found)

    @property
    def draft(self) -> Draft:
        return self.document.draft

    @property
    def candidates(self) -> Candidates:
        return self.draft.candidates

    @property
    def reconstruction(self) -> Reconstruction:
        return self.solution.best

    @property
    def trees(self) -> Trees:
        return trees_of(self.candidates, self.reconstruction)

    @property
    def marginals(self) -> Marginals | None:
        """From the sampler that the settings name."""
        return self.by_sampler.get(self.settings.sampler)

    def with_solution(self, solution: Decomposition) -> Snapshot:
        return replace(
            self,
            document=replace(self.document, states=solution.best.states),
            solution=solution,
            shown={**self.shown, self.document.cursor: solution.best},
        )

    def after(self, edit: Edit) -> Snapshot:
        """Sign an edit and solve again, quickly. A `ConflictError` says how to force it."""
        if isinstance(edit, Deferred):
            edit = replace(edit.make(self), action=edit.action, settles=edit.settles)
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        edit = replace(edit, who=self.settings.grader or getpass.getuser(), when=now)
        if edit.status not in (None, *STATUSES):
            raise InputError(f"the status must be one of: {', '.join(STATUSES)}")
        if edit.micrometres:
            self.document.require_possible_size(edit.micrometres)
        document = self.document.after(edit)
        draft, changed = document.draft, replace(self, document=document)
        is_same = draft.decides_as(self.draft)
        is_frozen = self.draft.status == draft.status == "done"
        if is_frozen and not (is_same and draft.edit_count == self.draft.edit_count):
            raise InputError("this review is marked done; set it to open to change it")
        if is_same:
            return changed.with_solution(self.solution)

        free = self.free_model
        if draft.candidates is not self.candidates or draft.carried is not self.draft.carried:
            free = draft.carried.added_to(_free_model(draft.candidates, document.costs))
        model, is_step = free.restricted(draft.allowed()), edit.action in ("undo", "redo")
        changed = replace(changed, free_model=free, model=model, by_sampler={})
        if is_step and (earlier := self.shown.get(document.cursor)):
            return changed.with_solution(self.solution._replace(best=earlier))
        if not has_solution(model):
            raise conflict(free, draft, document.log)
        held, states = draft.held, self.reconstruction.states
        if edit.reach is None or not self.candidates.anatomy:
            steady = holding(model, held)
        else:
            held, steady = holds_after(edit, draft, model, self.trees, states)
        solution = decompose(steady, MAP_GAP, _QUICK_STEPS, self.solution, polish=False)
        if not is_step:
            is_kept = draft.candidates is self.candidates and not edit.sites
            edit = replace(edit, confirms=is_kept and np.array_equal(solution.best.states, states))
            changed = replace(changed, document=self._recording(edit, document, held))
        return changed.with_solution(solution)

    def _recording(self, edit: Edit, document: Document, held: NDArray) -> Document:
        """Complete the log's last edit with what came of it, so that the log alone restores it."""
        if edit.reach is not None:
            before = np.pad(self.draft.held, (0, len(held)), constant_values=FREE)[: len(held)]
            edges = np.flatnonzero(held != before)
            holds = tuple(zip(edges.tolist(), held[edges].tolist(), strict=True))
            edit = replace(edit, reach=(), holds=holds)
        corrections = self.draft.corrections + edit.is_correction
        draft = replace(document.draft, held=held, corrections=corrections)
        return replace(
            document, steps=(*document.steps[:-1], draft), log=(*document.log[:-1], edit)
        )

    def proof(self, cuts: Cuts, stop: Callable[[], bool] = never) -> Decomposition:
        """Close the reconstruction's gap. `cuts` carries cycle constraints between calls."""
        gap = MAP_GAP if self.settings.gap is None else self.settings.gap
        if self.reconstruction.gap <= gap or self.draft.status == "done":
            return self.solution
        return solve(holding(self.model, self.draft.held), gap, self.solution, cuts, stop)

    def sample(
        self, sampler: str, checkpoint: Callable[[], object] = never, spare_cores: int = 0
    ) -> Iterator[Marginals]:
        """Yield ever better marginals. `checkpoint` is called often, and may wait or raise."""
        model, samples, seed = self.model, self.settings.samples, self.settings.seed
        gap = SAMPLE_GAP if self.settings.gap is None else self.settings.gap
        workers = self.settings.workers or max(core_count() - spare_cores, 1)
        with ThreadPoolExecutor(workers, "vesselunc-sampler") as pool:
            if sampler == "gibbs":
                yield from gibbs_marginals(model, samples, seed, pool, checkpoint)
            elif sampler == "perturb":
                yield from perturbation_marginals(model, samples, gap, seed, pool, checkpoint)
            elif sampler == "exact":
                yield exact_marginals(model, self.reconstruction.states)

    def sampled(self) -> Snapshot:
        """Give the same reconstruction with finished marginals."""
        if self.marginals and self.marginals.progress == 1:
            return self
        name = self.settings.sampler
        last = deque(self.sample(name), maxlen=1)
        return replace(self, by_sampler={name: last[0]}) if last else self

    def changes_since(self, before: Snapshot) -> NDArray[np.int64]:
        """List the edges that look different. There may have been more or fewer candidates."""
        new, kinds = self.reconstruction.states, self.model.kinds
        old = np.append(before.reconstruction.states, np.zeros_like(new))[: len(new)]
        return np.flatnonzero(undirected(old, kinds) != undirected(new, kinds))


def _free_model(candidates: Candidates, costs: Costs | None) -> Model:
    if np.bincount(candidates.ends.ravel(), minlength=1).max() > MAX_DEGREE:
        raise InputError(f"more than {MAX_DEGREE} candidates meet at one node")
    if costs is None:
        return paper_model(candidates.ends, len(candidates.positions), candidates.probability)
    return retina_terms(candidates).model(costs)
