"""Let the rare items of a history say more than those that everyone has, or less."""

from gpu_embed.curriculum.filters.dials import Turn, both_ways
from gpu_embed.curriculum.filters.item_graph import ItemGraph

RARE = "rare items"


def offered(graph: ItemGraph) -> list[Turn]:
    degrees = graph.degrees
    graph.histories[RARE], graph.start[RARE] = lambda had: degrees[had.matrix.indices] ** -0.5, 1.0
    return both_ways("count rare items more", "count rare items less", RARE, (0.0, 0.3, 1.0, 3.0, 20.0))
