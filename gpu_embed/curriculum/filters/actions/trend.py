"""Multiply each item's score by a power of how much more it was had lately than its popularity would have it."""

import numpy as np

from gpu_embed.curriculum.filters.dials import Turn
from gpu_embed.curriculum.filters.item_graph import ItemGraph

TREND = "trend"


def offered(graph: ItemGraph) -> list[Turn]:
    log = graph.log
    if log.times is None:
        return []
    expected = log.popularity * (log.lately.sum() / max(log.edge_count, 1))
    graph.factors[TREND] = np.log((log.lately + 1) / (expected + 1))  # the ones keep rare items from standing out
    return [Turn("favour items that are popular lately", TREND, (0.0, 0.4, 0.7, 1.0, 1.4))]
