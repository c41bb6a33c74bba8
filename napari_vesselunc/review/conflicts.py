"""Which earlier decisions stand in the way of a new edit."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.edits import (
    ASPECTS,
    BACKWARD,
    FREE,
    PRESENT,
    VEIN,
    Decision,
    Draft,
    Edit,
)
from napari_vesselunc.graph.junctions import groups
from napari_vesselunc.graph.model import Model
from napari_vesselunc.inference.map.solve import has_solution


class ConflictError(InputError):
    """`remedy` is the same edit, made to lift the decisions on `edges` that contradict it."""

    def __init__(self, message: str, remedy: Edit, edges: list[int]) -> None:
        super().__init__(message)
        self.remedy, self.edges = remedy, edges


def conflict(model: Model, draft: Draft, log: tuple[Edit, ...]) -> InputError:
    """Explain why the log's last edit leaves `draft` without a solution in the free `model`."""
    new = draft.authors == len(log) - 1
    if not _holds(model, draft, new):
        return InputError(
            "no reconstruction can have that: vessels form trees, with two branches at a fork"
        )
    lifted = _to_lift(model, draft, new)
    cells = np.argwhere(lifted).tolist()
    names = [f"no. {k + 1} ({log[k].action})" for k in np.unique(draft.authors[lifted])]
    freed = tuple(Decision(edge, ASPECTS[aspect], None) for edge, aspect in cells)
    return ConflictError(
        f"this contradicts {len(cells)} decision{'s' * (len(cells) > 1)} of your earlier "
        f"edit{'s' * (len(names) > 1)} {', '.join(names)}",
        replace(log[-1], decisions=freed + log[-1].decisions),
        sorted({edge for edge, _ in cells}),
    )


def contradicting_edges(model: Model, draft: Draft) -> list[int]:
    """Find a smallest set of edges whose decisions cannot all hold in the free `model`."""

    def holds(edges: list[int]) -> bool:
        return _holds(model, draft, np.isin(np.arange(len(draft.values)), edges)[:, None])

    return sorted(_smallest(holds, [], np.flatnonzero((draft.values != FREE).any(axis=1)).tolist()))


def _holds(model: Model, draft: Draft, counting: NDArray) -> bool:
    return has_solution(model.restricted(draft.allowed(counting)))


def _to_lift(model: Model, draft: Draft, new: NDArray) -> NDArray[np.bool_]:
    """(edges, ASPECTS), none of which could stay. Presence outlasts kind, and newer older."""
    decided, kept = draft.values != FREE, new.copy()

    def newest_first(aspect: int) -> NDArray:
        edges = np.flatnonzero(decided[:, aspect])
        return edges[np.argsort(-draft.authors[edges, aspect], kind="stable")]

    def keep_what_holds(edges: NDArray, aspect: int) -> None:
        kept[edges, aspect] = True
        if len(edges) and not _holds(model, draft, kept):
            kept[edges, aspect] = new[edges, aspect]
            for half in np.array_split(edges, 2) if len(edges) > 1 else ():
                keep_what_holds(half, aspect)

    keep_what_holds(newest_first(PRESENT), PRESENT)
    # Required edges that touch share one kind. Trying each would take a solve apiece.
    ends, required = draft.candidates.ends, ~draft.allowed(kept)[:, 0]
    tree, kinds = groups(model.node_count, *ends[required].T)[ends[:, 0]], dict[int, int]()
    for edge in newest_first(VEIN):
        kind = draft.values[edge, VEIN]
        kept[edge, VEIN] = not required[edge] or kinds.setdefault(int(tree[edge]), kind) == kind
    keep_what_holds(newest_first(BACKWARD), BACKWARD)
    return decided & ~kept


def _smallest(
    holds: Callable[[list[int]], bool], given: list[int], suspects: list[int]
) -> list[int]:
    """QuickXplain: `given` holds, and `given + suspects` does not."""
    if len(suspects) == 1:
        return suspects
    first, second = suspects[: len(suspects) // 2], suspects[len(suspects) // 2 :]
    of_second = _smallest(holds, given + first, second) if holds(given + first) else []
    rest = given + of_second
    return of_second + (_smallest(holds, rest, first) if holds(rest) else [])
