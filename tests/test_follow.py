"""Alignment, change, pooling and carrying, on the sample photograph changed in known ways."""

import csv
import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from conftest import change_document, editable
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import KDTree

from benchmarks import altered
from napari_vesselunc import (
    InputError,
    carry,
    decide,
    follow_eye,
    reconstruct,
    renew,
    save_review,
    write_changes,
)
from napari_vesselunc.follow.alignment import OTHER_SIDE, TOO_POOR, align, shared_points
from napari_vesselunc.follow.changes import KEYS, Change
from napari_vesselunc.follow.findings import FALSE_DISCOVERIES, discoveries
from napari_vesselunc.follow.pooling import sittings
from napari_vesselunc.follow.stretch import log_stretch
from napari_vesselunc.graph.edits import FREE, Edit, Site
from napari_vesselunc.imaging.widths import OFFSETS
from napari_vesselunc.review.carrying import carried_edges
from napari_vesselunc.review.document import Document
from napari_vesselunc.review.measuring import worksheet_of
from napari_vesselunc.review.snapshot import Snapshot

QUICK = {"sampler": "none", "gap": 1, "workers": 1}


def traced(pixels):
    return reconstruct(pixels, **QUICK)


@pytest.fixture(scope="module")
def first(solved_sample):
    return traced(solved_sample.snapshot.pixels)


@pytest.fixture(scope="module")
def warp(first):
    return altered.smooth_warp(first.candidates.shape, seed=3, ripple=8)


def later_visit(pixels, warp):
    return traced(altered.rephotographed(pixels, warp, seed=3))


@pytest.fixture(scope="module")
def second(first, warp):
    return later_visit(first.snapshot.pixels, warp)


@pytest.fixture(scope="module")
def unchanged(first, second):
    return follow_eye([first, second])


def change_in(visit, column):
    return next(change for change in visit.changes if change.key.column == column)


def mean_error(first, later, truth):
    found = align(first.snapshot, later.snapshot).warp
    points = shared_points(first.candidates, later.candidates, found)
    assert len(points) >= 100
    return np.linalg.norm(points[:, 2:] - truth(points[:, :2]), axis=1).mean()


def far_vessel(review, vein, rank=0, power=2):
    """The mask of one long, wide segment that lies clear of the disc."""
    candidates, best = review.candidates, review.reconstruction
    *centre, radius = candidates.anatomy.disc
    is_far = np.linalg.norm(candidates.paths.tips - centre, axis=2).min(axis=1) > 2 * radius
    size = candidates.paths.lengths * candidates.anatomy.edges["width"] ** power
    size = size * (best.selected & (best.vein == vein) & is_far & ~candidates.is_link)
    return np.arange(len(size)) == np.argsort(-size)[rank]


def at_same_place(first, edges, second, warp):
    """The second visit's selected segments that lie along some of the first's."""
    paths = second.candidates.paths
    gaps = KDTree(first.candidates.paths.taking(edges).points).query(warp(paths.points))[0]
    return (
        (paths.mean(gaps < 3) > 0.8) & second.reconstruction.selected & ~second.candidates.is_link
    )


def test_a_known_warp_is_recovered(first, second, warp):
    assert mean_error(first, second, warp) < 0.6


def test_a_small_red_free_photograph_upside_down_is_aligned(first):
    green = cv2.resize(first.snapshot.pixels[..., 1], (700, 700), interpolation=cv2.INTER_AREA)
    zoom = first.candidates.shape[0] / 700
    later = traced(green[::-1, ::-1].copy())
    assert mean_error(first, later, lambda points: (699.5 - points) * zoom - 0.5) < 1


def test_half_of_the_field_is_enough(first):
    pixels = first.snapshot.pixels
    upper, lower = traced(pixels[:950].copy()), traced(pixels[460:].copy())
    assert mean_error(upper, lower, lambda points: points + np.array([460, 0])) < 1


def test_other_eyes_are_named_and_never_compared(first, solved_phantom, tmp_path):
    mirrored = traced(first.snapshot.pixels[:, ::-1].copy())
    visits = follow_eye([first, mirrored, solved_phantom])
    assert [visit.same_eye for visit in visits] == [True, False, False]
    assert visits[1].alignment.reason == OTHER_SIDE
    assert all(c.change is None and c.reason for visit in visits[1:] for c in visit.changes)
    assert not any(visit.snapshot.draft.carried.lent for visit in visits)
    write_changes(visits, tmp_path)
    assert json.loads((tmp_path / "follow.json").read_bytes())["visits"][1]["points"] == []
    with pytest.raises(InputError, match="left eye and the other a right"):
        carry(first, mirrored)


def test_an_ungradable_photograph_is_not_called_another_eye(first):
    anatomy, document = first.candidates.anatomy, first.snapshot.document
    hazy = replace(first.candidates, anatomy=replace(anatomy, gradable=0 * anatomy.gradable))
    document = Document.of(document.subject, document.provenance, hazy, document.costs)
    assert align(first.snapshot, Snapshot.of(document, first.snapshot.settings)).reason == TOO_POOR


def test_magnification_and_exposure_are_no_change(unchanged):
    later = unchanged[1]
    assert abs(later.alignment.warp.zoom - 1) > 0.04 and not later.findings
    for column in "crae_B", "crve_B", "calibre_all_whole", "tortuosity_arc_chord_all_whole":
        assert abs(change_in(later, column).change) < 0.015


def test_a_photograph_against_itself_has_no_change(first):
    later = follow_eye([first, first])[1]
    assert not later.findings and not any(change.is_clear for change in later.changes)
    assert change_in(later, "crae_B").change == pytest.approx(0, abs=2e-3)


def test_narrowed_arteries_are_found_and_sized(first, warp):
    arteries = first.reconstruction.selected & ~first.reconstruction.vein
    later = later_visit(altered.narrowed(first.snapshot, arteries, 0.92), warp)
    visit = follow_eye([first, later])[1]
    assert change_in(visit, "crae_B").is_clear
    assert change_in(visit, "crae_B").change == pytest.approx(-0.08, abs=0.02)
    assert change_in(visit, "crve_B").change == pytest.approx(0, abs=0.025)


@given(st.floats(0.8, 1.2), st.floats(0.8, 1.5), st.floats(0.5, 1.5), st.floats(-0.3, 0.3))
def test_a_cylinder_s_stretch_is_told_from_blur_and_contrast(stretch, blur, contrast, shift):
    fine, widths = np.arange(-400, 401) / 20, np.linspace(6, 10, 9)

    def sections(widths, blur, contrast, shift):
        depth = np.sqrt(np.maximum(widths[:, None] ** 2 - 4 * (fine - shift) ** 2, 0))
        return gaussian_filter1d(np.exp(-0.03 * contrast * depth), 20 * blur)[:, ::10]

    before, after = sections(widths, 1, 1, 0), sections(stretch * widths, blur, contrast, shift)
    assert before.shape[1] == len(OFFSETS)
    found = log_stretch(before, 0.7 * after, widths, np.zeros((9, 2)))[0]
    assert found.mean() == pytest.approx(np.log(stretch), abs=0.02)


@pytest.mark.parametrize(
    ("what", "alter", "swapped"),
    [
        ("narrowed", lambda s, edges: altered.narrowed(s, edges, 0.7), False),
        ("widened", lambda s, edges: altered.narrowed(s, edges, 0.7), True),
        ("more tortuous", lambda s, edges: altered.wound(s, edges, 4), False),
        ("vanished", altered.erased, False),
        ("appeared", altered.erased, True),
    ],
)
def test_one_changed_vessel_is_listed(first, what, alter, swapped):
    chosen = altered.whole_vessel(first.snapshot, far_vessel(first, vein=True, power=0.5))
    pair = [first, traced(alter(first.snapshot, chosen))]
    listed = follow_eye(pair[:: -1 if swapped else 1])[1].findings
    line = KDTree(first.candidates.paths.taking(chosen).points)
    assert what in [found.what for found in listed if line.query(found.middle)[0] < 15]
    assert all(line.query(found.lines.points)[0].min() < 60 for found in listed)


def test_false_discoveries_stay_in_check():
    rng, shares = np.random.default_rng(0), []
    for _ in range(400):
        found = [k for k, _ in discoveries(np.r_[rng.random(10) * 1e-4, rng.random(90), np.nan])]
        assert set(range(10)) <= set(found)
        shares.append(1 - 10 / len(found))
    assert np.mean(shares) <= FALSE_DISCOVERIES * 1.1


def test_a_vessel_that_a_grader_excluded_does_not_count(first):
    widest = max(
        (v for v in worksheet_of(first.snapshot) if v.kind == "vein"),
        key=lambda v: v.width * v.share,
    )
    edges = np.isin(np.arange(len(first.candidates)), widest.edges)
    later, graded = traced(altered.narrowed(first.snapshot, edges, 0.7)), editable(first)
    graded.apply(Edit("exclude", sites=(Site(int(widest.edges[0]), "excluded"),)))
    counted, excluded = (change_in(follow_eye([v, later])[1], "crve_B") for v in (first, graded))
    assert counted.change < -0.03 and abs(excluded.change) < abs(counted.change) / 2


def test_an_ungradable_visit_gets_no_change(first, second):
    (marked := editable(second)).apply(Edit("status", status="ungradable"))
    later = follow_eye([first, marked])[1]
    assert later.same_eye and {c.reason for c in later.changes} == {
        "one of the photographs is marked as ungradable"
    }


def test_pooling_follows_the_algebra_of_independent_photographs(unchanged):
    def visit(sitting, ratio, fingerprint):
        review = editable(unchanged[1])
        change_document(
            review, subject=replace(review.snapshot.document.subject, fingerprint=fingerprint)
        )
        changes = [Change.of(key, ratio, 0.04) for key in KEYS]
        return replace(unchanged[1], sitting=sitting, changes=changes, snapshot=review.snapshot)

    later = [visit("Visit 1", 0.02, "a"), visit("b", 0.10, "b"), visit("b", 0.12, "c")]
    pooled = sittings([unchanged[0], *later, later[-1]])
    assert [len(sitting.visits) for sitting in pooled] == [2, 2]  # the copy does not count
    found = pooled[1].changes[0]
    assert np.log1p([found.change, found.high]) == pytest.approx([0.10, 0.10 + 0.04 / 2**0.5])


def test_a_pooled_measurement_is_tighter_and_at_the_first_one_s_scale(
    solved_sample, second, tmp_path
):
    again = reconstruct(second.snapshot.pixels, samples=128, gap=1)
    found = []
    for names in "ab", "aa":
        write_changes(follow_eye([solved_sample, again], sittings=names), tmp_path)
        with (tmp_path / "sittings.csv").open(encoding="utf-8-sig") as file:
            row = next(csv.DictReader(file))
        found.append([float(row[name]) for name in ("value", "value_low", "value_high")])
    (alone, *wide), (pooled, *tight) = found
    assert pooled == pytest.approx(alone, rel=0.025) and np.ptp(tight) < 0.95 * np.ptp(wide)


def test_visits_come_to_agree_on_kinds(first, warp):
    grey = altered.rephotographed(first.snapshot.pixels[..., [1, 1, 1]], warp, seed=1, noise=4)
    later = traced(grey)

    def differing(a, b):
        ours, theirs = (s.candidates.paths.taking(s.reconstruction.selected) for s in (a, b))
        gaps, nearest = KDTree(ours.points).query(warp(theirs.points))
        veins = [s.reconstruction.vein[s.reconstruction.selected] for s in (a, b)]
        return np.mean((veins[0][ours.owner[nearest]] != veins[1][theirs.owner])[gaps < 2])

    lent = [visit.snapshot for visit in follow_eye([first, later])]
    assert differing(*lent) < min(0.03, differing(first, later) / 2)
    assert carried_edges(lent[1].draft, lent[1].reconstruction.states)[1].any()
    assert not first.snapshot.document.log  # the reviews that were given stay as they are


def test_decisions_are_carried_but_never_confirmed(first, second, warp, tmp_path):
    graded, later = editable(first), editable(second)
    turned, refused = far_vessel(first, vein=True), far_vessel(first, vein=False, rank=3)
    graded.apply(decide("artery", turned, present=True, vein=False))
    graded.apply(decide("reject", refused, present=False))
    turned, refused = (at_same_place(first, edges, second, warp) for edges in (turned, refused))
    assert turned.any() and refused.any() and later.reconstruction.vein[turned].all()

    carry(graded, later)
    assert (
        later.reconstruction.selected[turned].all() and not later.reconstruction.vein[turned].any()
    )
    draft = later.snapshot.draft
    carried, disputed = carried_edges(draft, later.reconstruction.states)
    assert carried[turned].all() and (draft.values == FREE).all() and draft.edit_count == 0
    assert (disputed == later.reconstruction.selected)[refused].all()
    assert (carried != disputed)[refused].all()

    later.apply(decide("vein", turned, present=True, vein=True))  # this grader may disagree
    assert later.reconstruction.vein[turned].all()
    assert not np.any(carried_edges(later.snapshot.draft, later.reconstruction.states), axis=0)[
        turned
    ].any()
    later.undo()
    save_review(later, tmp_path / "later.vesselunc")
    again = reconstruct(tmp_path / "later.vesselunc", **QUICK)
    assert (
        again.snapshot.draft.carried == draft.carried
        and not again.reconstruction.vein[turned].any()
    )
    again.undo()
    assert again.reconstruction.vein[turned].all()


def test_a_reviewed_visit_is_not_changed_by_following(first, second):
    graded = editable(first)
    graded.apply(decide("artery", far_vessel(first, vein=True), present=True, vein=False))
    visits = follow_eye([graded, second])
    assert np.array_equal(visits[0].review.reconstruction.states, graded.reconstruction.states)
    assert any(lent.graded for lent in visits[1].snapshot.draft.carried.lent)


def test_a_review_is_renewed_on_fresh_candidates(first):
    old, turned = editable(first), far_vessel(first, vein=True)
    old.apply(decide("artery", turned, present=True, vein=False))
    new = renew(old)
    assert new.reconstruction.selected[turned].all() and not new.reconstruction.vein[turned].any()
    assert [edit.action for edit in new.snapshot.document.log] == ["carry"]


def test_renewing_keeps_what_was_said_of_the_photograph(first):
    row, column, radius = first.candidates.anatomy.disc
    (old := editable(first)).apply(Edit("disc", disc=(row + 9, column, radius)))
    old.apply(Edit("note", note="drusen", micrometres=9))
    new = renew(old).snapshot
    assert new.candidates.anatomy.disc == (row + 9, column, radius)
    assert (new.draft.note, new.document.micrometres) == ("drusen", 9)


@pytest.mark.parametrize("has_closed", [False, True])
def test_a_grader_s_vessel_that_the_network_missed_is_carried_if_it_is_seen(first, has_closed):
    chosen = far_vessel(first, vein=True, power=0.5)
    (graded := editable(first)).apply(decide("accept", chosen, present=True, vein=True))
    later = traced(altered.erased(first.snapshot, chosen))
    if not has_closed:  # as if its network had overlooked the vessel
        later.snapshot = replace(later.snapshot, pixels=first.snapshot.pixels)
    carry(graded, later)
    drawn = later.reconstruction.selected & later.reconstruction.vein & ~later.candidates.is_link
    gaps = KDTree(later.candidates.paths.taking(drawn).points).query(
        first.candidates.paths.taking(chosen).points
    )[0]
    assert np.mean(gaps < 3) < 0.3 if has_closed else np.mean(gaps < 3) > 0.9
    assert (later.snapshot.draft.values == FREE).all() and not later.snapshot.draft.edit_count
