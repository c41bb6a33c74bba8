"""Whose reading opens, where it is kept, and that none is lost."""

import errno
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import SAMPLES
from PIL import Image
from stepped import Stepped

from napari_vesselunc import InputError, reconstruct
from napari_vesselunc.io.folders import expert_tracing, files_in
from napari_vesselunc.io.images.photograph import Photograph, read_photograph
from napari_vesselunc.io.store import saver

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture
def photograph(tmp_path):
    (tmp_path / "study").mkdir()
    return Path(shutil.copy(SAMPLES / "phantom.png", tmp_path / "study/œil 1.v2.PNG"))


@pytest.fixture
def graph(tmp_path):
    """Is kept like a photograph, and opens sooner."""
    (tmp_path / "study").mkdir()
    return Path(shutil.copy(SAMPLES / "small_graph.json", tmp_path / "study/eye.json"))


@pytest.fixture
def unwritable(monkeypatch):
    """A set of folders that refuse all changes, as permissions do not for root."""
    folders = set()

    def guard(owner, name, paths):
        real = getattr(owner, name)

        def guarded(first, *others, **options):
            if any(path.is_relative_to(folder) for path in paths(first) for folder in folders):
                raise OSError(errno.EROFS, "Read-only file system")
            return real(first, *others, **options)

        monkeypatch.setattr(owner, name, guarded)

    guard(saver, "write_atomically", list)
    for name in "rename", "mkdir", "unlink":
        guard(Path, name, lambda path: [path])
    return folders


def beside(path):
    return path.with_name(f"{path.name}.vesselunc")


def test_reopening_restores_the_undo_history_and_the_log(photograph):
    editor = Stepped(photograph).reject(1, 2)
    editor.undo()
    editor.write()
    again = Stepped(photograph, weights=photograph.parent / "no such network").snapshot.document
    assert (again.draft.edit_count, again.can_redo) == (1, True)
    assert all(edit.who and edit.when for edit in again.log)


def test_copies_of_a_folder_have_independent_readings(photograph):
    copy = shutil.copytree(photograph.parent, photograph.parent.with_name("copy")) / photograph.name
    Stepped(photograph).reject(1)
    second = Stepped(copy)
    assert second.rejected == [] and second.view.offer is None
    second.reject(2)
    assert (Stepped(photograph).rejected, Stepped(copy).rejected) == ([1], [2])
    pixels = read_photograph(photograph).pixels
    assert not reconstruct(pixels, sampler="none").snapshot.document.log
    assert Stepped(lambda: Photograph(pixels)).rejected == []


def test_each_grader_has_a_reading_of_their_own(graph):
    Stepped(graph, grader="First").reject(1)
    second = Stepped(graph, grader="Second/2")
    assert second.rejected == [] and "First" in second.view.message
    second.reject(2)
    assert [Stepped(graph, grader=name).rejected for name in ("first", "Second/2", None)] == [
        [1],
        [2],
        [],
    ]
    assert Stepped(graph).view.offer is None  # which would end the blinding
    for grader, edge in (None, 1), ("Second/2", 2):
        assert reconstruct(graph, sampler="none", grader=grader).snapshot.draft.values[edge, 0] == 0


@pytest.mark.parametrize("place", ["study/renamed.json", "elsewhere.json"])
def test_a_moved_photograph_is_offered_its_reading(graph, tmp_path, home, place):
    Stepped(graph).reject(1)
    moved = graph.rename(tmp_path / place)
    shutil.rmtree(home if "study" in place else graph.parent)  # either trace of it will do
    editor = Stepped(moved)
    assert editor.rejected == [] and "eye.json" in editor.view.message
    assert editor.take_offer().rejected == [1]
    again = Stepped(moved)
    assert again.rejected == [1] and again.view.offer is None


def test_starting_again_in_a_read_only_folder(graph, unwritable, home):
    Stepped(graph).reject(1, 2)
    unwritable.add(graph.parent)
    editor = Stepped(graph)
    editor.reopen(afresh=True)
    assert str(home) in editor.write().reject(3).view.message
    assert Stepped(graph).rejected == [3]
    assert reconstruct(graph, sampler="none").snapshot.draft.edit_count == 1
    unwritable.clear()
    assert not Stepped(graph).reject(4).whereabouts
    shutil.rmtree(home)
    assert Stepped(graph).rejected == [3, 4]
    (kept,) = graph.parent.glob("*earlier*")
    assert Stepped(kept).rejected == [1, 2]


def test_a_damaged_or_read_only_user_folder_is_no_obstacle(graph, unwritable, home):
    Stepped(graph).reject(1)
    for copy in home.rglob("*.vesselunc"):
        copy.write_bytes(copy.read_bytes()[:99])
    unwritable.add(home)
    assert not Stepped(graph).reject(2).view.message
    assert Stepped(graph).rejected == [1, 2]


def test_a_damaged_review_is_named_and_its_backup_is_offered(graph):
    Stepped(graph).reject(1)
    beside(graph).write_text("{")
    with pytest.raises(InputError, match=r"eye.json.vesselunc, cannot be used"):
        reconstruct(graph)
    assert Stepped(graph).take_offer().rejected == [1]


def test_a_full_disk_refuses_the_edit_and_keeps_the_file(graph, monkeypatch):
    editor = Stepped(graph).reject(1)

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        assert "no space left" in editor.reject(2).view.message
    assert editor.rejected == Stepped(graph).rejected == [1]
    editor.reject(3)
    assert Stepped(graph).rejected == [1, 3]
    assert len(list(graph.parent.iterdir())) == 2


@pytest.mark.parametrize("read_only", [False, True])
def test_a_second_window_cannot_overwrite(graph, unwritable, read_only):
    unwritable.update([graph.parent] * read_only)
    late, _ = Stepped(graph), Stepped(graph).reject(1)
    assert "Another window" in late.reject(2).view.message
    assert Stepped(graph).rejected == [1]


def test_a_review_saved_under_another_name_goes_on_there(graph):
    editor = Stepped(graph).reject(1)
    editor.save_as(other := graph.with_name("other.vesselunc"))
    editor.reject(2)
    assert (Stepped(graph).rejected, Stepped(other).rejected) == ([1], [1, 2])


def test_a_changed_photograph_is_noticed_and_its_review_is_kept(photograph):
    Stepped(photograph).reject(1)
    Image.fromarray(np.asarray(Image.open(photograph))[::-1]).save(photograph)
    assert "has changed" in Stepped(beside(photograph)).view.message
    new = Stepped(photograph)
    assert "has changed" in new.view.message and new.reject(2).rejected == [2]
    (kept,) = photograph.parent.glob("*earlier*")
    assert Stepped(kept).rejected == [1]


@pytest.mark.parametrize("recorded", ["here", "a copy", "gone"])
def test_a_version_1_review_that_is_only_in_the_user_folder(photograph, home, recorded):
    data = json.loads((FIXTURES / "review-1.vesselunc").read_text())
    paths = {"here": photograph, "a copy": SAMPLES / "phantom.png", "gone": home / "gone.png"}
    data["photograph"]["path"] = str(paths[recorded])
    (home / "reviews").mkdir()
    (home / f"reviews/{data['photograph']['fingerprint']}.vesselunc").write_text(json.dumps(data))
    editor = Stepped(photograph)
    assert (bool(editor.rejected), bool(editor.view.offer)) == (
        recorded == "here",
        recorded == "gone",
    )
    if recorded == "here":
        editor.reject(1)
        assert Stepped(beside(photograph)).rejected == [1, 12]


def test_a_drive_folder_is_understood(tmp_path):
    names = ["images/01_test.tif", "mask/01_test_mask.gif", "1st_manual/01_manual1.gif"]
    for name in names:
        (tmp_path / "test" / name).parent.mkdir(parents=True)
        (tmp_path / "test" / name).touch()
    (photograph,), passed_over = files_in(tmp_path)
    assert expert_tracing(photograph) == tmp_path / "test" / names[2] and len(passed_over) == 2
