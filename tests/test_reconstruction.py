"""From photographs and graphs to graph.json, against the phantom's known trees."""

import json

import cv2
import networkx as nx
import numpy as np
import pytest
from conftest import SAMPLES

from napari_vesselunc import InputError, reconstruct
from napari_vesselunc.graph.candidates import SEGMENT_END, SEGMENT_OR_LINK, Anatomy, Candidates
from napari_vesselunc.graph.junctions import connected
from napari_vesselunc.graph.polylines import Polylines
from napari_vesselunc.io.exports.graph_json import result_graph
from napari_vesselunc.io.images.photograph import read_photograph
from napari_vesselunc.learn.labels import Labels
from napari_vesselunc.learn.scores import Scorer, calibration_error

TRUTH = json.loads((SAMPLES / "phantom_trees.json").read_text())


@pytest.fixture(scope="module")
def scorer():
    masks = {kind: np.zeros((800, 800), np.uint8) for kind in ("artery", "vein")}
    for vessel in TRUTH["vessels"]:
        line = np.round(vessel["path"]).astype(np.int32)[:, ::-1].copy()
        cv2.polylines(masks[vessel["kind"]], [line], False, 1, max(round(vessel["width"]) - 1, 1))
    artery, vein = masks["artery"] > 0, masks["vein"] > 0
    return Scorer(Labels(artery | vein, np.dstack([artery & ~vein, artery & vein, vein & ~artery])))


def test_the_retina_model_finds_the_phantoms_trees(solved_phantom, scorer):
    scores = scorer(solved_phantom.candidates, solved_phantom.reconstruction.states)
    assert scores["f1"] > 0.95 and scores["links_kept"] > 0.8
    assert scores["av_accuracy"] > 0.85 and scores["false_merges"] < 0.15
    anatomy = solved_phantom.candidates.anatomy
    assert anatomy.disc == pytest.approx(TRUTH["disc"], abs=15)
    assert anatomy.fovea == pytest.approx(TRUTH["fovea"], abs=15)


def test_direction_runs_away_from_the_disc(solved_phantom):
    edges = [
        e
        for e in result_graph(solved_phantom.snapshot)["edges"]
        if e["selected"] and len(e["path"]) > 30
    ]
    order = np.vstack([vessel["path"] for vessel in TRUTH["vessels"]])

    def place(point):
        return np.linalg.norm(order - point, axis=1).argmin()

    assert np.mean([place(edge["path"][10]) < place(edge["path"][20]) for edge in edges]) > 0.85


def test_the_papers_model_finds_the_phantoms_centrelines(scorer):
    review = reconstruct(SAMPLES / "phantom.png", model="paper", sampler="none")
    assert scorer(review.candidates, review.reconstruction.states)["f1"] > 0.93


def test_results_are_in_the_photographs_own_pixels(solved_phantom):
    pixels = np.pad(
        cv2.resize(read_photograph(SAMPLES / "phantom.png").pixels, (1600, 1600)),
        [(100, 0), (0, 0), (0, 0)],
    )
    row, col, radius = solved_phantom.candidates.anatomy.disc
    disc = reconstruct(pixels, sampler="none").candidates.anatomy.disc
    assert disc == pytest.approx((2 * row + 100, 2 * col, 2 * radius), abs=10)


def test_a_disc_out_of_view_is_null():
    crop = read_photograph(SAMPLES / "retina.jpg").pixels[:, 520:]
    assert result_graph(reconstruct(crop, sampler="none").snapshot)["graph"]["disc"] is None


def test_graph_json_keeps_the_contract(solved_sample):
    graph = nx.node_link_graph(
        json.loads(json.dumps(result_graph(solved_sample.snapshot))), edges="edges"
    )
    chosen = graph.edge_subgraph(edge[:2] for edge in graph.edges(data="selected") if edge[2])
    assert nx.is_branching(chosen) and max(degree for _, degree in chosen.out_degree) == 2
    assert (
        graph.graph["lower_bound"]
        <= graph.graph["energy"]
        <= graph.graph["lower_bound"] * (1 - 1.1e-4)
    )
    for source, target, edge in graph.edges(data=True):
        assert edge["path"][0] == pytest.approx(
            [graph.nodes[source][k] for k in ("row", "col")], abs=0.02
        )
        assert 0 <= edge["marginal_forward"] <= edge["marginal"] <= 1
        if edge["selected"]:
            assert {e["kind"] for *_, e in chosen.out_edges(target, data=True)} <= {edge["kind"]}


def written(tmp_path, change):
    data = json.loads((SAMPLES / "small_graph.json").read_text())
    change(data)
    (path := tmp_path / "graph.json").write_text(json.dumps(data))
    return path


def test_ids_fixed_values_and_swapped_ends(tmp_path):
    def change(data):
        for node in data["nodes"]:
            node["id"] = f"n{node['id']}"
        for edge in data["edges"]:
            edge["source"], edge["target"] = f"n{edge['target']}", f"n{edge['source']}"
        data["edges"][0]["fixed"], data["edges"][3]["fixed"] = False, True

    edges = result_graph(reconstruct(written(tmp_path, change), sampler="exact").snapshot)["edges"]
    assert [(edges[k]["fixed"], edges[k]["selected"], edges[k]["marginal"]) for k in (0, 3)] == [
        (False, False, 0),
        (True, True, 1),
    ]
    assert (edges[0]["source"], edges[0]["path"][0]) == ("n1", (50, 40))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda d: [e.update(fixed=True) for e in d["edges"]],
            r"cannot all hold: \(1, 2\), \(1, 3\), \(2, 3\)$",
        ),
        (lambda d: d["edges"][1].update(target=99), "not listed"),
        (lambda d: d["edges"][1].update(probability=float("nan")), "edges.1.probability"),
        (lambda d: d["nodes"][1].update(id=0), "two nodes"),
        (lambda d: d.pop("graph"), "at graph"),
    ],
)
def test_bad_graphs_are_refused_with_the_cause(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        reconstruct(written(tmp_path, change))


@pytest.mark.parametrize("sampler", ["gibbs", "perturb", "exact", "none"])
def test_a_graph_without_edges(tmp_path, sampler):
    review = reconstruct(written(tmp_path, lambda data: data.update(edges=[])), sampler=sampler)
    assert result_graph(review.snapshot)["graph"]["energy"] == 0


def test_scores_of_a_drawing_that_covers_half_of_a_line():
    mask = np.zeros((300, 300), bool)
    mask[99:102, 20:280] = True
    tips = np.array([(100.0, 20), (100, 150)])
    half = Candidates((300, 300), tips, np.array([[0, 1]]), Polylines.of([tips]), np.ones(1))
    scores = Scorer(Labels(mask))(half, np.ones(1, np.int8))
    assert (scores["precision"], scores["recall"]) == pytest.approx((1, 0.5), abs=0.02)
    assert calibration_error(
        np.array([0.9, 0.9, 0.2]), np.array([1, 0, 0]), np.array([1, 1, 2])
    ) == pytest.approx(0.3)


def test_trees_start_on_the_disc_and_do_not_meet_there(solved_sample):
    candidates, best = solved_sample.candidates, solved_sample.reconstruction
    *centre, radius = candidates.anatomy.disc
    radii = np.linalg.norm(candidates.positions - centre, axis=1)[candidates.ends] / radius
    on_disc = radii.max(axis=1) < 0.9
    assert not (best.selected & on_disc & candidates.is_link).any()
    assert candidates.paths.lengths @ (best.selected & (radii.min(axis=1) < 0.9)) > 5 * radius
    for edge in np.flatnonzero(best.selected & (radii.min(axis=1) < 0.9) & ~on_disc):
        tree = connected(candidates, best.states, edge, past_forks=True)
        rows = candidates.positions[candidates.ends[tree]][radii[tree] < 1.5][:, 0] - centre[0]
        assert min(rows.max(), -rows.min()) < 0.9 * radius  # never both arcades


def test_the_main_vessels_are_scored_off_the_disc():
    """Four spokes: right, of the wrong kind, stopping short of the disc, and missing."""
    colours = np.zeros((400, 400, 3), bool)
    colours[198:203, 10:190, 0] = colours[198:203, 210:390, 0] = True
    colours[10:190, 198:203, 2] = colours[210:390, 198:203, 2] = True
    tips = np.array([[(200.0, 200), (200, 10)], [(200, 200), (200, 390)], [(120, 200), (10, 200)]])
    anatomy = Anatomy(
        np.zeros(3, SEGMENT_OR_LINK), np.zeros(6, SEGMENT_END), (200, 200, 40), None, 1
    )
    drawn = Candidates(
        (400, 400),
        tips.reshape(-1, 2),
        np.arange(6).reshape(3, 2),
        Polylines.of(tips),
        np.ones(3),
        anatomy,
    )
    scores = Scorer(Labels(colours.any(axis=2), colours), anatomy.disc)(drawn, np.int8([1, 2, 2]))
    assert (scores["main_right"], scores["main_rooted"]) == (0.5, 0.25)
    assert scores["av_by_area"] == pytest.approx(260 / 410, abs=0.02)
