import errno
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import SAMPLES
from PIL import Image

from napari_vesselunc import InputError, decide, reconstruct
from napari_vesselunc.io import autosave
from napari_vesselunc.io.costs_file import read_costs
from napari_vesselunc.io.folders import expert_tracing, files_in
from napari_vesselunc.io.inputs import open_for_editing
from napari_vesselunc.settings import Settings

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture
def photograph(tmp_path):
    return Path(shutil.copy(SAMPLES / "phantom.png", tmp_path / "œil 1.v2.PNG"))


def rejecting(path, *edges):
    review = open_for_editing(path, Settings())
    for edge in edges:
        review.apply(decide("reject", [edge], present=False))
    return review


def test_reopening_restores_the_undo_history_and_the_log(photograph):
    rejecting(photograph, 1, 2).undo()
    again = rejecting(photograph)
    assert (again.edit_count, again.can_redo) == (1, True)
    assert all(edit.who and edit.when for edit in again.log)


def test_a_review_follows_a_moved_photograph_and_ignores_new_weights(photograph, tmp_path):
    first = rejecting(photograph, 1)
    moved = photograph.rename(tmp_path / "elsewhere.png")
    assert reconstruct(moved, sampler="none", weights=tmp_path / "no such network").log == first.log


def test_a_read_only_folder(photograph, monkeypatch):
    write = autosave.write_atomically

    def refusing(path, data):
        if path.parent == photograph.parent:
            raise PermissionError(errno.EACCES, "Permission denied")
        write(path, data)

    rejecting(photograph, 1)
    monkeypatch.setattr(autosave, "write_atomically", refusing)
    rejecting(photograph, 2)
    assert rejecting(photograph).edit_count == 2


def test_a_full_disk_refuses_the_edit_and_keeps_the_file(photograph, monkeypatch):
    review = rejecting(photograph, 1)

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(InputError, match="no space left"):
        patch.setattr(os, "fsync", full)
        review.apply(decide("reject", [2], present=False))
    assert review.edit_count == rejecting(photograph).edit_count == 1
    review.apply(decide("reject", [3], present=False))
    assert rejecting(photograph).edit_count == 2
    assert len(list(photograph.parent.iterdir())) == 2


def test_a_second_window_cannot_overwrite(photograph):
    late, first = rejecting(photograph), rejecting(photograph, 1)
    with pytest.raises(InputError, match="another window"):
        late.apply(decide("reject", [2], present=False))
    assert rejecting(photograph).log == first.log


def test_a_changed_photograph_is_noticed_and_its_review_is_kept(photograph):
    old = rejecting(photograph, 1)
    Image.fromarray(np.asarray(Image.open(photograph))[::-1]).save(photograph)
    assert "has changed" in reconstruct(autosave.beside(photograph), sampler="none").notice
    new = rejecting(photograph, 2)
    assert "has changed" in new.notice and len(new.log) == 1
    (kept,) = photograph.parent.glob("*earlier*")
    assert reconstruct(kept, sampler="none").log == old.log


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ({"version": 2}, "newer"),
        ({"log": [{"action": "reject", "decisions": [[10**6, "present", False]]}]}, "damaged"),
        ({"states": "none"}, "at states"),
    ],
)
def test_a_bad_review_gets_a_plain_message(tmp_path, damage, message):
    data = json.loads((FIXTURES / "review-1.vesselunc").read_text())
    (path := tmp_path / "a.vesselunc").write_text(json.dumps(data | damage))
    with pytest.raises(InputError, match=message):
        reconstruct(path)


def test_format_version_1_opens_whole():
    review = reconstruct(FIXTURES / "review-1.vesselunc", sampler="none")
    assert [edit.action for edit in review.log] == [
        "reject",
        "draw",
        "move the disc",
        "undo",
        "status",
    ]
    assert (review.status, review.note, review.edit_count) == ("second opinion", "hazy", 2)
    assert not review.reconstruction.selected[review.log[0].decisions[0].edge]
    assert review.reconstruction.selected[len(review.base)]
    costs = FIXTURES / "costs-1.json"
    assert read_costs(costs) == json.loads(costs.read_text())["costs"]


def test_a_drive_folder_is_understood(tmp_path):
    names = [
        "images/01_test.tif",
        "mask/01_test_mask.gif",
        "1st_manual/01_manual1.gif",
        "2nd_manual/01_manual2.gif",
    ]
    for name in names:
        (tmp_path / "test" / name).parent.mkdir(parents=True)
        (tmp_path / "test" / name).touch()
    (photograph,) = files_in(tmp_path)
    assert expert_tracing(photograph) == tmp_path / "test" / names[2]
