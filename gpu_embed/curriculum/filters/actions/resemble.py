"""Add the meta-path item-attribute-item, for one type of the items' attributes."""

from collections.abc import Iterator

import numpy as np

from gpu_embed.curriculum.filters.dials import Turn
from gpu_embed.curriculum.filters.item_graph import ItemGraph
from gpu_embed.data.tfidf import column_counts, idf, unit_rows
from gpu_embed.kernels.sparse import SparseMatrix


def offered(graph: ItemGraph) -> Iterator[Turn]:
    for kind, edges in graph.log.attributes.items():
        weights, name = idf(column_counts(edges.matrix[: graph.fitted]), graph.fitted), f"item-{kind}-item"
        rows = unit_rows(edges.matrix, weights)
        # So that the path passes on as much in all as item-user-item does, however common its attributes are.
        scale = np.sqrt(graph.fitted / max(np.square(rows[: graph.fitted].sum(axis=0)).sum(), 1))
        graph.attributes[name] = SparseMatrix(rows * scale, graph.backend)
        yield Turn(f"follow {name}", name, (0.0, 0.3, 1.0, 3.0, 10.0))
