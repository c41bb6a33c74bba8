"""Edits mean what people mean: whole vessels, and nothing large beyond what was shown."""

from contextlib import suppress

import networkx as nx
import numpy as np
import pytest
from actions import pointed_action, unshown_change
from conftest import editable

from napari_vesselunc import InputError, decide, reconstruct, save_review, settle
from napari_vesselunc.graph.edits import FREE, PRESENT, Edit
from napari_vesselunc.review.edits import gestures, grafts, sweep
from napari_vesselunc.review.trees import LARGE


def middle(review, edge):
    path = review.candidates.paths[edge]
    return path[len(path) // 2]


def digraph(review):
    graph, best = nx.DiGraph(), review.reconstruction
    for edge in np.flatnonzero(best.selected):
        graph.add_edge(
            *review.candidates.ends[edge][:: -1 if best.backward[edge] else 1], edge=edge
        )
    return graph


def trunks(review):
    """Long segments off the disc in trees that reach it, those that carry most first."""
    trees = review.snapshot.trees
    edges = np.flatnonzero(trees.rooted & ~review.candidates.is_link & (trees.length > 30))
    edges = edges[trees.from_disc[edges, 0] > 1.05]
    return edges[np.argsort(-trees.carried[edges])].tolist()


def test_courses_and_branches_are_those_of_the_directed_graph(sample_review):
    trees, graph = sample_review.snapshot.trees, digraph(sample_review)
    for tail, head, edge in graph.edges(data="edge"):
        below = graph.subgraph(nx.descendants(graph, head) | {head}).edges(data="edge")
        above = graph.subgraph(nx.ancestors(graph, tail) | {tail}).edges(data="edge")
        assert set(trees.hanging(edge)) == {edge, *(e for *_, e in below)}
        assert set(trees.course(edge)) == {edge, *(e for *_, e in above)}
        assert trees.carried[edge] == pytest.approx(trees.area[trees.hanging(edge)].sum())


@pytest.mark.parametrize("rank", [0, 3, 8])
def test_a_kind_holds_end_to_end_and_stays(sample_review, rank, tmp_path):
    review, edge = sample_review, trunks(sample_review)[rank]
    before, lit = review.snapshot, gestures.lit(review.snapshot, edge)
    vein, segments = not review.reconstruction.vein[edge], lit[~review.candidates.is_link[lit]]
    review.apply(gestures.swap_kind(review.snapshot, edge))
    assert not unshown_change(before, review.snapshot, lit)
    other = next(
        e
        for e in trunks(review)
        if e not in gestures.lit(review.snapshot, edge)
        and before.trees.root[e] != before.trees.root[edge]
    )
    review.apply(gestures.swap_kind(review.snapshot, other))
    save_review(settle(review), tmp_path / "a.vesselunc")
    for later in review, reconstruct(tmp_path / "a.vesselunc", sampler="none"):
        assert later.reconstruction.selected[segments].all()
        assert (later.reconstruction.vein[segments] == vein).all()


def test_a_side_branch_changes_kind_without_its_confirmed_trunk(sample_review):
    review, trees = sample_review, sample_review.snapshot.trees
    edge = next(e for e in trunks(review) if trees.parent[trees.origin(e)] >= 0)
    trunk, before = trees.parent[trees.origin(edge)], review.reconstruction
    review.apply(gestures.lock_tree(review.snapshot, edge))
    review.apply(gestures.swap_kind(review.snapshot, edge))
    assert review.reconstruction.vein[edge] != before.vein[edge]
    assert (review.reconstruction.states == before.states)[trees.course(trunk)].all()


@pytest.mark.parametrize("seed", range(8))
def test_a_branch_hangs_on_its_new_trunk_which_stays_whole(sample_review, seed):
    review, rng, before = sample_review, np.random.default_rng(seed), sample_review.snapshot
    trees, paths, trunk = before.trees, review.candidates.paths, trunks(review)[seed]
    point = paths[trunk][rng.choice([0, -1, len(paths[trunk]) // 2])]  # a full fork too
    twigs = (
        trees.on & ~review.candidates.is_link & (trees.length > 15) & (trees.carried < 3 * LARGE)
    )
    twigs = np.flatnonzero(
        twigs & (trees.root != trees.root[trunk]) & (trees.from_disc[:, 0] > 1.5)
    )
    branch = twigs[np.linalg.norm(paths.boxes[twigs].mean(axis=1) - point, axis=1).argmin()]
    review.apply(grafts.join(before, middle(review, branch), point))
    after = review.snapshot.trees
    parent = np.intersect1d(np.flatnonzero(trees.on), after.course(branch))
    tree = np.setdiff1d(
        trees.tree(parent[trees.from_disc[parent, 0].argmin()]), gestures.lit(before, branch)
    )
    large = tree[trees.carried[tree] >= LARGE]
    assert after.rooted[branch] and after.root[branch] == after.root[large[0]]
    assert (review.reconstruction.states[large] == before.reconstruction.states[large]).all()
    assert len(set(after.root[large])) == 1


def test_a_drag_from_the_trunk_to_its_loose_branch_does_the_same(phantom_review):
    review, trees = phantom_review, phantom_review.snapshot.trees
    branch = next(e for e in trunks(review)[::-1] if trees.parent[e] >= 0)
    trunk, at_start = (
        trees.course(branch)[2],
        (review.candidates.ends == trees.tail[branch]).any(axis=1),
    )
    review.apply(decide("cut", at_start & review.candidates.is_link, present=False))
    assert not review.snapshot.trees.rooted[branch]
    review.apply(grafts.join(review.snapshot, middle(review, trunk), middle(review, branch)))
    assert set(trees.course(trunk)[1:]) < set(review.snapshot.trees.course(branch))


def test_a_detached_vessel_can_be_led_to_the_disc(phantom_review):
    review, trees = phantom_review, phantom_review.snapshot.trees
    edge = next(e for e in trunks(review) if trees.from_disc[e, 0] > 1.4)
    stem, vein = trees.course(edge)[1:], review.reconstruction.vein[edge]
    start = review.candidates.positions[trees.tail[stem[-1]]]
    review.apply(gestures.rejection(review.snapshot, "reject", np.array(stem)))
    assert not review.snapshot.trees.rooted[edge]
    review.apply(grafts.join(review.snapshot, middle(review, edge), start))
    assert review.snapshot.trees.rooted[edge] and review.reconstruction.vein[edge] == vein


@pytest.mark.parametrize("seed", range(3))
def test_random_edits_change_nothing_large_outside_what_was_shown(sample_review, seed):
    review, rng = sample_review, np.random.default_rng(seed)
    for _ in range(40):
        before = review.snapshot
        with suppress(InputError):
            edit, shown = pointed_action(before, rng)
            review.apply(edit)
            assert not unshown_change(before, review.snapshot, shown), edit.action
    assert len(review.snapshot.document.log) > 25


def test_reversing_at_a_fork_never_turns_the_trunk(sample_review):
    before = sample_review.snapshot
    trees = before.trees
    forks = np.flatnonzero(trees.rooted & before.candidates.is_link & (trees.carried >= LARGE))
    side_links = [link for link in forks.tolist() if trees.origin(link) == link]
    assert len(side_links) > 5
    for link in side_links[:12]:
        after = before.after(gestures.reverse(before, link))
        assert not unshown_change(before, after, gestures.lit(before, link))


def test_what_is_held_is_not_decided(sample_review):
    review = sample_review
    review.apply(gestures.accept(review.snapshot, trunks(review)[0]))
    draft = review.snapshot.draft
    assert (draft.held != FREE).sum() > 50 and (draft.values != FREE).sum() == 1
    review.apply(decide("reject", [trunks(review)[1]], present=False))
    assert (review.snapshot.draft.held == FREE).all()


def test_the_sweep_starts_on_the_disc_goes_outward_and_locks_everything(sample_review):
    review, stops = sample_review, sweep.stops(sample_review.snapshot)
    centres = np.array([stop.box.mean(axis=0) for stop in stops])
    assert centres[0] == pytest.approx(review.candidates.anatomy.disc[:2])
    steps = np.abs(np.diff(centres, axis=0)).max(axis=1)
    assert np.median(steps) <= np.ptp(stops[0].box[:, 0])
    for stop in stops:
        review.apply(sweep.confirm(review.snapshot, stop))
    assert (review.snapshot.draft.values[:, PRESENT] != FREE).all()
    assert all(sweep.is_inspected(review.snapshot, stop) for stop in stops)


def test_a_finished_sweep_of_format_version_1_still_counts(phantom_review):
    phantom_review.apply(Edit("inspect a region", inspected=tuple(range(16))))
    snapshot = phantom_review.snapshot
    assert all(sweep.is_inspected(snapshot, stop) for stop in sweep.stops(snapshot))


def test_only_changes_count_as_corrections(solved_phantom, tmp_path):
    review, edges = editable(solved_phantom), trunks(solved_phantom)
    first, second = sweep.stops(review.snapshot)[:2]
    review.apply(sweep.inspect(first))
    review.apply(sweep.confirm(review.snapshot, second))
    review.apply(Edit("cannot tell", unsure=(edges[0],)))
    review.apply(gestures.accept(review.snapshot, edges[0]))
    review.apply(gestures.swap_kind(review.snapshot, edges[1]))
    save_review(review, tmp_path / "a.vesselunc")
    again = reconstruct(tmp_path / "a.vesselunc", sampler="none")
    assert review.snapshot.draft.corrections == again.snapshot.draft.corrections == 1
