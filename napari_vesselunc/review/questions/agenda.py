"""All questions in clinical order: landmarks, main vessels, large branches, and then twigs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.states import States
from napari_vesselunc.review.questions import vessels
from napari_vesselunc.review.questions.doubts import Doubt, doubts
from napari_vesselunc.review.questions.landmarks import landmark_questions
from napari_vesselunc.review.questions.question import Question
from napari_vesselunc.review.questions.queue import Queue
from napari_vesselunc.review.snapshot import Snapshot

GOALS = CALIBRES, MAIN_TREES, EVERY_VESSEL = "calibres", "main trees", "every vessel"
"""Each includes the questions of those before it."""

MOST_TOGETHER = 4
# What an answer must be worth, as shares.
_LEAST_MAIN, _LEAST_AREA, _LEAST_ERROR = 0.002, 0.0008, 0.001
_OPEN, _FALSE = 0.8, 0.3  # with more chance of being wrong, or none, a vessel is asked about alone
_VIEW = 360.0  # frame pixels


class Agenda(Sequence[Question]):
    """The questions of one goal, each put into words when it is taken.

    Args:
        snapshot: The review as it is shown.
        samples: (samples, edges) a few hundred joint samples of it.
        goal: One of GOALS. The paper's model has only the last.
        effect: A measurement's value in each sample. With it, questions rank by its variance alone.
        checkpoint: Called every few milliseconds; it may wait or raise.
        hurried: Look for twigs only if nothing else is left.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        samples: States,
        goal: str,
        effect: NDArray | None = None,
        checkpoint: Callable[[], object] = lambda: None,
        hurried: bool = False,
    ) -> None:
        if goal not in GOALS:
            raise InputError(f"the goal must be one of: {', '.join(GOALS)}")
        is_clinical = snapshot.candidates.anatomy and effect is None
        self.asked_for, self.goal = goal, goal if is_clinical else EVERY_VESSEL
        self._settled = snapshot.draft.settled
        self._items: list[tuple[str, Callable[[], Question]]] = []
        self._waiting = 0.0
        self._taken = np.zeros(len(snapshot.candidates), bool)
        if is_clinical:
            self._items += [(CALIBRES, partial(replace, q)) for q in landmark_questions(snapshot)]
            self._add_vessels(snapshot, samples)
        self.is_whole = not (hurried and self._items and self.goal == EVERY_VESSEL)
        if self.goal == EVERY_VESSEL and self.is_whole:
            queue = Queue(snapshot, samples, effect, checkpoint)
            least = _LEAST_ERROR * bool(is_clinical)
            self._items += [
                (EVERY_VESSEL, partial(queue.__getitem__, rank))
                for rank in range(len(queue))
                if queue.worth[rank] > least and not self._taken[queue.edges_of(rank)].any()
            ]

    @property
    def answered(self) -> int:
        """How many of this goal's questions have had an answer."""
        tags = tuple(f"{goal}:" for goal in GOALS[: GOALS.index(self.goal) + 1])
        return sum(name.startswith(tags) for name in self._settled)

    @property
    def expected(self) -> int:
        """How many questions are left, with those that wait for an answer about their trunk."""
        return len(self) + round(self._waiting)

    def __len__(self) -> int:
        return len(self._items)

    @overload
    def __getitem__(self, rank: int) -> Question: ...
    @overload
    def __getitem__(self, rank: slice) -> list[Question]: ...
    def __getitem__(self, rank: Any) -> Question | list[Question]:
        if isinstance(rank, slice):
            return [self[k] for k in range(len(self))[rank]]
        goal, make = self._items[rank]
        question = make()
        name = f"{goal}: {question.edges[0] if len(question.edges) else question.text}"
        return question.settling(name)

    def _add_vessels(self, snapshot: Snapshot, samples: States) -> None:
        chosen = []
        for doubt in sorted(doubts(snapshot, samples, _LEAST_AREA), key=lambda d: d.is_twig):
            if _level([doubt]) > GOALS.index(self.goal):
                continue
            # What hangs on a question, or carries one, waits until that is answered.
            if self._taken[branch := snapshot.trees.hanging(doubt.edge)].any():
                self._waiting += 1 / MOST_TOGETHER
            else:
                self._taken[branch] = True
                chosen.append(doubt)
        for together in sorted(_side_by_side(snapshot, chosen), key=_level):
            ask = partial(vessels.about_several, snapshot, samples, together)
            if len(together) == 1:
                ask = partial(vessels.about_one, snapshot, samples, together[0])
            self._items.append((GOALS[_level(together)], ask))


def _level(together: list[Doubt]) -> int:
    """Give the first of GOALS that needs one of these."""
    if any(doubt.is_main and doubt.worth > _LEAST_MAIN for doubt in together):
        return 0
    return 2 if all(doubt.is_twig for doubt in together) else 1


def _side_by_side(snapshot: Snapshot, ranked: list[Doubt]) -> list[list[Doubt]]:
    """Gather vessels that are probably right and fit in one view, the most rewarding first."""
    found: list[tuple[list[Doubt], NDArray]] = []
    alone, boxes = [], snapshot.candidates.paths.boxes / snapshot.candidates.scale
    for doubt in ranked:
        if doubt.parents or doubt.chance > _OPEN or doubt.absent > _FALSE:
            alone.append([doubt])
            continue
        corners = boxes[doubt.stretch].reshape(-1, 2)
        for k, (members, others) in enumerate(found):
            both = np.vstack([corners, others])
            if len(members) < MOST_TOGETHER and np.ptp(both, axis=0).max() < _VIEW:
                found[k] = [*members, doubt], both
                break
        else:
            found.append(([doubt], corners))
    together = [*alone, *(members for members, _ in found)]
    return sorted(together, key=lambda members: -sum(doubt.worth for doubt in members))
