"""Put doubts about large vessels into words: their kind, and where a detached one comes from."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.edits import Edit
from napari_vesselunc.graph.states import States, undirected, with_kind
from napari_vesselunc.review.edits import gestures, grafts
from napari_vesselunc.review.questions.doubts import Doubt
from napari_vesselunc.review.questions.parents import Parent
from napari_vesselunc.review.questions.question import Answer, Question, unsure_of
from napari_vesselunc.review.snapshot import Deferred, Snapshot
from napari_vesselunc.review.trees import Trees

_KINDS = ("artery", "vein")


def about_one(snapshot: Snapshot, samples: States, doubt: Doubt) -> Question:
    """The answers keep their places, so that the keys become a habit."""
    trees, segments, branch = snapshot.trees, doubt.stretch, _branch(snapshot.trees, doubt.edge)
    shares, answers, alone = _shares(trees, samples, segments), [], []
    for vein, name in enumerate(_KINDS):
        answer = _of_kind(snapshot, doubt, bool(vein), name.capitalize(), shares[1 + vein])
        answers.append(answer)
        for parent in [parent for parent in doubt.parents if parent.vein == vein]:
            joined = Deferred(name, answer.edit.decisions, make=partial(_grafted, parent, segments))
            source = "the disc" if parent.is_disc else f"the {name} beside it"
            label = f"{answer.label}, from {source}"
            answers[-1] = replace(answer, label=label, edit=joined, line=parent.line)
            alone.append(replace(answer, label=f"{answer.label}, from elsewhere"))
    false = segments if trees.rooted[doubt.edge] else branch
    preview = snapshot.reconstruction.states.copy()
    preview[false] = 0
    rejection = gestures.rejection(snapshot, "not a vessel", false)
    answers.append(Answer("Not a vessel", shares[0], rejection, preview))
    if alone:
        answers.append(replace(max(alone, key=lambda a: a.probability), probability=np.nan))
    text = "It is detached. What is it?" if doubt.parents else "Artery or vein?"
    return Question(text, segments, answers, unsure_of(branch))


def about_several(snapshot: Snapshot, samples: States, doubts: list[Doubt]) -> Question:
    """Ask about neighbours that are probably right at once; they are best judged side by side."""
    answers, is_vein = [], snapshot.reconstruction.vein
    for doubt in doubts:
        vein = bool(is_vein[doubt.edge])
        chance = _shares(snapshot.trees, samples, doubt.stretch)[2 - vein]
        label = "An artery, not a vein" if vein else "A vein, not an artery"
        answer = _of_kind(snapshot, doubt, not vein, label, chance)
        answers.append(replace(answer, edges=doubt.stretch))
    edges = np.concatenate([doubt.stretch for doubt in doubts])
    chance = float(np.prod([1 - answer.probability for answer in answers]))
    answers.append(
        Answer("All are right", chance, gestures.lock(snapshot, edges, "confirm vessels"))
    )
    branches = np.concatenate([_branch(snapshot.trees, doubt.edge) for doubt in doubts])
    return Question("Has one of these the wrong kind?", edges, answers, unsure_of(branches))


def _shares(trees: Trees, samples: States, segments: NDArray) -> list[float]:
    """How likely they are no vessel, an artery and a vein."""
    seen, weight = undirected(samples[:, segments], 2), trees.area[segments] + 1e-9
    return [float(np.average((seen == k).mean(axis=0), weights=weight)) for k in range(3)]


def _of_kind(snapshot: Snapshot, doubt: Doubt, vein: bool, label: str, chance: float) -> Answer:
    branch, preview = _branch(snapshot.trees, doubt.edge), snapshot.reconstruction.states.copy()
    preview[branch] = with_kind(preview[branch], vein)
    return Answer(label, chance, gestures.of_kind(snapshot, branch, doubt.stretch, vein), preview)


def _grafted(parent: Parent, segments: NDArray, snapshot: Snapshot) -> Edit:
    edit = grafts.join(snapshot, parent.on_branch, parent.line[-1], parent.vein)
    kind = gestures.of_kind(snapshot, segments, segments, parent.vein).decisions
    return replace(edit, decisions=edit.decisions + kind)


def _branch(trees: Trees, edge: int) -> NDArray[np.int64]:
    """All that an answer is about. A stem on the disc that carries nothing else goes with it."""
    stem = trees.course(edge)[1:]
    is_bare = np.isclose(
        trees.carried[[edge, *stem][-1]], trees.carried[edge] + trees.area[stem].sum()
    )
    if stem and is_bare and (trees.from_disc[stem, 1] < 1.2).all():
        return trees.hanging(stem[-1])
    return trees.hanging(trees.last_fork(edge))
