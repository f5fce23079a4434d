"""Star networks and labels as tab-separated files that the readers take back."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from gpu_embed.data.labels import Labels
from gpu_embed.data.networks import StarNetwork


def write_star(network: StarNetwork, path: str | PathLike) -> None:
    """Write a row for each edge, compressed if the name ends in .gz. A centre without edges has no row."""

    def tables() -> Iterable[list[pa.Array]]:
        for name, edges in network.types.items():
            entries = edges.matrix.tocoo()
            ends = network.ids[entries.row].array, edges.ids[entries.col].array
            yield [*ends, pa.repeat(name, entries.nnz), pa.array(entries.data)]

    texts = [network.ids.array, pa.array(network.types), *(edges.ids.array for edges in network.types.values())]
    _write(Path(path), ["center", "attribute", "type", "weight"], tables(), texts)


def write_labels(labels: Labels, path: str | PathLike) -> None:
    columns = [ids.array for ids in labels.pairs()]
    _write(Path(path), ["node", "label"], [columns], columns)


def _write(path: Path, names: list[str], tables: Iterable[list[pa.Array]], texts: list[pa.Array]) -> None:
    quoted = any(pc.any(pc.match_substring_regex(each, '["\t\r\n]')).as_py() for each in texts)
    style = csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="needed" if quoted else "none")
    with pa.output_stream(path) as stream:
        stream.write("\t".join(names).encode() + b"\n")
        for columns in tables:
            csv.write_csv(pa.table(columns, names), stream, style)
