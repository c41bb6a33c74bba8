"""What other visits of an eye say about its edges: evidence in the energy, never a decision."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.model import Model


class Lent(NamedTuple):
    edge: int
    artery: float  # added to the energy if it is chosen as an artery
    vein: float
    reading: Literal[0, 1, 2]  # what the other visits make of it: nothing, an artery or a vein
    graded: bool  # by a person, there
    contested: bool  # the visits read it differently before they lent each other evidence


@dataclass(frozen=True)
class Carried:
    sources: tuple[str, ...] = ()  # the names of the photographs that it came from
    lent: tuple[Lent, ...] = ()

    def added_to(self, model: Model) -> Model:
        """Give the retina model with this evidence in its weights."""
        if not self.lent or model.kinds == 1:
            return model
        extra = np.tile(self._table(len(model.ends))[:, :2], 2)  # the same in both directions
        return model._replace(weights=model.weights + np.append(extra, 0))

    def against(self, readings: NDArray) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Mark the edges that follow a grader of another visit, and those in dispute.

        Args:
            readings: (edges,) undirected states of this visit.
        """
        *_, reading, graded, contested = self._table(len(readings)).T
        overruled = (graded > 0) & (reading != readings)
        return (graded > 0) & ~overruled, overruled | (contested > 0)

    def _table(self, count: int) -> NDArray[np.float64]:
        rows = np.array(self.lent, float).reshape(-1, len(Lent._fields))
        rows = rows[(rows[:, 0] >= 0) & (rows[:, 0] < count)]
        table = np.zeros((count, rows.shape[1] - 1))
        table[rows[:, 0].astype(int)] = rows[:, 1:]
        return table
