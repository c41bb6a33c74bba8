"""Refit the costs to what people decided in their reviews."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.edits import FREE
from napari_vesselunc.graph.retina import Costs
from napari_vesselunc.io.costs_file import starting_costs, write_costs
from napari_vesselunc.io.folders import files_in
from napari_vesselunc.io.review_file import SUFFIX, read_review
from napari_vesselunc.learn.checks import Check, recalibrated
from napari_vesselunc.learn.max_margin import fit_costs
from napari_vesselunc.opening import check_options
from napari_vesselunc.review.document import Document
from napari_vesselunc.settings import Settings

LEAST_REVIEWS, MOST_REVIEWS = 3, 120
_FOLDS = 3
_VISITS = 240  # of an example, in one fit: this bounds the time, however many reviews there are
_STRIDES = (1.0, 0.5, 0.25, 0.12, 0.06)  # shares of the way from the old costs to the fitted ones
# What overturning the undecided counts against mending a decision, and its limit as a share.
_STANDING_WEIGHT, _MOST_OVERTURNED = 0.25, 0.04


@dataclass(frozen=True)
class Report:
    reviews: int
    before: float  # the share of the decisions that the unedited reconstruction gets wrong
    after: float  # the same, for each review with costs that were fitted without it
    overturned: float  # how much more of the undecided trees those costs change, as a share
    path: Path

    @property
    def accepted(self) -> bool:
        return self.after < self.before

    def __str__(self) -> str:
        start = f"Learnt from {self.reviews} reviews. On those held out in turn, the model got "
        if not self.accepted:
            return (
                f"{start}{self.before:.0%} of the decisions wrong before. No change mends more of "
                "them than it harms what was left standing, so no model was written."
            )
        return (
            f"{start}{self.before:.0%} of the decisions wrong before, and {self.after:.0%} after. "
            f"It changes {max(self.overturned, 0):.1%} of what was left standing. "
            f"Wrote {self.path.name}."
        )


def learn_from_reviews(
    paths: list[Path],
    output: Path,
    settings: Settings,
    progress: Callable[[float], None] = lambda _: None,
) -> Report:
    """Refit the costs to the reviews in `paths`, and write them to `output` if they are better."""
    if output.suffix == SUFFIX or not output.parent.is_dir() or output.is_dir():
        raise InputError(f"{output.name}: name a file such as model.json, in a folder that exists")
    check_options(settings)
    checks = [Check(document) for document in _documents(paths)]
    if len(checks) < LEAST_REVIEWS:
        raise InputError(
            f"learning needs {LEAST_REVIEWS} reviews with decisions, and found {len(checks)}"
        )
    start = starting_costs(settings)

    def fitted(chosen: list[Check], stage: int) -> Costs:
        examples, epochs = [check.example for check in chosen], min(_VISITS // len(chosen), 20)
        return fit_costs(examples, start, epochs, lambda s: progress((stage + s) / (_FOLDS + 1)))

    def towards(costs: Costs, stride: float) -> Costs:
        return {name: (1 - stride) * start.get(name, 0) + stride * costs[name] for name in costs}

    def totals(some: list[Check], costs: Costs) -> np.ndarray:
        return np.sum([check.mistakes(costs) for check in some], axis=0)

    before, after = totals(checks, start), np.zeros((len(_STRIDES), 2))
    for fold in range(_FOLDS):
        costs = fitted([each for k, each in enumerate(checks) if k % _FOLDS != fold], fold)
        after += [totals(checks[fold::_FOLDS], towards(costs, stride)) for stride in _STRIDES]
    decided, standing = np.sum([check.sizes for check in checks], axis=0)
    most = before[1] + _MOST_OVERTURNED * standing
    gains = np.where(after[:, 1] <= most, (before - after) @ [1, _STANDING_WEIGHT], 0)
    best = int(gains.argmax())
    wrong, overturned = after[best] if gains[best] > 0 else before
    shares = before[0] / decided, wrong / decided, (overturned - before[1]) / max(standing, 1)
    report = Report(len(checks), *shares, output)
    if not report.accepted:
        progress(1)
        return report
    costs = fitted(checks, _FOLDS)
    # The fit to all reviews may go further than those that were checked.
    steps = (towards(costs, _STRIDES[best] / 2**halvings) for halvings in range(8))
    costs = next((step for step in steps if totals(checks, step)[1] <= most), start)
    try:
        write_costs(output, recalibrated(costs, start, checks))
    except OSError as error:
        raise InputError(f"{output.name} cannot be written: {error.strerror}") from None
    return report


def _documents(paths: list[Path]) -> list[Document]:
    """One for each photograph, so that none is both learnt from and held out; the latest first."""
    files = [
        file
        for path in paths
        for file in (
            files_in(path, lambda file: "other" * (file.suffix != SUFFIX))[0]
            if path.is_dir()
            else [path]
        )
    ]
    documents: dict[str, Document] = {}
    for file in sorted(files, key=lambda file: file.exists() and -file.stat().st_mtime):
        try:
            document = read_review(file)
        except InputError as error:
            raise InputError(f"{file.name}: {error}") from None
        draft = document.draft
        if document.costs and draft.status != "ungradable" and (draft.values != FREE).any():
            documents.setdefault(document.subject.fingerprint or file.name, document)
        if len(documents) == MOST_REVIEWS:
            break
    return [documents[key] for key in sorted(documents)]
