"""Star networks and labels as tab-separated files that the readers take back."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import pyarrow as pa

from gpu_embed.data.labels import Labels
from gpu_embed.data.networks import StarNetwork
from gpu_embed.vectors.text import write_delimited


def write_star(network: StarNetwork, path: str | PathLike) -> None:
    """Write a row for each edge, compressed if the name ends in .gz. A centre without edges has no row."""

    def tables() -> Iterable[pa.Table]:
        for name, edges in network.types.items():
            entries = edges.matrix.tocoo()
            ends = {"center": network.ids[entries.row].array, "attribute": edges.ids[entries.col].array}
            yield pa.table(ends | {"type": pa.repeat(name, entries.nnz), "weight": entries.data})

    write_delimited(tables(), Path(path), "\t")


def write_labels(labels: Labels, path: str | PathLike) -> None:
    table = pa.table([ids.array for ids in labels.pairs()], ["node", "label"])
    write_delimited([table], Path(path), "\t")
