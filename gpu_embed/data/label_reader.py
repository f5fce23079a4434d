"""Reading labels."""

from typing import Any

import pyarrow as pa
from pyarrow import csv

from gpu_embed.data.labels import Labels


def read_tsv(path: Any) -> pa.Table:
    names = "center", "attribute", "type", "node", "label", "source", "target", "feature"
    types = csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
    return csv.read_csv(path, parse_options=csv.ParseOptions(delimiter="\t", quote_char=False), convert_options=types)


def read_labels(source: Any, **options: Any) -> Labels:
    return source if isinstance(source, Labels) else Labels.from_pairs(*read_tsv(source).columns)
