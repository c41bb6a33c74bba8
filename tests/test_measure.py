"""Measurements against formulae, and against figures small enough to work out by hand."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import measurements_phantom as phantom
from benchmarks.measurements_phantom import DISC, Vessel, exact_candidates, eye, truth, wave
from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.polylines import Polylines
from napari_vesselunc.measure import Measurer
from napari_vesselunc.measure.keys import QUANTITIES
from training.expert_trees import from_masks, painted

seeded = settings(max_examples=12, deadline=None, derandomize=True, database=None)


def measured(candidates, states, samples=None, micrometres=None):
    return {m.key.column: m for m in Measurer(candidates, micrometres).measure(states, samples)}


def line(start, reach, width=5.0, kind=0, parent=None):
    return Vessel(*wave(start, reach, 0, 1), width, kind, parent)


def spokes(widths, kind=0):
    ways = np.exp(2j * np.pi * np.arange(len(widths)) / len(widths))
    return [line(DISC + 40 * way, 250 * way, w, kind) for way, w in zip(ways, widths, strict=True)]


def only(vessel, column):
    return measured(*exact_candidates([vessel], 20))[column].value


@seeded
@given(st.floats(0, 360), st.floats(0.6, 4), st.integers(0, 1000))
def test_the_phantom_is_measured_right_at_any_rotation_size_and_cutting(degrees, scale, seed):
    candidates, states = exact_candidates(eye(), degrees, scale, seed)
    measurer = Measurer(candidates)
    for key, value in zip(measurer.keys, measurer.values(states[None])[0], strict=True):
        expected = truth()[key[:3]] * scale ** QUANTITIES[key.name].power
        tolerance = 0.025 if key.name in ("tortuosity_curvature", "fractal_dimension") else 0.005
        if QUANTITIES[key.name].only:
            tolerance = 0.015  # a trunk leans a little on its branches
        if key.name == "tortuosity_curvature" and key.zone != "whole":
            tolerance = 0.1  # a zone cuts off slivers of turns, too slight to count
        assert value == pytest.approx(expected, rel=tolerance, nan_ok=True), key


def test_the_phantom_is_measured_right_from_its_pixels():
    masks, disc = phantom.masks(17, 1), (*phantom.placed(DISC, 17, 1), phantom.DISC_RADIUS)
    found = measured(*from_masks(*painted(masks["field"], masks["artery"], masks["vein"]), disc))
    errors = {
        column: abs(m.value / expected - 1)
        for column, m in found.items()
        if (expected := truth()[m.key[:3]]) > 0
    }
    assert np.median(list(errors.values())) < 0.01
    assert errors["crossings_all_whole"] == errors["bifurcations_all_whole"] == 0
    # The kinks that thinning leaves at crossings and tips would double these.
    assert errors["tortuosity_curvature_all_whole"] < 0.15
    assert errors["tortuosity_density_all_whole"] < 0.15


def test_knudtson_sorts_again_each_round_and_takes_only_the_six_widest():
    # 0.88 × hypot gives 17.622, 7.571 and 7.467; then 16.842 with 7.571 carried; then 16.249.
    found = measured(*exact_candidates(spokes([20, 1, 7, 0.5, 6, 6, 5, 0.7])))
    assert found["crae_B"].value == pytest.approx(16.249, abs=0.004)
    # 9.547, 8.603 and 12.092; without sorting these, the result would be 16.128.
    found = measured(*exact_candidates(spokes([10, 9, 9, 9, 1, 1], kind=1)))
    assert found["crve_B"].value == pytest.approx(16.175, abs=0.002)


def test_a_wide_stub_with_no_measured_point_hardly_moves_the_equivalent():
    candidates, states = exact_candidates(spokes([9, 8, 7, 6, 5, 20]))
    anatomy, owner = candidates.anatomy, candidates.paths.owner
    unmeasured = np.where(anatomy.edges["width"][owner, None] == 20, np.nan, anatomy.widths)
    found = Measurer(replace(candidates, anatomy=replace(anatomy, widths=unmeasured))).measure(
        states
    )
    crae = next(m.value for m in found if m.key.column == "crae_B")
    ordinary = measured(*exact_candidates(spokes([9, 8, 7, 6, 5, 5.5])))["crae_B"].value
    assert crae == pytest.approx(ordinary, rel=0.04)


def test_a_half_circle():
    half = np.pi / 2 - 10 / 90  # of the angle, without the ends
    arc = Vessel(90 * np.exp(1j * np.linspace(0, np.pi, 4001)), np.zeros(4001), 5.0)
    assert only(arc, "tortuosity_arc_chord_all_whole") == pytest.approx(
        half / np.sin(half), rel=1e-3
    )
    assert only(arc, "tortuosity_curvature_all_whole") == pytest.approx(1 / 90, rel=1e-3)
    assert only(arc, "tortuosity_density_all_whole") == 0


def test_grisans_density_of_four_half_waves():
    points, curvature = wave(-200, 400, 30, 2)
    length, lead = (
        Vessel(points, curvature, 5.0).along[-1],
        10 * np.exp(1j * np.arctan(0.3 * np.pi)),
    )
    ends = np.linspace(points[0] - lead, points[0], 1000), np.linspace(200, 200 + lead, 1000)
    vessel = Vessel(np.r_[ends[0], points[::2], ends[1]], curvature, 5.0)  # the leads are left out
    expected = 3 / 4 / length * 4 * (length / 400 - 1)
    assert only(vessel, "tortuosity_density_all_whole") == pytest.approx(expected, rel=5e-3)


def test_the_fractal_dimension_of_a_circle_is_one_and_of_a_filled_square_near_two():
    ring = Vessel(330 * np.exp(1j * np.linspace(0, 2 * np.pi, 4001)), np.zeros(4001), 5.0)
    assert only(ring, "fractal_dimension_all_whole") == pytest.approx(1, abs=0.01)
    hatching = [line(row - 260j, 520j) for row in np.linspace(-260, 260, 131)]
    sides = 2.0 ** np.arange(3, 8)
    boxes = (520 / sides) ** 2 + 4 / np.pi * 2 * 520 / sides + 1  # the kinematic formula
    found = measured(*exact_candidates(hatching))["fractal_dimension_all_whole"].value
    assert found == pytest.approx(-np.polyfit(np.log(sides), np.log(boxes), 1)[0], rel=0.01)


def test_a_crossing_counts_for_the_kinds_in_it_and_a_shared_stretch_counts_once():
    weaving = wave(-12 + 200j, 24, 1, 1.4)[0]
    parts = [np.linspace(-60 + 160j, weaving[0], 1500), weaving[::4]]
    points = np.concatenate([*parts, np.linspace(weaving[-1], 60 + 240j, 1500)])
    vessels = [line(-100 + 200j, 200), Vessel(points, np.zeros(4001), 5.0)]
    found = measured(*exact_candidates([*vessels, line(-300, 100j, kind=1)]))
    assert [found[f"crossings_{k}_whole"].value for k in ("artery", "vein", "all")] == [1, 0, 1]


def test_a_scale_turns_pixels_into_micrometres():
    exact = exact_candidates(eye())
    pixels, scaled = measured(*exact), measured(*exact, micrometres=12.5)
    for column, factor, units in [
        ("crae_B", 12.5, ("px", "µm")),
        ("length_density_vein_C", 1 / 12.5, ("1/px", "1/µm")),
        ("area_density_all_B", 1, ("fraction", "fraction")),
    ]:
        assert scaled[column].value == pytest.approx(pixels[column].value * factor)
        assert (pixels[column].key.unit, scaled[column].key.unit) == units
    assert len(pixels) == len({m.key.label for m in pixels.values()}) == 122


@pytest.mark.parametrize("micrometres", [0, -1, np.nan, np.inf])
def test_an_impossible_scale_is_refused(micrometres):
    with pytest.raises(ValueError, match="positive"):
        Measurer(exact_candidates(eye())[0], micrometres)


def test_states_of_other_candidates_are_refused():
    candidates, states = exact_candidates(eye())
    with pytest.raises(ValueError, match="other candidates"):
        Measurer(candidates).values(states[None, 1:])


def test_what_cannot_be_had_is_empty_with_a_reason():
    candidates, states = exact_candidates(spokes([5, 6]))
    found = measured(candidates, states, states[None])
    assert found["crae_B"].reason == "fewer than 4 arteries pass through zone B"
    assert found["length_vein_whole"].reason == "no veins were found in the image"
    assert "no bifurcation" in found["branching_angle_all_C"].reason
    assert found["bifurcations_artery_whole"].value == 0
    for m in found.values():
        assert (m.value is None) == (m.low is None) == (m.high is None) == bool(m.reason)
    assert {m.value for m in measured(candidates, 0 * states).values()} == {None}


@pytest.mark.parametrize(
    ("disc", "reason"),
    [
        (None, "the optic disc was not found"),
        ((400, -60, 50), "less than a third of zone B is in view"),
    ],
)
def test_zones_need_a_disc_in_view(disc, reason):
    candidates, states = exact_candidates(eye())
    found = measured(replace(candidates, anatomy=replace(candidates.anatomy, disc=disc)), states)
    assert found["calibre_all_B"].reason == found["avr_B"].reason == reason
    assert found["length_all_whole"].value == pytest.approx(truth()["length", "all", "whole"], 1e-3)


def test_density_is_of_the_part_of_a_zone_that_is_in_view():
    candidates, states = exact_candidates(eye())
    on_rim = replace(candidates.anatomy, disc=(399.5, 399.5 - 384, 50))
    found = measured(replace(candidates, anatomy=on_rim), states)
    pixels = np.add.outer(np.arange(-400, 400), 1j * np.arange(-400, 400))
    area = ((abs(pixels) < 384) & (abs(abs(pixels + 384j) - 175) < 75)).sum()
    density = found["length_all_C"].value / area
    assert found["length_density_all_C"].value == pytest.approx(density, rel=0.02)


def test_a_node_that_a_person_added_does_not_widen_the_field():
    candidates, states = exact_candidates(eye())
    candidates.anatomy.nodes["rim"][-1] = max(candidates.shape)
    found = measured(candidates, states)["area_density_all_whole"].value
    assert found == pytest.approx(truth()["area_density", "all", "whole"], rel=0.005)


def test_a_graph_without_edges():
    empty = np.empty((0, 2))
    measurer = Measurer(
        Candidates((50, 50), empty, empty.astype(int), Polylines.of([]), empty[:, 0])
    )
    assert all(m.reason for m in measurer.measure(np.empty(0, np.int8), np.empty((3, 0), np.int8)))
    assert measurer.segment_table(np.empty(0, np.int8)) == []


@seeded
@given(st.integers(0, 1000))
def test_any_forest_of_the_papers_model_agrees_with_networkx(seed):
    rng, forest = np.random.default_rng(seed), nx.empty_graph(40, nx.DiGraph)
    positions = rng.uniform(0, 500, (40, 2))
    for node in range(1, 40):
        if forest.out_degree(parent := int(rng.integers(node))) < 2:
            forest.add_edge(parent, node)
    states = rng.integers(1, 3, forest.number_of_edges()).astype(np.int8)
    ends = np.where(states[:, None] == 1, forest.edges, np.array(forest.edges)[:, ::-1])
    candidates = Candidates((500, 500), positions, ends, Polylines.of(positions[ends]), states / 3)
    found, table = measured(candidates, states), Measurer(candidates).segment_table(states)

    assert found["bifurcations_all_whole"].value == sum(d == 3 for _, d in forest.degree)
    length = sum(np.linalg.norm(positions[a] - positions[b]) for a, b in forest.edges)
    assert found["length_all_whole"].value == pytest.approx(length, rel=1e-6)
    passing = sum(forest.in_degree(v) == forest.out_degree(v) == 1 for v in forest)
    assert len(table) == len(ends) - passing
    assert {(row["kind"], row["calibre_px"], row["length_B_px"]) for row in table} == {(None,) * 3}
    assert "widths" in found["calibre_all_whole"].reason
    assert "arteries from veins" in found["crae_B"].reason


def test_the_table_has_a_row_from_each_bifurcation_to_the_next():
    daughters = [line(120j, 100 * np.exp(1j * np.radians(a)), 4, 1, 0) for a in (60, 135)]
    candidates, states = exact_candidates([line(0, 120j, 6, 1), *daughters], scale=2)
    trunk, *branches = Measurer(candidates, micrometres=5).segment_table(states)
    assert (trunk["kind"], trunk["parent"], trunk["ends_in"]) == ("vein", None, "bifurcation")
    assert (trunk["start_col_px"], trunk["end_col_px"]) == (799.5, 799.5 + 240)
    assert [trunk["length_um"], trunk["calibre_um"]] == pytest.approx([1200, 60])
    assert trunk["branching_angle_degrees"] == pytest.approx(75)
    assert [(b["parent"], b["generation"], b["branching_angle_degrees"]) for b in branches] == [
        (0, 1, None)
    ] * 2


def test_intervals_follow_the_samples_and_narrow_as_they_agree():
    candidates, states = exact_candidates(eye())
    no_branches = np.where(candidates.anatomy.edges["width"] < 5, 0, states)
    least = measured(candidates, no_branches)["length_all_whole"].value
    doubtful = measured(candidates, states, np.array([states, no_branches]).repeat(500, axis=0))
    rare = measured(candidates, states, np.array([states, no_branches]).repeat([98, 2], axis=0))
    sure = measured(candidates, states, states[None])
    assert doubtful["length_all_whole"].low <= least < sure["length_all_whole"].low
    assert rare == sure
    for column, m in sure.items():
        if m.value:
            assert 0 <= doubtful[column].low <= m.low <= m.value <= m.high <= doubtful[column].high
            assert m.low < m.high or m.key.unit in ("vessels", "count")
    assert sure["tortuosity_arc_chord_all_B"].low >= 1
    assert measured(candidates, states, np.empty((0, len(states))))["crae_B"].low is None
