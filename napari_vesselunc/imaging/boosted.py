"""Gradient-boosted trees, stored as plain arrays."""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.compiled import kernel

NODE = np.dtype([("feature", "i2"), ("value", "f4"), ("low", "i4"), ("high", "i4")])
"""A split at `value`, or with feature -1 a leaf whose `low` is the next tree's first node."""

Classifiers = dict[str, NDArray]


@cache
def load_classifiers(path: Path) -> Classifiers:
    with np.load(path, allow_pickle=False) as archive:
        return dict(archive)


def log_odds(trees: NDArray, features: NDArray) -> NDArray[np.float64]:
    return _walk(trees, np.ascontiguousarray(features, np.float32))


@kernel
def _walk(trees: NDArray, features: NDArray) -> NDArray[np.float64]:
    totals = np.zeros(len(features))
    for row in range(len(features)):
        index = 0
        while index < len(trees):
            node = trees[index]
            index = node.low
            if node.feature < 0:
                totals[row] += node.value
            elif features[row, node.feature] > node.value:
                index = node.high
    return totals
