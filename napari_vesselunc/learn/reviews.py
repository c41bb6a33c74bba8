"""Refit the costs to what people decided in their reviews."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.edits import FREE, Draft
from napari_vesselunc.graph.retina import Costs
from napari_vesselunc.inference.dual import decompose
from napari_vesselunc.io.costs_file import read_costs, write_costs
from napari_vesselunc.io.folders import files_in
from napari_vesselunc.io.review_file import SUFFIX, read_review_file
from napari_vesselunc.learn.max_margin import Example, fit_costs
from napari_vesselunc.review.review import status_of
from napari_vesselunc.settings import Settings

LEAST_REVIEWS, MOST_REVIEWS = 3, 120
_FOLDS = 3
_VISITS = 240  # of an example, in one fit: this bounds the time, however many reviews there are


@dataclass(frozen=True)
class Report:
    reviews: int
    before: float  # the share of the decisions that the unedited reconstruction gets wrong
    after: float  # the same, for each review with costs that were fitted without it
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
            f"Learnt from {self.reviews} reviews. On those held out in turn, the model got "
            f"{self.before:.0%} of the decisions wrong before, and {self.after:.0%} after. "
            f"{verdict}"
        )


def learn_from_reviews(
    paths: list[Path],
    output: Path,
    settings: Settings,
    progress: Callable[[float], None] = lambda _: None,
) -> Report:
    if output.suffix == SUFFIX or not output.parent.is_dir() or output.is_dir():
        raise InputError(f"{output.name}: name a file such as model.json, in a folder that exists")
    examples = [Example.of(draft.candidates, draft.allowed()) for draft in _drafts(paths)]
    if len(examples) < LEAST_REVIEWS:
        raise InputError(
            f"learning needs {LEAST_REVIEWS} reviews with decisions, and found {len(examples)}"
        )
    start = read_costs(settings.costs or settings.weights / "costs.json")

    def fitted(chosen: list[Example], stage: int) -> Costs:
        epochs = min(_VISITS // len(chosen), 20)
        return fit_costs(chosen, start, epochs, lambda s: progress((stage + s) / (_FOLDS + 1)))

    after = 0.0
    for fold in range(_FOLDS):
        others = [each for k, each in enumerate(examples) if k % _FOLDS != fold]
        after += _mistakes(examples[fold::_FOLDS], fitted(others, fold))
    most = sum(each.margins.max(axis=1).sum() for each in examples)
    report = Report(len(examples), _mistakes(examples, start) / most, after / most, output)
    if not report.accepted:
        progress(1)
    else:
        try:
            write_costs(output, fitted(examples, _FOLDS))
        except OSError as error:
            raise InputError(f"{output.name} cannot be written: {error.strerror}") from None
    return report


def _mistakes(examples: list[Example], costs: Costs) -> float:
    """Each broken decision counts by its margin."""
    total = 0.0
    for each in examples:
        states = decompose(each.terms.model(costs), 1e-3, 30).best.states
        total += each.margins[np.arange(len(states)), states].sum()
    return total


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
