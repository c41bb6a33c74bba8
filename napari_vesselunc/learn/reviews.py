"""Refit the costs to what people decided in their reviews."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.edits import FREE, Draft
from napari_vesselunc.graph.retina import Costs, retina_terms
from napari_vesselunc.inference.dual import decompose
from napari_vesselunc.io.costs_file import read_costs, write_costs
from napari_vesselunc.io.folders import files_in
from napari_vesselunc.io.review_file import SUFFIX, read_review_file
from napari_vesselunc.learn.max_margin import Example, fit_costs
from napari_vesselunc.review.review import status_of
from napari_vesselunc.settings import Settings

LEAST_REVIEWS, MOST_REVIEWS = 3, 120
_VISITS = 300  # of an example, in one fit: this bounds the time, however many reviews there are
_CAUTION = 6.0


@dataclass(frozen=True)
class Report:
    reviews: int
    held_out: int
    before: float  # the share of held-out decisions that the unedited reconstruction gets wrong
    after: float
    path: Path

    @property
    def accepted(self) -> bool:
        return self.after < self.before

    def __str__(self) -> str:
        verdict = (
            f"Wrote {self.path.name}."
            if self.accepted
            else "That is no better, so no model was written."
        )
        return (
            f"Learnt from {self.reviews - self.held_out} reviews. On {self.held_out} others, "
            f"the model got {self.before:.0%} of the decisions wrong before, "
            f"and {self.after:.0%} after. {verdict}"
        )


def learn_from_reviews(
    paths: list[Path],
    output: Path,
    settings: Settings,
    progress: Callable[[float], None] = lambda _: None,
) -> Report:
    if output.suffix == SUFFIX or not output.parent.is_dir() or output.is_dir():
        raise InputError(f"{output.name}: name a file such as model.json, in a folder that exists")
    examples = [example(draft) for draft in _drafts(paths)]
    if len(examples) < LEAST_REVIEWS:
        raise InputError(
            f"learning needs {LEAST_REVIEWS} reviews with decisions, and found {len(examples)}"
        )
    held_out, start = examples[::3], read_costs(settings.costs or settings.weights / "costs.json")
    training = [each for k, each in enumerate(examples) if k % 3]
    costs = fit_costs(training, start, min(_VISITS // len(training), 20), _CAUTION, progress)
    report = Report(
        len(examples), len(held_out), mistakes(held_out, start), mistakes(held_out, costs), output
    )
    if report.accepted:
        try:
            write_costs(output, costs)
        except OSError as error:
            raise InputError(f"{output.name} cannot be written: {error.strerror}") from None
    return report


def example(draft: Draft) -> Example:
    return Example(retina_terms(draft.candidates), np.where(draft.allowed(), 0.0, 1.0))


def mistakes(examples: list[Example], costs: Costs) -> float:
    broken = decided = 0
    for each in examples:
        states = decompose(each.terms.model(costs), 1e-3, 30).best.states
        broken += int(each.margins[np.arange(len(states)), states].sum())
        decided += int(each.margins.max(axis=1).sum())
    return broken / decided


def _drafts(paths: list[Path]) -> list[Draft]:
    """One for each photograph, so that none is both learnt from and held out; the latest first."""
    files = [
        file for path in paths for file in (files_in(path, (SUFFIX,)) if path.is_dir() else [path])
    ]
    drafts: dict[str, Draft] = {}
    for file in sorted(files, key=lambda file: file.exists() and -file.stat().st_mtime):
        try:
            saved = read_review_file(file)
            draft = saved.draft()
        except InputError as error:
            raise InputError(f"{file.name}: {error}") from None
        if saved.retina and status_of(saved.log) != "ungradable" and (draft.values != FREE).any():
            drafts.setdefault(saved.photograph.fingerprint or file.name, draft)
        if len(drafts) == MOST_REVIEWS:
            break
    return [drafts[key] for key in sorted(drafts)]
