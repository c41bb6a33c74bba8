"""Which earlier edits stand in the way of a new one."""

from collections.abc import Callable

import numpy as np

from napari_vesselunc.errors import InputError
from napari_vesselunc.graph.edits import FREE, Draft, Edit
from napari_vesselunc.graph.model import Model
from napari_vesselunc.inference.solve import has_solution


class ConflictError(InputError):
    """`remedy` is the same edit, made to replace the earlier ones that the message names."""

    def __init__(self, message: str, remedy: Edit, edges: list[int]) -> None:
        super().__init__(message)
        self.remedy, self.edges = remedy, edges


def culprits(model: Model, draft: Draft, kept: list[int]) -> list[int]:
    """Edits to lift so that the rest can hold. Each is part of a smallest contradiction."""

    def holds(places: list[int]) -> bool:
        return has_solution(model.restricted(draft.allowed(np.isin(draft.authors, places))))

    if not holds(kept):
        raise InputError(
            "no reconstruction can have that: vessels form trees, with two branches at a fork"
        )
    others = [p for p in np.unique(draft.authors[draft.values != FREE]).tolist() if p not in kept]
    found: list[int] = []
    while not holds(kept + others):
        found += _smallest(holds, kept, others)
        others = [place for place in others if place not in found]
    return sorted(found)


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
