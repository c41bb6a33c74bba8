"""A question on the picture: its vessels stay bare, their parents bright, and the rest dim."""

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.editor.view import box_around
from napari_vesselunc.graph.polylines import Polylines, unit
from napari_vesselunc.gui.canvas import strokes
from napari_vesselunc.gui.canvas.drawing import Drawing
from napari_vesselunc.gui.canvas.strokes import WHITE, Strokes
from napari_vesselunc.io.exports.overlay import edge_colours
from napari_vesselunc.review.questions.question import Question
from napari_vesselunc.review.snapshot import Snapshot

_DIM, _MANY = 0.3, 40


def lines(
    drawing: Drawing, snapshot: Snapshot, question: Question, choice: int | None, zoom: float
) -> Strokes:
    """Draw the trees around a question, as they are or as the answer `choice` would have them."""
    trees, asked, is_link = snapshot.trees, question.edges, snapshot.candidates.is_link
    states = (
        snapshot.reconstruction.states if choice is None else question.preview(choice, snapshot)
    )
    ends, alpha = snapshot.candidates.ends, np.full(len(states), _DIM)
    touching = np.flatnonzero(np.isin(ends, ends[asked]).any(axis=1))
    near = touching[trees.on[touching]].tolist()
    alpha[trees.hanging(*asked)] = alpha[touching] = 1
    alpha[[edge for start in near for edge in trees.course(start)]] = 1
    alpha[states != snapshot.reconstruction.states] = 1
    marks, segments = [], asked[~is_link[asked]]
    if 0 < len(segments) < _MANY:
        between = is_link & np.isin(ends, ends[segments]).all(axis=1)
        alpha[segments] = alpha[between] = 0
        colours = np.where(states[:, None] > 0, edge_colours(snapshot.candidates, states), WHITE)
        marks.append(
            drawing.rails(np.r_[segments, np.flatnonzero(between & (states > 0))], colours)
        )
    elif 0 < len(asked) < _MANY:
        box = box_around(snapshot, asked, 30)
        centre, radius = box.mean(axis=0), np.ptp(box, axis=0).max() / 2
        marks.append(strokes.painted(strokes.rings(centre, radius, 48), WHITE))
        inside = (np.abs(snapshot.candidates.paths.boxes - centre) < radius).all(axis=(1, 2))
        alpha[inside] = choice is not None
    for k, answer in enumerate(question.answers):
        if answer.line is not None and choice in (None, k):
            parent = drawing.edge_at(answer.line[-1], 4 * drawing.scale, states)
            if len(asked) and parent >= 0:
                alpha[trees.course(parent) + trees.onwards(parent)] = 1
            dashes = strokes.chain(Polylines.of([answer.line]).resampled(2 * drawing.scale).points)
            marks.append(strokes.painted(dashes[::2], strokes.CHANGED))
    return strokes.together(drawing.trees(states, zoom, alpha), *marks)


def numbers(snapshot: Snapshot, question: Question) -> dict[str, NDArray]:
    """Give the point at which to write the key of each answer that is about one place."""
    scale, found = snapshot.candidates.scale, {}
    for key, answer in enumerate(question.answers, 1):
        if answer.edges is not None:
            last = answer.edges[-1]  # on the vessel itself, where its stretch ends
            found[str(key)] = snapshot.candidates.positions[snapshot.trees.head[last]]
        elif answer.line is not None and len(answer.line) == 2:
            found[str(key)] = answer.line[1] + 3 * scale * unit(answer.line[1] - answer.line[0])
    return found
