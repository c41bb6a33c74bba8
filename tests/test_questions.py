from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from brute_force import is_valid_forest
from conftest import SAMPLES, editable
from scipy.spatial.distance import cdist
from test_vessel_edits import trunks

from napari_vesselunc import InputError, decide, reconstruct, settle
from napari_vesselunc.api import Review, questions
from napari_vesselunc.review.document import Document
from napari_vesselunc.review.questions.agenda import GOALS
from napari_vesselunc.review.questions.alternatives import alternatives, exemplars, within
from napari_vesselunc.review.questions.expected_error import expected_error
from napari_vesselunc.review.questions.queue import Queue
from napari_vesselunc.review.snapshot import Snapshot


def with_anatomy(review, **changes):
    old, candidates = review.snapshot, review.candidates
    candidates = replace(candidates, anatomy=replace(candidates.anatomy, **changes))
    made = old.document
    document = Document.of(made.subject, made.provenance, candidates, made.costs)
    return Review(replace(Snapshot.of(document, old.settings), pixels=old.pixels, maps=old.maps))


def likeliest(question):
    return max(question.answers, key=lambda answer: np.nan_to_num(answer.probability))


def test_a_doubtful_disc_and_fovea_come_first_and_once(phantom_review):
    review = with_anatomy(phantom_review, confidence=(0.3, 0.3), fovea=(400.0, 450.0))
    disc, fovea = questions(review)[:2]
    assert "disc" in disc.text and "fovea" in fovea.text
    review.apply(disc.answers[0].edit)
    review.apply(fovea.answers[2].edit)
    assert review.candidates.anatomy.fovea is None and review.snapshot.draft.corrections == 1
    assert all(len(question.edges) for question in questions(review))


def test_each_goal_goes_further_and_twigs_come_last(sample_review):
    agendas = [questions(sample_review, goal) for goal in GOALS]
    assert 0 < len(agendas[0]) <= len(agendas[1]) < len(agendas[2]) and len(agendas[1]) < 25
    width = sample_review.snapshot.trees.width
    widths = [width[question.edges].mean() for question in agendas[2] if len(question.edges)]
    assert np.mean(widths[:3]) > 1.3 * np.mean(widths[len(agendas[1]) :])
    with pytest.raises(InputError, match="goal"):
        questions(sample_review, "calibers")


def test_no_vessel_hangs_on_another_that_is_asked_about(sample_review):
    trees, seen = sample_review.snapshot.trees, []
    for question in questions(sample_review, "main trees"):
        parts = [a.edges for a in question.answers if a.edges is not None] or [question.edges]
        seen += [edge for part in parts if len(part) for edge in trees.hanging(part[0])]
    assert len(seen) == len(set(seen)) > 100


@pytest.mark.parametrize("reply", [lambda q: likeliest(q).edit, lambda q: q.cannot_tell])
def test_a_goal_comes_to_an_end_without_repeating_itself(sample_review, reply):
    review, asked = sample_review, []
    while agenda := questions(review, "calibres"):
        assert agenda.answered == len(review.snapshot.document.log) < 12
        asked += agenda[0].edges.tolist()
        review.apply(reply(agenda[0]))
    assert len(asked) == len(set(asked)) > 0


def test_every_answer_holds_even_from_an_outdated_list(sample_review):
    agenda = questions(sample_review)
    for question in agenda[:14]:
        for answer in question.answers:
            review = editable(sample_review)
            review.apply(answer.edit)
            edges = question.edges if answer.edges is None else answer.edges
            if answer.preview is not None and not review.candidates.is_link[edges].any():
                assert (review.reconstruction.selected[edges] == (answer.preview[edges] > 0)).all()
    before = expected_error(sample_review.candidates, sample_review.marginals.samples)
    for question in agenda[:14]:
        sample_review.apply(likeliest(question).edit)
    review = settle(sample_review)
    assert is_valid_forest(review.candidates.ends, review.reconstruction.states, 2)
    assert expected_error(review.candidates, review.marginals.samples) < before


def test_a_large_detached_branch_is_found_with_its_parent(phantom_review):
    review, trees = phantom_review, phantom_review.snapshot.trees
    branch = next(e for e in trunks(review) if trees.from_disc[e, 0] > 3 and trees.parent[e] >= 0)
    vein, trunk = review.reconstruction.vein[branch], trees.course(branch)[2]
    at_start = (review.candidates.ends == trees.tail[branch]).any(axis=1)
    review.apply(decide("cut", at_start & review.candidates.is_link, present=False))
    assert not review.snapshot.trees.rooted[branch]
    question = next(q for q in questions(review, "main trees") if branch in q.edges)
    assert "detached" in question.text
    review.apply(question.answers[int(vein)].edit)
    after = review.snapshot.trees
    assert after.rooted[branch] and after.root[branch] == after.root[trunk]


def test_the_first_twig_is_the_one_that_settles_most():
    """Edges 1 and 4 move together and are long; edge 6 is as doubtful, but short."""
    snapshot = reconstruct(SAMPLES / "small_graph.json", sampler="none").snapshot
    samples = np.zeros((300, 7), np.int8)
    samples[::2, [1, 4]] = samples[:150, 6] = samples[:, 0] = 1
    queue = Queue(snapshot, samples)
    assert [sorted(queue[rank].edges) for rank in range(len(queue))] == [[1, 4], [6]]
    assert [answer.probability for answer in queue[0].answers] == [0.5, 0.5]
    assert Queue(snapshot, samples, effect=samples[:, 6] * 1.0)[0].edges.tolist() == [6]


@pytest.mark.parametrize("sampler", ["none", "exact"])
def test_a_graph_without_samples_has_questions(sampler):
    review = reconstruct(SAMPLES / "small_graph.json", sampler=sampler)
    question = questions(review)[0]
    review.apply(question.answers[1].edit)
    assert not review.reconstruction.selected[question.edges].any()


@pytest.mark.parametrize("seed", range(4))
def test_exemplars_are_optimal(seed):
    points = np.random.default_rng(seed).normal(size=(11, 2))
    distance = cdist(*[points + 8 * (np.arange(11) % (seed + 1))[:, None]] * 2)

    def cost(chosen):
        scatter = distance[:, list(chosen)].min(axis=1).sum()
        return scatter / distance.sum(axis=0).min() + 0.05 * len(chosen)

    best = min(cost(chosen) for size in range(1, 5) for chosen in combinations(range(11), size))
    assert cost(exemplars(distance)) == pytest.approx(best, rel=1e-3)


def test_alternatives_are_valid_and_their_shares_are_of_like_samples(sample_review):
    snapshot, samples = sample_review.snapshot, sample_review.marginals.samples
    edges = within(snapshot.candidates, np.array([(600, 500), (700, 600)]))
    answers = alternatives(snapshot, samples, edges).answers
    assert 0 < sum(answer.probability for answer in answers) <= 1 + 1e-9
    assert all(is_valid_forest(snapshot.candidates.ends, answer.preview, 2) for answer in answers)
    whole = alternatives(snapshot, samples, np.arange(len(snapshot.candidates))).answers
    assert sum(answer.probability for answer in whole) < 0.05
