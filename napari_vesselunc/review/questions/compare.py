"""Two reviews of one image: where they disagree, as questions."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.edits import PRESENT, adopt
from napari_vesselunc.graph.junctions import groups
from napari_vesselunc.graph.states import States, undirected
from napari_vesselunc.review.questions.queue import Answer, Question
from napari_vesselunc.review.snapshot import Snapshot

_SETTLE = "settle a disagreement"


def disagreements(ours: Snapshot, theirs: Snapshot) -> list[Question]:
    """Connected stretches on which the reconstructions differ, the longest first."""
    if ours.document.subject.fingerprint != theirs.document.subject.fingerprint:
        raise InputError("that review is of another photograph")
    candidates, states = ours.candidates, ours.reconstruction.states
    if candidates.kinds != theirs.candidates.kinds:
        raise InputError("that review uses the other model")
    other = _as_our_states(ours, theirs)
    differ = undirected(states, candidates.kinds) != undirected(other, candidates.kinds)
    settled = [place for place, edit in enumerate(ours.document.log) if edit.action == _SETTLE]
    differ &= ~np.isin(ours.draft.authors[:, PRESENT], settled)
    differ[list(ours.draft.unsure)] = False
    edges = np.flatnonzero(differ)
    piece = groups(len(candidates.positions), *candidates.ends[edges].T)[candidates.ends[edges, 0]]
    length = np.bincount(piece, candidates.paths.lengths[edges])
    name = next((edit.who for edit in theirs.document.log[::-1] if edit.who), "")
    questions = []
    for group in sorted(set(piece), key=lambda group: -length[group]):
        members = edges[piece == group]
        sides = (
            ("This review", states),
            (f"The other review ({name})" if name else "The other review", other),
        )
        answers = [
            Answer(label, np.nan, adopt(_SETTLE, members, side, candidates.kinds), side)
            for label, side in sides
        ]
        questions.append(Question("The reviews disagree. Which is right?", members, answers))
    return questions


def _as_our_states(ours: Snapshot, theirs: Snapshot) -> States:
    """Edge for edge where the candidates are the same; else by what is drawn at the same place."""
    mine, other, on = ours.candidates, theirs.candidates, theirs.reconstruction.selected
    by_path = {
        path.tobytes(): state
        for path, state in zip(other.paths, theirs.reconstruction.states, strict=True)
    }
    same = np.array([by_path.get(path.tobytes(), -1) for path in mine.paths], np.int8)
    if (same >= 0).all():
        return same
    drawn, lines = other.paths.taking(on).resampled(1), mine.paths
    distance, nearest = KDTree(drawn.points).query(
        lines.points, distance_upper_bound=max(mine.shape) / 200
    )
    kind: NDArray = np.append(
        undirected(theirs.reconstruction.states[on], mine.kinds)[drawn.owner], 0
    )[nearest]
    states = np.where(
        lines.mean(np.isfinite(distance)) > 0.5,
        1 + (lines.mean(kind == 2) > lines.mean(kind == 1)),
        0,
    )
    if mine.anatomy:  # a link that only we have stands or falls with what it joins
        states[mine.is_link & ~ours.reconstruction.selected] = 0
    return np.where(same >= 0, same, states).astype(np.int8)
