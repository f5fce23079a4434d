"""Let the items that a user had often, or rated highly, say more."""

import numpy as np

from gpu_embed.curriculum.filters.dials import Turn
from gpu_embed.curriculum.filters.item_graph import ItemGraph

HEAVY = "items of high weight"


def offered(graph: ItemGraph) -> list[Turn]:
    weights = graph.log.matrix.data
    if weights.min() == weights.max():
        return []
    # Ratings and counts differ in scale and in tail, so a weight counts by its place among the log's.
    known, counts = np.unique(weights[:: len(weights) // 100_000 + 1], return_counts=True)
    below = np.r_[0, counts.cumsum()]

    def quantiles(values: np.ndarray) -> np.ndarray:
        return (below[known.searchsorted(values)] + below[known.searchsorted(values, "right")] + 1) / (
            2 * below[-1] + 2
        )

    graph.histories[HEAVY] = lambda had: quantiles(had.matrix.data) ** 2
    return [Turn(f"count {HEAVY} more", HEAVY, (0.0, 2.0, 8.0, 32.0))]
