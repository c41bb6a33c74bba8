from dataclasses import replace

import numpy as np
import pytest
from conftest import SAMPLES, editable

from napari_vesselunc import decide, reconstruct, save_review
from napari_vesselunc.cli import main
from napari_vesselunc.io.costs_file import read_costs
from napari_vesselunc.learn.max_margin import Example


def save_reviews(solved, folder, present):
    """A simulated clinic that wants all the faintest drawn twigs, or none of them."""
    drawn = np.flatnonzero(solved.reconstruction.selected & ~solved.candidates.is_link)
    faint = drawn[np.argsort(solved.candidates.probability[drawn])[:36]]
    for k in range(3):
        review = editable(solved)
        review.origin = replace(review.origin, fingerprint=str(k))
        review.apply(decide("simulated", faint[k::3], present=present))
        save_review(review, folder / f"{k}.vesselunc")


def test_term_totals_give_the_energy(phantom_review):
    each = Example.of(phantom_review.candidates, phantom_review.draft.allowed())
    best = phantom_review.reconstruction
    costs = [phantom_review.costs[name] for name in each.terms.names]
    assert each.totals(best.states) @ costs == pytest.approx(best.energy)


def test_learning_a_clinics_habit(solved_sample, tmp_path, capsys):
    save_reviews(solved_sample, tmp_path, present=False)
    model = tmp_path / "model.json"
    assert main(["learn", str(tmp_path), "-o", str(model)]) == 0
    assert "100% of the decisions wrong before" in capsys.readouterr().out
    assert read_costs(model) != solved_sample.costs
    after = reconstruct(SAMPLES / "retina.jpg", costs=model, sampler="none")
    assert after.reconstruction.selected.sum() < solved_sample.reconstruction.selected.sum()


def test_what_nobody_decided_has_no_margin(sample_review):
    edge = int(np.flatnonzero(~sample_review.candidates.is_link)[0])
    sample_review.apply(decide("vein", [edge], present=True, vein=True))
    margins = Example.of(sample_review.candidates, sample_review.draft.allowed()).margins
    assert np.argwhere(margins).tolist() == [[edge, 0], [edge, 1], [edge, 3]]


def test_a_model_that_is_no_better_is_not_written(solved_sample, tmp_path):
    save_reviews(solved_sample, tmp_path, present=True)
    assert main(["learn", str(tmp_path), "-o", str(tmp_path / "model.json")]) == 1
    assert not (tmp_path / "model.json").exists()


def test_too_few_reviews(tmp_path, capsys):
    assert main(["learn", str(tmp_path), "-o", str(tmp_path / "model.json")]) == 1
    assert "needs 3 reviews" in capsys.readouterr().err
