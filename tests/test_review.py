import subprocess
import sys
from contextlib import suppress
from itertools import combinations

import numpy as np
import pytest
from actions import random_action
from brute_force import is_valid_forest
from conftest import SAMPLES, editable
from scipy.spatial.distance import cdist

from napari_vesselunc import InputError, decide, measurements, reconstruct, save_review, settle
from napari_vesselunc.graph.edits import Draft
from napari_vesselunc.graph.junctions import connected
from napari_vesselunc.inference import block_plan, gibbs
from napari_vesselunc.measure import measurer
from napari_vesselunc.review import gestures, new_vessels, reshaping
from napari_vesselunc.review.alternatives import alternatives, exemplars, within
from napari_vesselunc.review.compare import disagreements
from napari_vesselunc.review.conflicts import ConflictError
from napari_vesselunc.review.questions import Queue
from napari_vesselunc.review.warm_up import warm_up


def longest(review):
    return int(np.argmax(review.candidates.paths.lengths * review.reconstruction.selected))


def middle(review, edge):
    path = review.candidates.paths[edge]
    return path[len(path) // 2]


def test_a_contradiction_names_only_the_edits_involved():
    review = reconstruct(SAMPLES / "small_graph.json", sampler="none")
    for edge in (1, 6, 2):
        review.apply(gestures.accept(review, edge))
    with pytest.raises(ConflictError, match=r"no. 1 \(accept\), no. 3 \(accept\)$") as caught:
        review.apply(gestures.accept(review, 3))  # closes the triangle
    assert len(review.log) == 3
    review.apply(caught.value.remedy)
    assert np.flatnonzero(review.draft.values[:, 0] == 1).tolist() == [3, 6]
    review.undo()
    assert np.flatnonzero(review.draft.values[:, 0] == 1).tolist() == [1, 2, 6]


@pytest.mark.parametrize("sampler", ["gibbs", "perturb", "exact"])
def test_marginals_are_conditional_on_edits(sampler):
    review = reconstruct(SAMPLES / "small_graph.json", sampler=sampler, samples=100)
    review.apply(decide("reject", [0], present=False))
    assert review.marginals is None
    review.apply(decide("accept", [3], present=True, backward=True))
    assert settle(review).marginals.probabilities[[0, 3]].tolist() == [[1, 0, 0], [0, 0, 1]]


def test_an_edit_leaves_far_vessels_alone(sample_review):
    before = sample_review.reconstruction.states
    sample_review.apply(gestures.accept(sample_review, longest(sample_review)))
    assert np.array_equal(sample_review.reconstruction.states, before)


def test_one_kind_edit_carries_through_a_locked_tree(phantom_review):
    review, edge = phantom_review, longest(phantom_review)
    tree = connected(review.candidates, review.reconstruction.states, edge, past_forks=True)
    review.apply(decide("accept", tree, present=True))
    before = review.reconstruction.states[tree] % 2
    review.apply(gestures.swap_kind(review, edge))
    assert len(tree) > 10 and (review.reconstruction.states[tree] % 2 != before).all()


def test_a_trace_follows_the_vessel_and_measures_it(phantom_review):
    review = phantom_review
    edge = longest(review)
    path, width = review.candidates.paths[edge], review.candidates.anatomy.edges["width"][edge]
    review.apply(gestures.reject(review, edge))
    count = len(review.candidates)
    review.apply(new_vessels.trace(review, path[0], path[-1]))
    assert review.reconstruction.selected[count]
    assert cdist(review.candidates.paths[count], path).min(axis=1).max() < 2
    assert review.candidates.anatomy.edges["width"][count] == pytest.approx(width, rel=0.35)
    assert (
        len(connected(review.candidates, review.reconstruction.states, count, past_forks=True)) > 1
    )


def test_a_drawn_branch_joins_its_parent_without_breaking_it(phantom_review):
    review, edge = phantom_review, longest(phantom_review)
    kind, count = review.reconstruction.states[edge] % 2, len(review.candidates)
    tree, start = (
        connected(review.candidates, review.reconstruction.states, edge, past_forks=True),
        middle(review, edge),
    )
    normal = review.candidates.paths.tangents[review.candidates.paths.owner == edge].mean(axis=0)[
        ::-1
    ] * [1, -1]
    review.apply(new_vessels.freehand(review, np.array([start, start + 22 * normal])))
    assert {count, *tree} <= set(
        connected(review.candidates, review.reconstruction.states, edge, past_forks=True)
    )
    assert review.reconstruction.states[count] % 2 == kind
    review.undo()
    assert len(review.candidates) == count


def test_cut_then_join(phantom_review):
    review, edge = phantom_review, longest(phantom_review)
    point, other_half = middle(review, edge), len(review.candidates)
    review.apply(reshaping.cut(review, point))
    assert other_half not in connected(
        review.candidates, review.reconstruction.states, edge, past_forks=False
    )
    review.apply(reshaping.join(review, *review.candidates.paths[other_half + 1]))
    assert other_half in connected(
        review.candidates, review.reconstruction.states, edge, past_forks=False
    )


@pytest.mark.parametrize("seed", range(3))
def test_random_actions_keep_a_valid_forest_that_reopens_whole(sample_review, seed, tmp_path):
    review, rng = sample_review, np.random.default_rng(seed)
    for _ in range(50):
        with suppress(InputError):
            try:
                review.apply(random_action(review, rng))
            except ConflictError as conflict:
                review.apply(conflict.remedy)
        states = review.reconstruction.states
        assert review.draft.allowed()[np.arange(len(states)), states].all()
    assert len(review.log) > 25 and is_valid_forest(review.candidates.ends, states, 2)
    save_review(review, tmp_path / "a.vesselunc")
    again = reconstruct(tmp_path / "a.vesselunc", sampler="none")
    assert again.log == review.log and again.edit_count == review.edit_count
    assert np.array_equal(again.candidates.paths.points, review.candidates.paths.points)
    assert np.array_equal(again.model.weights, review.model.weights)


def test_the_first_question_is_the_one_that_settles_most():
    """Edges 4 and 2 move together and are long; edge 6 is as doubtful, but short."""
    candidates = reconstruct(SAMPLES / "small_graph.json", sampler="none").candidates
    samples = np.zeros((300, 7), np.int8)
    samples[::2, [1, 4]] = samples[:150, 6] = samples[:, 0] = 1
    queue = Queue(Draft.of(candidates), samples)
    assert [sorted(queue[rank].edges) for rank in range(len(queue))] == [[1, 4], [6]]
    assert [answer.probability for answer in queue[0].answers] == [0.5, 0.5]
    assert Queue(Draft.of(candidates), samples, effect=samples[:, 6] * 1.0)[0].edges.tolist() == [6]


def test_answers_hold_and_lower_the_expected_error(sample_review):
    review = sample_review
    queue = first = Queue(review.draft, review.marginals.samples)
    for rank in range(15):
        for answer in queue[rank].answers:
            allowed = review.draft.after(answer.edit, 0).allowed()
            assert allowed[np.arange(len(allowed)), answer.preview].all()
    for _ in range(6):
        review.apply(max(queue[0].answers, key=lambda answer: answer.probability).edit)
        queue = Queue(review.draft, settle(review).marginals.samples)
    assert queue.expected_error < first.expected_error
    review.apply(queue[0].cannot_tell)
    later = Queue(review.draft, settle(review).marginals.samples)
    assert not any(np.isin(later[rank].edges, queue[0].edges).any() for rank in range(10))


@pytest.mark.parametrize("seed", range(4))
def test_exemplars_are_optimal(seed):
    points = (
        np.random.default_rng(seed).normal(size=(11, 2)) + 8 * (np.arange(11) % (seed + 1))[:, None]
    )
    distance = cdist(points, points)

    def cost(chosen):
        return distance[:, list(chosen)].min(axis=1).sum() / distance.sum(
            axis=0
        ).min() + 0.05 * len(chosen)

    best = min(cost(chosen) for size in range(1, 5) for chosen in combinations(range(11), size))
    assert cost(exemplars(distance)) == pytest.approx(best, rel=1e-3)


def test_alternatives_are_valid_and_their_shares_add_up(sample_review):
    candidates = sample_review.candidates
    edges = within(candidates, np.array([(400, 400), (800, 900)]))
    answers = alternatives(candidates, sample_review.marginals.samples, edges).answers
    assert sum(answer.probability for answer in answers) == pytest.approx(1)
    assert all(is_valid_forest(candidates.ends, answer.preview, 2) for answer in answers)


def test_disagreements_between_two_reviews(solved_phantom, sample_review):
    ours, theirs = editable(solved_phantom), editable(solved_phantom)
    assert not disagreements(ours, theirs)
    theirs.apply(gestures.reject(theirs, edge := longest(theirs)))
    assert any(edge in question.edges for question in disagreements(ours, theirs))
    while questions := disagreements(ours, theirs):
        ours.apply(questions[0].answers[1].edit)
    assert not ours.reconstruction.selected[edge]
    with pytest.raises(InputError, match="another photograph"):
        disagreements(ours, sample_review)


def test_the_warm_up_compiles_what_a_photograph_needs(solved_sample):
    measurements(solved_sample)
    kernels = gibbs._advance, block_plan._eliminate, measurer._add_up
    before = [len(kernel.signatures) for kernel in kernels]
    warm_up()
    assert [len(kernel.signatures) for kernel in kernels] == [2, *before[1:]]


def test_a_program_can_end_while_sampling_is_paused():
    program = f"""
import pathlib, time
from napari_vesselunc.io.inputs import open_input
from napari_vesselunc.review.live import LiveReview
from napari_vesselunc.settings import Settings
live = LiveReview(lambda: None, print)
live.gate.hold("paused", True)
live.open(lambda: open_input(pathlib.Path({str(SAMPLES / "small_graph.json")!r}), Settings()))
live.call(lambda: None).result()
time.sleep(0.3)
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=200)
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, b"", b"")
