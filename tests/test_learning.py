from dataclasses import replace

import numpy as np
import pytest
from conftest import SAMPLES, change_document, editable

from napari_vesselunc import decide, reconstruct, save_review
from napari_vesselunc.cli import main
from napari_vesselunc.learn.checks import Check, recalibrated
from napari_vesselunc.learn.max_margin import Example


def save_reviews(solved, folder, habit):
    """A simulated clinic that only ever does one thing, to the most doubtful vessels."""
    best, marginals, segment = solved.reconstruction, solved.marginals, ~solved.candidates.is_link
    pool, score, values = {
        "remove": (best.selected, marginals.present, {"present": False}),
        "add": (~best.selected, -marginals.present, {"present": True}),
        "recolour": (
            best.selected & ~best.vein,
            marginals.by_kind[:, 0],
            {"present": True, "vein": True},
        ),
        "confirm": (best.selected, marginals.present, {"present": True}),
    }[habit]
    edges = np.flatnonzero(pool & segment)
    for k in range(3):
        review = editable(solved)
        change_document(
            review, subject=replace(review.snapshot.document.subject, fingerprint=str(k))
        )
        review.apply(decide("simulated", edges[np.argsort(score[edges])[k : 24 + k]], **values))
        save_review(review, folder / f"{k}.vesselunc")


def test_term_totals_give_the_energy(phantom_review):
    each = Example.of(phantom_review.candidates, phantom_review.snapshot.draft.allowed())
    best = phantom_review.reconstruction
    costs = [phantom_review.snapshot.document.costs[name] for name in each.terms.names]
    assert each.totals(best.states) @ costs == pytest.approx(best.energy)


@pytest.mark.parametrize("habit", ["remove", "add", "recolour"])
def test_a_one_sided_habit_moves_the_model_a_little(solved_sample, tmp_path, capsys, habit):
    save_reviews(solved_sample, tmp_path, habit)
    model = tmp_path / "model.json"
    status = main(["learn", str(tmp_path), "-o", str(model)])
    assert "decisions wrong before" in capsys.readouterr().out
    assert model.exists() == (status == 0) and (status == 0 or habit == "recolour")
    if status == 0:
        after = reconstruct(SAMPLES / "retina.jpg", costs=model, samples=512)
        length = solved_sample.candidates.paths.lengths * ~solved_sample.candidates.is_link
        old, new = solved_sample.reconstruction, after.reconstruction
        changed = (old.selected != new.selected) | (old.vein != new.vein)
        assert 0 < length @ changed < 0.1 * length @ old.selected
        moved = length @ (
            new.vein * 1 - old.vein if habit == "recolour" else new.selected * 1 - old.selected
        )
        assert (moved < 0) == (habit == "remove")
        drift = np.abs(after.marginals.present - solved_sample.marginals.present)
        assert np.average(drift, weights=length) < 0.08


@pytest.mark.parametrize("factor", [0.6, 2.0])
def test_recalibration_undoes_a_change_of_confidence(phantom_review, factor):
    costs = phantom_review.snapshot.document.costs
    scaled = {name: factor * cost for name, cost in costs.items()}
    assert recalibrated(scaled, costs, [Check(phantom_review.snapshot.document)]) == pytest.approx(
        costs, rel=0.08
    )


def test_what_nobody_decided_has_no_margin(sample_review):
    edge = int(np.flatnonzero(~sample_review.candidates.is_link)[0])
    sample_review.apply(decide("vein", [edge], present=True, vein=True))
    margins = Example.of(sample_review.candidates, sample_review.snapshot.draft.allowed()).margins
    assert np.argwhere(margins).tolist() == [[edge, 0], [edge, 1], [edge, 3]]


def test_a_model_that_is_no_better_is_not_written(solved_sample, tmp_path):
    save_reviews(solved_sample, tmp_path, "confirm")
    assert main(["learn", str(tmp_path), "-o", str(tmp_path / "model.json")]) == 1
    assert not (tmp_path / "model.json").exists()


def test_too_few_reviews(tmp_path, capsys):
    assert main(["learn", str(tmp_path), "-o", str(tmp_path / "model.json")]) == 1
    assert "needs 3 reviews" in capsys.readouterr().err
