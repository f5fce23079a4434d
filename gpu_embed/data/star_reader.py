"""Reading star networks."""

from typing import Any

from gpu_embed.data.assembly import Coded, Pairs, edge_type, encode
from gpu_embed.data.label_reader import read_labels, read_tsv
from gpu_embed.data.networks import StarNetwork


def read_star(source: Any, *, labels: Any = None, **options: Any) -> StarNetwork:
    if isinstance(source, StarNetwork):
        return source
    table, types = read_tsv(source), {}
    centers, attributes, kinds = map(encode, table.columns[:3])
    for code, name in enumerate(kinds.ids):
        rows = kinds.codes == code
        first, second = (Coded(end.ids, end.codes[rows]) for end in (centers, attributes))
        types[name] = edge_type(centers.ids, [Pairs(first, second, table["weight"].to_numpy()[rows].astype(float))])
    return StarNetwork(centers.ids, types, labels and read_labels(labels), name=str(source))
