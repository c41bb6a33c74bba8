"""The fine marks on the picture: landmarks, zones, hatching, junctions and directions."""

import numpy as np

from napari_vesselunc.graph.candidates import Candidates
from napari_vesselunc.graph.junctions import junctions
from napari_vesselunc.graph.polylines import unit
from napari_vesselunc.graph.states import States, is_backward
from napari_vesselunc.gui.canvas.drawing import Drawing
from napari_vesselunc.gui.canvas.strokes import (
    NOTHING,
    WHITE,
    Strokes,
    chain,
    painted,
    rings,
    together,
)
from napari_vesselunc.io.exports.overlay import edge_colours
from napari_vesselunc.measure import ZONES


def landmarks(candidates: Candidates) -> Strokes:
    anatomy, parts = candidates.anatomy, []
    if anatomy and anatomy.disc:
        parts.append(painted(rings(anatomy.disc[:2], anatomy.disc[2], 64), WHITE))
    if anatomy and anatomy.fovea:
        arms = 8 * candidates.scale * np.array([[[-1, 0], [1, 0]], [[0, -1], [0, 1]]])
        parts.append(painted(chain(np.add(anatomy.fovea, arms)), WHITE))
    return together(*parts)


def zones(candidates: Candidates) -> Strokes:
    if not (candidates.anatomy and (disc := candidates.anatomy.disc)):
        return NOTHING
    radii = {radius for zone in ZONES.values() for radius in zone}
    return together(*(painted(rings(disc[:2], r * disc[2], 64), WHITE, 0.6) for r in radii))


def hatching(candidates: Candidates) -> Strokes:
    """Mark what is too poor to grade."""
    if not candidates.anatomy or (grid := candidates.anatomy.gradable) is None:
        return NOTHING
    cell = np.divide(candidates.shape, grid.shape)
    corners = np.argwhere(grid <= 0.5)[:, None] * cell - 0.5
    return painted(chain(corners + cell * [[0, 1], [1, 0]]), WHITE, 0.18)


def details(drawing: Drawing, states: States) -> Strokes:
    """Mark forks, crossings and directions, which would clutter all but a close-up."""
    candidates, paths, size = drawing.candidates, drawing.candidates.paths, drawing.scale
    forks, crossings = junctions(drawing.coarse, states, 3 * size)
    edges = np.flatnonzero((states > 0) & (paths.lengths > 22 * size))
    middle = (paths.first[edges] + paths.first[edges + 1] - 1) // 2
    way = np.where(is_backward(states[edges], candidates.kinds), -1, 1)
    tip, ahead = paths.points[middle], unit(paths.steps[middle]) * way[:, None]
    barbs = [tip + size * (side * 2.2 * ahead[:, ::-1] * [1, -1] - 3 * ahead) for side in (1, -1)]
    colours = edge_colours(candidates, states)[edges].repeat(2, axis=0)
    return together(
        painted(rings(forks, 1.2 * size, 6), WHITE),
        painted(rings(crossings, 3.5 * size, 4), WHITE),
        painted(chain(np.stack([barbs[0], tip, barbs[1]], axis=1)), colours),
    )
