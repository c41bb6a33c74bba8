"""A question for a person, and its answers."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.edits import Edit
from napari_vesselunc.graph.junctions import groups
from napari_vesselunc.review.snapshot import Snapshot


@dataclass(frozen=True, eq=False)
class Answer:
    label: str
    probability: float  # NaN where the samples cannot say
    edit: Edit
    preview: NDArray[np.int8] | None = None  # a whole reconstruction that agrees with it
    line: NDArray | None = None  # (points, 2) that it would draw, or point out
    edges: NDArray[np.int64] | None = None  # the one of several vessels that it is about
    tool: str = ""  # with which a person then shows what is right


@dataclass(frozen=True, eq=False)
class Question:
    text: str
    edges: NDArray[np.int64]  # none, if it is about a landmark
    answers: list[Answer]
    cannot_tell: Edit
    box: NDArray | None = None  # two corners to look at, if not around the edges

    @property
    def all_right(self) -> int | None:
        """Among several vessels, the answer that finds none wrong."""
        return len(self.answers) - 1 if self.answers and self.answers[0].edges is not None else None

    def settling(self, name: str) -> Question:
        """Give the same question, with each reply recorded under `name`."""

        def recorded(edit: Edit) -> Edit:
            return replace(edit, settles=(*edit.settles, name))

        answers = [replace(answer, edit=recorded(answer.edit)) for answer in self.answers]
        return replace(self, answers=answers, cannot_tell=recorded(self.cannot_tell))

    def reaching_previews(self, snapshot: Snapshot) -> Question:
        """Give the same question, with answers that change nothing large beyond their previews."""
        answers = []
        for k, answer in enumerate(self.answers):
            changed = np.flatnonzero(self.preview(k, snapshot) != snapshot.reconstruction.states)
            answers.append(replace(answer, edit=replace(answer.edit, reach=(*changed.tolist(),))))
        return replace(self, answers=answers)

    def preview(self, choice: int, snapshot: Snapshot) -> NDArray[np.int8]:
        """Give an answer with the changes that touch it, but not the rest of its sample's whims."""
        sample, current = self.answers[choice].preview, snapshot.reconstruction.states
        if sample is None:
            return current
        differs, ends = sample != current, snapshot.candidates.ends
        differs[self.edges] = True
        patch = groups(len(snapshot.candidates.positions), *ends[differs].T)[ends[:, 0]]
        return np.where(differs & np.isin(patch, patch[self.edges]), sample, current)


def unsure_of(edges: NDArray) -> Edit:
    return Edit("cannot tell", unsure=tuple(edges.tolist()))
