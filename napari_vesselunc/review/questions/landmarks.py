"""Ask about a doubtful disc or fovea, on which every zone and root rests."""

from collections.abc import Iterator

import numpy as np

from napari_vesselunc.graph.candidates import SURE_LANDMARK
from napari_vesselunc.graph.edits import Edit
from napari_vesselunc.review.questions.question import Answer, Question
from napari_vesselunc.review.snapshot import Snapshot

_SURE_OF_THE_DISC = 0.8  # more than for the fovea, as every calibre rests on it


def landmark_questions(snapshot: Snapshot) -> Iterator[Question]:
    if not (anatomy := snapshot.candidates.anatomy):
        return
    disc, fovea = anatomy.disc, anatomy.fovea
    sure_of_disc, sure_of_fovea = anatomy.confidence or (1, 1)
    if not disc or sure_of_disc < _SURE_OF_THE_DISC:
        yield from _about(snapshot, "disc", sure_of_disc, disc and Edit("", disc=disc))
    if fovea and sure_of_fovea < SURE_LANDMARK:
        yield from _about(snapshot, "fovea", sure_of_fovea, Edit("", fovea=fovea))


def _about(snapshot: Snapshot, name: str, sure: float, placed: Edit | None) -> Iterator[Question]:
    if name in snapshot.draft.settled:
        return
    settles, text = (name,), f"No {name} was found. Is it in view?"
    wrong = Edit(f"doubt the {name}", settles=settles)
    answers = [
        Answer("No", np.nan, Edit(f"confirm that no {name} is in view", settles=settles)),
        Answer("Yes, I will mark it", np.nan, wrong, tool=name.capitalize()),
    ]
    if placed:
        text = "Is the ring on the optic disc?" if placed.disc else "Is the cross on the fovea?"
        right = Edit(
            f"confirm the {name}", disc=placed.disc, fovea=placed.fovea, settles=settles, reach=()
        )
        answers = [
            Answer("Yes", sure, right),
            Answer("No, I will mark it", 1 - sure, wrong, tool=name.capitalize()),
        ]
    if placed and placed.fovea:
        gone = Edit("remove the fovea", no_fovea=True, settles=settles, reach=())
        answers.append(Answer("It is not in view", np.nan, gone))
    whole = np.outer([-0.01, 1.01], snapshot.candidates.shape)
    yield Question(text, np.empty(0, int), answers, Edit("cannot tell", settles=settles), whole)
