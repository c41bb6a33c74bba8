"""Offer, as new candidates, vessels that a grader had in another visit and the network missed."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.errors import InputError
from napari_vesselunc.follow.matching import Placed
from napari_vesselunc.follow.presence import GONE, presence
from napari_vesselunc.follow.tracing import runs
from napari_vesselunc.graph.edits import Edit
from napari_vesselunc.review.edits.sketch import Sketch, tidied

_SHORTEST, _NEAR = 20.0, 4.0  # frame pixels


def missed_vessels(visit: Placed, others: Sequence[tuple[Placed, NDArray]]) -> Edit:
    """Make the edit that draws them where this photograph shows them too. It decides nothing.

    Each of `others` comes with a mask of the edges that its grader vouched for.
    """
    sketch, added = Sketch(visit.snapshot, "carry"), list[int]()
    for other, vouched in others:
        for line in _shown_but_missed(visit, other, vouched):
            path = tidied(visit.snapshot, visit.warp.back(line))
            if sketch.nearest(path[len(path) // 2], np.isin(np.arange(len(sketch.states)), added)):
                continue  # from an earlier one of the others
            added.append(len(sketch.candidates))
            for node, tip in zip(sketch.add_vessel(path), path[[0, -1]], strict=True):
                with suppress(InputError):  # a loose end
                    sketch.link(sketch.fork_near(tip, added[-1:]), node)
    # Only the halves of a segment that was split keep what this visit's grader decided.
    is_new = sketch.candidates.is_link | np.isin(np.arange(len(sketch.candidates)), added)
    kept = tuple(decision for decision in sketch.edit.decisions if not is_new[decision.edge])
    return replace(sketch.edit, decisions=kept, reach=None, holds=())


def _shown_but_missed(visit: Placed, other: Placed, vouched: NDArray) -> Iterator[NDArray]:
    """Give (points, 2) lines in the first photograph's pixels."""
    if visit.snapshot.pixels is None or other.snapshot.pixels is None or not vouched.any():
        return
    wanted = (vouched & (other.readings > 0) & ~other.candidates.is_link)[other.owner]
    known = (~visit.candidates.is_link | (visit.readings > 0))[visit.owner]
    wanted &= other.counterparts(visit, wanted, known, _NEAR, 0.5) < 0
    wanted[wanted] = visit.sees(other.points[wanted])
    lines = runs(other.candidates.paths, wanted)[0]
    if (is_long := lines.lengths >= _SHORTEST * visit.candidates.scale).any():
        looks, kept = presence(other, visit), np.full(len(wanted), np.nan)
        kept[looks.points] = looks.kept
        margin = lines.sum(np.nan_to_num(kept[wanted] - 1.5 * GONE))
        yield from lines.taking(is_long & (margin > 0))
