"""What an edge's state means: 0 is off, and any other is `1 + backward * kinds + kind`.

`kinds` is 1 in the paper's model. In the retina model it is 2: artery, then vein.
"""

import numpy as np
from numpy.typing import NDArray

States = NDArray[np.int8]
"""One for each edge, along the last axis."""


def is_backward(states: NDArray, kinds: int) -> NDArray[np.bool_]:
    """Whether each edge is selected, and runs from its target to its source."""
    return states > kinds


def is_vein(states: NDArray, kinds: int) -> NDArray[np.bool_]:
    """Whether each edge is a selected vein."""
    return undirected(states, kinds) == 2


def undirected(states: NDArray, kinds: int) -> NDArray[np.int8]:
    """Drop the direction: 0 is off, 1 an artery or plain vessel, and 2 a vein."""
    return np.array([0, *range(1, kinds + 1), *range(1, kinds + 1)], np.int8)[states]


def with_kind(states: NDArray, vein: bool) -> NDArray[np.int8]:
    """Make the retina model's selected edges all veins or all arteries, in the same directions."""
    return (np.array([0, 1, 1, 3, 3])[states] + vein * (states > 0)).astype(np.int8)


def by_direction_and_kind(table: NDArray, kinds: int) -> NDArray:
    """Unfold (..., states) into (..., 2 directions, kinds), leaving out the state "off"."""
    return table[..., 1:].reshape(*table.shape[:-1], 2, kinds)
