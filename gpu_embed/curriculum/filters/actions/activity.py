"""Trust the users with the shortest histories, or those with the longest, more or less than the others."""

from collections.abc import Iterator

import numpy as np

from gpu_embed.curriculum.filters.dials import Turn, both_ways
from gpu_embed.curriculum.filters.item_graph import ItemGraph


def offered(graph: ItemGraph) -> Iterator[Turn]:
    lengths = graph.log.lengths
    ordered = np.sort(lengths)
    short, long = ordered[ordered.cumsum().searchsorted(np.array([1, 2]) * graph.log.edge_count / 3)]
    # Each group holds about a third of the pairs. Its weight adds to the 1 of "all users".
    for name, members in (("light users", lengths < short), ("heavy users", lengths > long)):
        graph.neighbours[name] = members.astype(np.float32)
        yield from both_ways(f"trust {name} more", f"trust {name} less", name, (-0.75, -0.4, 0.0, 0.6, 1.5, 3.0))
