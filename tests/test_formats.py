"""What users stored opens whole. `pinned.json` holds what the release that wrote each file saw."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from conftest import SAMPLES, change_document

from napari_vesselunc import InputError, measurements, reconstruct, save_review
from napari_vesselunc.graph.calibres import edge_widths
from napari_vesselunc.graph.edits import Edit, Site
from napari_vesselunc.io.costs_file import read_costs
from napari_vesselunc.io.exports.graph_json import provenance
from napari_vesselunc.io.review_file import encoded, read_review
from napari_vesselunc.review.document import Reading
from napari_vesselunc.review.edits.sketch import record

FIXTURES = Path(__file__).parent / "fixtures"
PINNED = json.loads((FIXTURES / "pinned.json").read_text())


@pytest.mark.parametrize("name", PINNED)
def test_a_stored_review_opens_whole_and_again_once_saved(name, tmp_path):
    save_review(reconstruct(FIXTURES / name, sampler="none"), tmp_path / name)
    for path in FIXTURES / name, tmp_path / name:
        snapshot = reconstruct(path, sampler="none").snapshot
        draft, best = snapshot.draft, snapshot.reconstruction
        assert PINNED[name] == {
            "decisions": [
                [*cell, draft.values[*cell]] for cell in np.argwhere(draft.values >= 0).tolist()
            ],
            "states": "".join(map(str, best.states)),
            "energy": pytest.approx(best.energy),
            "status": draft.status,
            "note": draft.note,
            "micrometres": snapshot.document.micrometres,
            "edits": draft.edit_count,
            "can_redo": snapshot.document.can_redo,
            "length": pytest.approx(draft.candidates.paths.lengths[best.selected].sum()),
        }
    assert json.loads(path.read_text())["version"] == 2


def test_a_version_1_review_is_measured_again_but_for_widths_set_by_hand(tmp_path, solved_phantom):
    name = "review-1-done.vesselunc"
    alone = reconstruct(FIXTURES / name, sampler="none")
    assert "measured again" in next(
        m.reason for m in measurements(alone) if m.key.name == "calibre"
    )
    shutil.copy(FIXTURES / name, tmp_path / "phantom.png.vesselunc")
    review = reconstruct(shutil.copy(SAMPLES / "phantom.png", tmp_path), sampler="none")
    assert review.reconstruction.energy == pytest.approx(PINNED[name]["energy"])
    (by_hand,) = (edit.drawn for edit in review.snapshot.document.log if edit.action == "set width")
    assert edge_widths(review.candidates)[[d.edge for d in by_hand]] == pytest.approx(
        by_hand[0].width
    )
    old, new = (
        next(m.value for m in measurements(r) if m.key.column == "calibre_all_whole")
        for r in (review, solved_phantom)
    )
    assert old / review.snapshot.document.micrometres == pytest.approx(new, rel=0.06)


def test_a_learned_model_of_version_1_and_what_a_review_was_made_with(tmp_path):
    costs = Path(shutil.copy(FIXTURES / "costs-1.json", tmp_path))
    assert read_costs(costs) == json.loads(costs.read_text())["costs"]
    save_review(
        reconstruct(SAMPLES / "phantom.png", costs=costs, sampler="none"),
        saved := tmp_path / "a.vesselunc",
    )
    costs.unlink()
    made = provenance(reconstruct(saved, sampler="none").snapshot)
    assert (made["costs"], made["vessels"]) == ("costs-1.json", "network") and made["weights"]


def test_widths_sites_and_graders_are_kept(phantom_review, tmp_path):
    review, site = phantom_review, Site(3, "confirmed", ((1, 2), (3, 4)), (((5, 6), (7, 8)),))
    drawn = record(review.candidates, 3)
    review.apply(
        Edit(
            "walls",
            drawn=(replace(drawn, widths=(None, *[(4.5, 0.25)] * (len(drawn.path) - 1))),),
            sites=(site,),
        )
    )
    reading = Reading("c", "Third", "adjudicator", ("a", "b"))
    change_document(review, reading=reading)
    save_review(review, path := tmp_path / "a.vesselunc")
    again = read_review(path)
    assert (again.reading, again.draft.sites) == (reading, {3: site})
    edited = again.draft.candidates
    measured = (edited.anatomy.widths == (4.5, 0.25)).all(axis=1)
    assert edited.paths.owner[measured].tolist() == [3] * (len(drawn.path) - 1)
    path.write_bytes(encoded(replace(again, steps=(again.draft,), cursor=0, log=())))
    np.testing.assert_array_equal(read_review(path).unedited.anatomy.widths, edited.anatomy.widths)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda d: d.update(version=3), "newer"),
        (lambda d: d.update(unheard_of=1), "newer"),
        (lambda d: d.update(log=[{"action": "new", "unheard_of": 1}]), "newer"),
        (lambda d: d["costs"].update({"unheard of": 1}), "newer"),
        (lambda d: d["costs"].pop("link"), "no cost for: link"),
        (
            lambda d: d.update(log=[{"action": "x", "decisions": [[10**6, "present", False]]}]),
            "no edge",
        ),
        (lambda d: d.update(states="none"), "at states"),
        (lambda d: d["states"].pop(), "damaged"),
        (lambda d: d["candidates"]["positions"].clear(), "damaged"),
    ],
)
def test_a_bad_review_gets_a_plain_message(phantom_review, tmp_path, damage, message):
    damage(data := json.loads(encoded(phantom_review.snapshot.document)))
    (path := tmp_path / "a.vesselunc").write_text(json.dumps(data))
    with pytest.raises(InputError, match=message):
        reconstruct(path)
