"""Where a review follows the graders of other visits, and where the visits disagree."""

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.graph.edits import FREE, Draft
from napari_vesselunc.graph.states import States, undirected


def carried_edges(draft: Draft, states: States) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Mark by edge what is carried, and what is disputed. Neither holds once it is decided here.

    A carried edge is on or off as a grader had it in another visit. A disputed one goes against
    that grader, or was read differently by the visits before they lent each other evidence.
    """
    is_open = (draft.values == FREE).all(axis=1)
    carried, disputed = draft.carried.against(undirected(states, draft.candidates.kinds))
    return carried & is_open, disputed & is_open
