"""Reading attributed networks."""

from typing import Any

import numpy as np

from gpu_embed.data.assembly import Pairs, encode, undirected, union
from gpu_embed.data.label_reader import read_labels, read_tsv
from gpu_embed.data.networks import AttributedNetwork


def read_attributed(source: Any, features: Any = None, *, labels: Any = None, **options: Any) -> AttributedNetwork:
    if isinstance(source, AttributedNetwork):
        return source
    table, cells = read_tsv(source), read_tsv(features)
    edges = Pairs(encode(table[0]), encode(table[1]), np.ones(len(table)))
    values = Pairs(encode(cells[0]), encode(cells[1]), cells[2].to_numpy().astype(np.float32))
    ids, names = union(edges.first.ids, edges.second.ids, values.first.ids), values.second.ids
    adjacency = undirected(edges.matrix(ids, ids))
    return AttributedNetwork(ids, adjacency, values.matrix(ids, names), names, labels and read_labels(labels))
