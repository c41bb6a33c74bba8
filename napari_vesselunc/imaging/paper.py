"""The candidate graph of Rempfler et al. 2017, section 4."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.special import expit

from napari_vesselunc.compiled import kernel
from napari_vesselunc.graph.candidates import Candidates, clipped
from napari_vesselunc.graph.polylines import Polylines
from napari_vesselunc.imaging.field import DISC_RADIUS
from napari_vesselunc.imaging.network import Maps, at
from napari_vesselunc.imaging.routes import cheapest_route, travel_cost
from napari_vesselunc.imaging.weights import Classifiers, log_odds

_DRIVE_PIXEL = DISC_RADIUS / 42


@dataclass(frozen=True)
class Construction:
    """The paper's parameters. Its pixels are DRIVE's."""

    suppression_radius: float = 5
    threshold: float = 0.3  # of the highest centreline score
    neighbours: int = 4
    search_radius: float = 30


PAPER = Construction()


def paper_candidates(
    maps: Maps, classifiers: Classifiers, rules: Construction = PAPER
) -> Candidates:
    nodes, ends, paths = connections(maps, rules)
    probability = expit(log_odds(classifiers, "path", path_features(maps, paths)))
    place = maps.frame.to_photograph
    paths = Polylines(place(paths.points), paths.first)
    return Candidates(maps.frame.shape, place(nodes), ends, paths, clipped(probability))


def connections(maps: Maps, rules: Construction = PAPER) -> tuple[NDArray, NDArray, Polylines]:
    score, reach = maps.centreline, round(rules.search_radius * _DRIVE_PIXEL)
    pixels = np.argwhere(score > rules.threshold * score.max())
    pixels = pixels[np.argsort(-score[tuple(pixels.T)], kind="stable")]
    nodes = pixels[_unsuppressed(pixels, score.shape, rules.suppression_radius * _DRIVE_PIXEL)]
    tree, cost, is_goal = KDTree(nodes), travel_cost(score), np.zeros(score.shape, bool)
    nearest = tree.query(nodes, range(2, rules.neighbours + 2), distance_upper_bound=reach)[1]
    pairs = {(min(a, b), max(a, b)) for a, row in enumerate(nearest.tolist()) for b in row}
    ends, routes = [], []
    for a, b in sorted(pair for pair in pairs if pair[1] < len(nodes)):
        is_goal[tuple(nodes[b])] = True
        if (route := cheapest_route(cost, is_goal, nodes[a], reach)) is not None:
            ends.append((a, b))
            routes.append(route)
        is_goal[tuple(nodes[b])] = False
    edges, paths = np.array(ends, int).reshape(-1, 2), Polylines.of(routes)
    distance, passed = tree.query(paths.points)
    third = (distance < 1.5 * _DRIVE_PIXEL) & (passed[:, None] != edges[paths.owner]).all(axis=1)
    direct = paths.sum(third) == 0
    return nodes, edges[direct], paths.taking(direct)


def path_features(maps: Maps, paths: Polylines) -> NDArray:
    """Length, tortuosity, and the sum, minimum and standard deviation of the centreline score."""
    score = at(maps.centreline, paths.points)
    spread = np.sqrt(paths.mean((score - paths.mean(score)[paths.owner]) ** 2))
    tortuosity = paths.lengths / paths.chords
    columns = [paths.lengths, tortuosity, paths.sum(score), paths.quantile(score, 0), spread]
    return np.column_stack(columns)


@kernel
def _unsuppressed(pixels: NDArray, shape: tuple[int, int], radius: float) -> NDArray[np.bool_]:
    covered, kept, reach = np.zeros(shape, np.bool_), np.zeros(len(pixels), np.bool_), int(radius)
    for i in range(len(pixels)):
        row, column = pixels[i, 0], pixels[i, 1]
        if not covered[row, column]:
            kept[i] = True
            for r in range(max(row - reach, 0), min(row + reach + 1, shape[0])):
                for c in range(max(column - reach, 0), min(column + reach + 1, shape[1])):
                    covered[r, c] |= (r - row) ** 2 + (c - column) ** 2 <= radius**2
    return kept
