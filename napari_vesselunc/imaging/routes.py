"""Cheapest pixel routes, by Dijkstra's algorithm within a small window."""

import heapq
import math

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.compiled import kernel

_ANY_WAY = np.zeros(2)


def travel_cost(centreline: NDArray) -> NDArray[np.float32]:
    return np.float32(0.1) - np.log(centreline + np.float32(1e-4))


def cheapest_route(
    cost: NDArray, is_goal: NDArray, start: NDArray, radius: int, heading: NDArray = _ANY_WAY
) -> NDArray[np.int64] | None:
    """Find the (n, 2) pixels to the cheapest goal; within 60° of `heading`, if that is given."""
    side = 2 * radius + 1
    distance, previous = np.full(side**2, np.inf), np.empty(side**2, np.int64)
    steps = [_search(cost, is_goal, *start.tolist(), radius, *heading.tolist(), distance, previous)]
    if steps[0] < 0:
        return None
    while steps[-1] != side**2 // 2:
        steps.append(previous[steps[-1]])
    return np.column_stack(np.divmod(steps[::-1], side)) + start - radius


@kernel
def _search(
    cost: NDArray,
    is_goal: NDArray,
    y: int,
    x: int,
    radius: int,
    down: float,
    across: float,
    distance: NDArray,
    previous: NDArray,
) -> int:
    """Give the goal's place in a square about the start at (`y`, `x`), or -1."""
    side, cone = 2 * radius + 1, 0.5 * (down != 0 or across != 0)
    origin = side * side // 2
    distance[origin], queue = 0.0, [(0.0, origin)]
    while queue:
        so_far, here = heapq.heappop(queue)
        row, column = here // side - radius, here % side - radius
        if so_far > distance[here]:
            continue
        if is_goal[y + row, x + column] and here != origin:
            return here
        for r in range(max(row - 1, -y), min(row + 2, cost.shape[0] - y)):
            for c in range(max(column - 1, -x), min(column + 2, cost.shape[1] - x)):
                reach = math.sqrt(r * r + c * c)
                if reach > radius or r * down + c * across < cone * reach:
                    continue
                half = 0.7071 if r != row and c != column else 0.5
                further = so_far + half * (cost[y + row, x + column] + cost[y + r, x + c])
                there = origin + r * side + c
                if further < distance[there]:
                    distance[there], previous[there] = further, here
                    heapq.heappush(queue, (further, there))
    return -1
