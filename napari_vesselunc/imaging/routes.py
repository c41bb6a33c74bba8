"""Cheapest pixel routes, by Dijkstra's algorithm within a small window."""

import heapq

import numpy as np
from numpy.typing import NDArray

from napari_vesselunc.compiled import kernel

ANY_WAY = np.zeros(2)


def travel_cost(centreline: NDArray) -> NDArray[np.float32]:
    return np.float32(0.1) - np.log(centreline + np.float32(1e-4))


@kernel
def cheapest_routes(
    cost: NDArray, is_goal: NDArray, start: NDArray, radius: int, count: int, heading: NDArray
) -> list[NDArray]:
    """To the `count` cheapest goals; within 60° of `heading`, if that is a unit vector."""
    top, left = max(start[0] - radius, 0), max(start[1] - radius, 0)
    rows = min(start[0] + radius + 1, cost.shape[0]) - top
    columns = min(start[1] + radius + 1, cost.shape[1]) - left
    distance, previous = np.full(rows * columns, np.inf), np.empty(rows * columns, np.int64)
    origin = (start[0] - top) * columns + start[1] - left
    distance[origin], cone = 0.0, 0.5 * np.hypot(heading[0], heading[1])
    queue, routes = [(0.0, origin)], [np.empty((0, 2), np.int64)][:0]
    while queue and len(routes) < count:
        so_far, here = heapq.heappop(queue)
        if so_far > distance[here]:
            continue
        row, column = here // columns + top, here % columns + left
        if is_goal[row, column] and here != origin:
            steps = [here]
            while steps[-1] != origin:
                steps.append(previous[steps[-1]])
            route = np.empty((len(steps), 2), np.int64)
            for i, step in enumerate(steps):
                route[-1 - i, 0], route[-1 - i, 1] = step // columns + top, step % columns + left
            routes.append(route)
        for r in range(max(row - 1, top), min(row + 2, top + rows)):
            for c in range(max(column - 1, left), min(column + 2, left + columns)):
                down, across = r - start[0], c - start[1]
                reach = np.sqrt(down * down + across * across)
                if reach > radius or down * heading[0] + across * heading[1] < cone * reach:
                    continue
                half = 0.7071 if r != row and c != column else 0.5
                further = so_far + half * (cost[row, column] + cost[r, c])
                there = (r - top) * columns + c - left
                if further < distance[there]:
                    distance[there], previous[there] = further, here
                    heapq.heappush(queue, (further, there))
    return routes
