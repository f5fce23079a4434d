"""Sharpen: take away what a second trip along item-user-item reaches, which is what suits everyone nearby."""

from gpu_embed.curriculum.filters.dials import Turn, both_ways
from gpu_embed.curriculum.filters.item_graph import ItemGraph

SHARPENING = "sharpening"


def offered(graph: ItemGraph) -> list[Turn]:
    # The trip squares each eigenvalue, so the leading eigenvectors hold nearly all of it, and it costs no product.
    graph.bands[SHARPENING], graph.start[SHARPENING] = lambda values: -values.square(), 0.5
    return both_ways("sharpen", "sharpen less", SHARPENING, (0.0, 0.25, 0.5, 0.75, 1.0, 1.25, 1.5))
