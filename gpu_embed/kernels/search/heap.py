"""A query's best k so far, as a heap with the worst on top: the greatest cost, and of those the last row."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numba import njit

from gpu_embed.kernels.threads import in_parallel

Heaps = tuple[np.ndarray, np.ndarray]  # costs and rows, both (queries, k)


@njit(inline="always")
def replace_worst(costs: np.ndarray, rows: np.ndarray, cost: float, row: int) -> None:
    place, k = 0, len(costs)
    while 2 * place + 1 < k:
        child, other = 2 * place + 1, min(2 * place + 2, k - 1)
        if (costs[other], rows[other]) > (costs[child], rows[child]):
            child = other
        if costs[child] <= cost:  # the new row is the last so far, so it loses a tie
            break
        costs[place], rows[place] = costs[child], rows[child]
        place = child
    costs[place], rows[place] = cost, row


def best_of_spans(scan: Callable[[tuple[int, int]], Heaps], count: int, parts: int, k: int) -> Heaps:
    """The rows are split over the threads, so that a single query uses them all. The result is in order."""
    bounds = [count * part // parts // 8 * 8 for part in range(parts)] + [count]
    found = in_parallel(scan, pairwise(bounds))
    costs, rows = found[0] if parts == 1 else (np.hstack(each) for each in zip(*found, strict=True))
    best = np.arange(len(costs))[:, None], np.lexsort((rows, costs))[:, :k]
    return costs[best], rows[best]
