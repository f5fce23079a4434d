"""Multiply each item's score by a higher or a lower power of the number of its users."""

import numpy as np

from gpu_embed.curriculum.filters.dials import Turn, both_ways
from gpu_embed.curriculum.filters.item_graph import ItemGraph

POPULARITY = "popularity"


def offered(graph: ItemGraph) -> list[Turn]:
    graph.factors[POPULARITY] = np.log(graph.degrees)
    graph.start[POPULARITY] = 0.25  # halfway from the symmetric normalisation to a random walk's
    powers = [eighths / 8 for eighths in range(-2, 7)]
    return both_ways("favour popular items", "favour niche items", POPULARITY, powers)
