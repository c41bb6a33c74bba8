from contextlib import suppress

import numpy as np
import pytest
from actions import random_action
from brute_force import is_valid_forest
from conftest import SAMPLES
from scipy.spatial.distance import cdist

from napari_vesselunc import InputError, decide, reconstruct, save_review, settle
from napari_vesselunc.graph.calibres import edge_widths
from napari_vesselunc.graph.edits import VEIN, Edit
from napari_vesselunc.graph.junctions import connected
from napari_vesselunc.review.conflicts import ConflictError
from napari_vesselunc.review.edits import gestures, grafts, new_vessels, reshaping, sweep


def longest(review):
    return int(np.argmax(review.candidates.paths.lengths * review.reconstruction.selected))


def middle(review, edge):
    path = review.candidates.paths[edge]
    return path[len(path) // 2]


def test_a_contradiction_lifts_the_oldest_decision_involved():
    review = reconstruct(SAMPLES / "small_graph.json", sampler="none")
    for edge in (1, 6, 2):
        review.apply(gestures.accept(review.snapshot, edge))
    with pytest.raises(
        ConflictError, match=r"1 decision of your earlier edit no. 1 \(accept\)$"
    ) as caught:
        review.apply(gestures.accept(review.snapshot, 3))  # closes the triangle
    assert len(review.snapshot.document.log) == 3
    review.apply(caught.value.remedy)
    assert np.flatnonzero(review.snapshot.draft.values[:, 0] == 1).tolist() == [2, 3, 6]
    review.undo()
    assert np.flatnonzero(review.snapshot.draft.values[:, 0] == 1).tolist() == [1, 2, 6]


@pytest.mark.parametrize("sampler", ["gibbs", "perturb", "exact"])
def test_marginals_are_conditional_on_edits(sampler):
    review = reconstruct(SAMPLES / "small_graph.json", sampler=sampler, samples=100)
    review.apply(decide("reject", [0], present=False))
    assert review.marginals is None
    review.apply(decide("accept", [3], present=True, backward=True))
    assert settle(review).marginals.probabilities[[0, 3]].tolist() == [[1, 0, 0], [0, 0, 1]]


def test_an_edit_leaves_far_vessels_alone(sample_review):
    before = sample_review.reconstruction.states
    sample_review.apply(gestures.accept(sample_review.snapshot, longest(sample_review)))
    assert np.array_equal(sample_review.reconstruction.states, before)


def test_one_kind_edit_carries_through_a_locked_tree(phantom_review):
    review, edge = phantom_review, longest(phantom_review)
    tree = connected(review.candidates, review.reconstruction.states, edge, past_forks=True)
    review.apply(decide("accept", tree, present=True))
    before = review.reconstruction.states[tree] % 2
    review.apply(gestures.swap_kind(review.snapshot, edge))
    assert len(tree) > 10 and (review.reconstruction.states[tree] % 2 != before).all()


def test_a_trace_follows_the_vessel_and_measures_it(phantom_review):
    review = phantom_review
    edge = longest(review)
    path, width = review.candidates.paths[edge], edge_widths(review.candidates)[edge]
    ends = review.candidates.ends
    nodes = ends[review.reconstruction.selected & np.isin(ends, ends[edge]).any(axis=1)].ravel()
    places = review.candidates.positions[nodes[np.bincount(nodes)[nodes] == 1]]
    start, stop = places[np.argsort(cdist(places, path[:1])[:, 0])[[0, -1]]]  # on its parent
    review.apply(gestures.reject(review.snapshot, edge))
    count = len(review.candidates)
    review.apply(new_vessels.trace(review.snapshot, start, stop))
    assert review.reconstruction.selected[count]
    assert cdist(review.candidates.paths[count], path).min(axis=1).mean() < 1
    assert edge_widths(review.candidates)[count] == pytest.approx(width, rel=0.08)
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
    review.apply(new_vessels.freehand(review.snapshot, np.array([start, start + 22 * normal])))
    assert {count, *tree} <= set(
        connected(review.candidates, review.reconstruction.states, edge, past_forks=True)
    )
    assert review.reconstruction.states[count] % 2 == kind
    review.undo()
    assert len(review.candidates) == count


def test_cut_then_join(phantom_review):
    review, edge = phantom_review, longest(phantom_review)
    point, other_half = middle(review, edge), len(review.candidates)
    review.apply(reshaping.cut(review.snapshot, point))
    assert other_half not in connected(
        review.candidates, review.reconstruction.states, edge, past_forks=False
    )
    review.apply(grafts.join(review.snapshot, *review.candidates.paths[other_half + 1]))
    assert other_half in connected(
        review.candidates, review.reconstruction.states, edge, past_forks=False
    )


@pytest.mark.parametrize("seed", range(3))
def test_random_actions_keep_a_valid_forest_that_reopens_whole(sample_review, seed, tmp_path):
    review, rng = sample_review, np.random.default_rng(seed)
    for _ in range(50):
        with suppress(InputError):
            try:
                review.apply(random_action(review.snapshot, rng))
            except ConflictError as conflict:
                review.apply(conflict.remedy)
        states = review.reconstruction.states
        assert review.snapshot.draft.allowed()[np.arange(len(states)), states].all()
    assert len(review.snapshot.document.log) > 25 and is_valid_forest(
        review.candidates.ends, states, 2
    )
    save_review(review, tmp_path / "a.vesselunc")
    again = reconstruct(tmp_path / "a.vesselunc", sampler="none")
    assert (
        again.snapshot.document.log == review.snapshot.document.log
        and again.snapshot.draft.edit_count == review.snapshot.draft.edit_count
    )
    assert np.array_equal(again.candidates.paths.points, review.candidates.paths.points)
    assert np.array_equal(again.snapshot.model.weights, review.snapshot.model.weights)


def test_replacing_lifts_only_the_decisions_in_conflict(sample_review):
    review, edge = sample_review, longest(sample_review)
    for stop in sweep.stops(review.snapshot):
        review.apply(sweep.confirm(review.snapshot, stop))
    before, was_vein = review.snapshot.draft.values, review.reconstruction.vein[edge]
    tree = connected(review.candidates, review.reconstruction.states, edge, past_forks=True)
    with pytest.raises(ConflictError) as caught:
        review.apply(decide("other kind", [edge], vein=not was_vein))
    review.apply(caught.value.remedy)
    edges, aspects = np.nonzero(review.snapshot.draft.values != before)
    assert set(edges) <= set(tree) and set(aspects) == {VEIN}
    assert review.reconstruction.vein[edge] != was_vein


@pytest.mark.parametrize("seed", range(12))
def test_no_lifted_decision_could_have_stayed(seed):
    review, rng = (
        reconstruct(SAMPLES / "small_graph.json", sampler="none"),
        np.random.default_rng(seed),
    )
    for _ in range(12):
        before = review.snapshot.draft.values
        try:
            review.apply(
                decide("any", [rng.integers(7)], present=True, backward=bool(rng.integers(2)))
            )
        except ConflictError as conflict:
            review.apply(conflict.remedy)
            for edge, aspect, value in conflict.remedy.decisions:
                if value is None and aspect == "present":
                    with pytest.raises(ConflictError):
                        review.apply(decide("again", [edge], present=bool(before[edge, 0])))
    assert is_valid_forest(review.candidates.ends, review.reconstruction.states, 1)


def test_decide_takes_masks_and_refuses_typos(phantom_review):
    assert [d.edge for d in decide("reject", np.arange(9) > 6, present=False).decisions] == [7, 8]
    with pytest.raises(TypeError, match="presnt"):
        decide("reject", [1], presnt=False)
    for edges, values in ([1], {}), ([1], {"vein": "no"}), ([0.5], {"present": True}):
        with pytest.raises(InputError):
            decide("any", edges, **values)
    for edge in -1, 10**6:
        with pytest.raises(InputError, match="no edge"):
            phantom_review.apply(decide("reject", [edge], present=False))


def test_remarks_can_be_undone_and_are_no_corrections(phantom_review):
    review = phantom_review
    review.apply(decide("reject", [1], present=False))
    review.apply(Edit("set the pixel size", micrometres=16))
    review.apply(Edit("set the status", status="done"))
    with pytest.raises(InputError, match="marked done"):
        review.apply(decide("reject", [2], present=False))
    seen = []
    for _ in range(4):
        document = review.snapshot.document
        seen.append((document.draft.status, document.micrometres, document.draft.edit_count))
        review.undo()
    assert seen == [("done", 16, 1), ("open", 16, 1), ("open", None, 1), ("open", None, 0)]


@pytest.mark.parametrize("size", [0.12, 1, 180])
def test_a_pixel_size_that_makes_the_disc_impossible_is_refused(phantom_review, size):
    with pytest.raises(InputError, match="optic disc"):
        phantom_review.apply(Edit("set the pixel size", micrometres=size))
    with pytest.raises(InputError, match="optic disc"):
        reconstruct(SAMPLES / "phantom.png", micrometres=size)
