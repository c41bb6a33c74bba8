"""The order of the editor's work, with no Qt, threads or waiting."""

import shutil

import numpy as np
import pytest
from conftest import SAMPLES
from hypothesis import given
from hypothesis import strategies as st
from stepped import Stepped

from napari_vesselunc import decide
from napari_vesselunc.graph.edits import Edit


@pytest.fixture
def graphs(tmp_path):
    return [shutil.copy(SAMPLES / "small_graph.json", tmp_path / f"{k}.json") for k in "ab"]


def sampling(path):
    return Stepped(path, sampler="gibbs", samples=64)


def test_a_snapshot_never_changes(graphs):
    editor = Stepped(graphs[0])
    first = editor.snapshot
    states = first.reconstruction.states.copy()
    editor.reject(0).finish()
    assert not first.document.log and np.array_equal(first.reconstruction.states, states)
    assert not editor.snapshot.reconstruction.selected[0] and states[0]


def test_samples_of_an_earlier_revision_are_dropped(graphs):
    editor = sampling(graphs[0])
    editor.background.run()
    late, editor.owner.waiting = editor.owner.waiting, []
    editor.reject(0)
    editor.owner.waiting += late
    editor.owner.run()
    assert editor.snapshot.marginals is None
    assert editor.finish().snapshot.marginals.present[0] == 0


def test_a_note_keeps_the_samples(graphs):
    editor = sampling(graphs[0]).finish()
    marginals = editor.snapshot.marginals
    editor.edit(lambda _: Edit("write a note", note="hazy"))
    assert editor.finish().snapshot.marginals is marginals and editor.findings.questions is not None


def test_an_edit_goes_to_the_review_that_was_shown(graphs):
    editor = Stepped(graphs[0])
    editor.edit(lambda _: decide("reject", [1], present=False))
    editor.open(graphs[1])
    editor.edit(lambda _: decide("reject", [2], present=False))  # while nothing is shown
    assert editor.snapshot is None
    assert editor.finish().rejected == [] and Stepped(graphs[0]).rejected == [1]


def test_an_answer_to_an_outdated_question_is_dropped(graphs):
    editor = Stepped(graphs[0])
    editor.apply(decide("first", [1], present=False))
    editor.apply(decide("bounce", [2], present=False))
    assert editor.finish().rejected == [1]


def test_closing_saves_what_was_asked_and_takes_no_more(graphs):
    editor, heard = sampling(graphs[0]), []
    editor.listen(lambda: heard.append(editor.snapshot))
    editor.edit(lambda _: decide("reject", [1], present=False))
    editor.close()
    editor.reject(2).finish()
    assert Stepped(graphs[0]).rejected == [1] and not heard


def test_pause_stop_and_rerun(graphs):
    editor = Stepped(graphs[0], sampler="gibbs", samples=6000)
    editor.show(paused=True)
    assert editor.finish().findings.sampling and editor.snapshot.marginals.count < 6000
    editor.stop_sampling()
    editor.show(paused=False)
    assert not editor.finish().findings.sampling and editor.snapshot.marginals.count < 6000
    editor.sample_again()
    assert editor.finish().snapshot.marginals.count == 6000


def test_few_samples_claim_no_precision(graphs):
    editor = Stepped(graphs[0], sampler="gibbs", samples=6000).finish()
    assert 0 < editor.snapshot.marginals.standard_error < 0.05
    editor.show(asking=True)
    early = editor.reject(0).snapshot.marginals
    assert early.count and (early.standard_error, early.r_hat, early.converged) == (
        None,
        None,
        False,
    )


@given(
    st.lists(
        st.sampled_from([*range(7), "undo", "open", "writer", "owner", "background"]), max_size=30
    )
)
def test_any_order_ends_with_results_of_the_saved_revision(tmp_path_factory, moves):
    path = shutil.copy(SAMPLES / "small_graph.json", tmp_path_factory.mktemp("order") / "a.json")
    editor, expected = sampling(path), []
    editor.show(tab="Measure")
    for move in moves:
        if move == "open":
            editor.open(path)
        elif move in ("writer", "owner", "background"):
            if move == "background":  # which always waits for the writer
                editor.writer.run()
            getattr(editor, move).run()
        elif move == "undo":
            expected = expected[:-1] if editor.snapshot else expected
            editor.undo()
        else:
            expected += [move] * bool(editor.snapshot)
            editor.edit(lambda _, edge=move: decide("reject", [edge], present=False))
    snapshot = editor.finish().snapshot
    assert editor.rejected == Stepped(path).rejected == sorted(set(expected))
    assert (snapshot.marginals.present == 0)[editor.rejected].all() and not editor.busy
    length = next(
        m.value for m in editor.findings.measurements if m.key.column == "length_all_whole"
    )
    assert bool(length) == snapshot.reconstruction.selected.any()
