"""Tables as files: Parquet, or delimited text in which a spreadsheet finds no formula."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from gpu_embed.data.formulas import is_risky
from gpu_embed.errors import InputError, notice
from gpu_embed.vectors.files import replacing

SEPARATORS = {"tsv": "\t", "csv": ","}
_ROWS_AT_ONCE = 1 << 16


def ending(path: str | os.PathLike) -> str:
    """`tsv` for both a.tsv and a.TSV.gz."""
    return Path(os.fspath(path).lower().removesuffix(".gz")).suffix[1:]


def joined_lines(columns: Iterable[pa.Array], separator: str) -> bytes:
    cells = [pc.fill_null(column.cast(pa.large_string()), "") for column in columns]
    lines = pc.binary_join_element_wise(*cells, pa.scalar(separator, pa.large_string()))
    return "\n".join([*lines.to_pylist(), ""]).encode()


def write_delimited(tables: Iterable[pa.Table], path: Path, separator: str) -> None:
    """Tables with the same columns, under one header. A name that ends in .gz is compressed."""
    guarded = 0
    with pa.output_stream(path) as stream:
        for number, table in enumerate(tables):
            if not number:
                names = _as_cells(pa.array(table.column_names))[0]  # they can hold a class's name
                stream.write(separator.join(names.to_pylist()).encode() + b"\n")
            for batch in table.to_batches(_ROWS_AT_ONCE):
                columns, counts = zip(*(_as_cells(column) for column in batch.columns), strict=True)
                stream.write(joined_lines(columns, separator))
                guarded += sum(counts)
    if guarded:
        notice(
            f"Put an apostrophe before {guarded:,} texts that a spreadsheet would run as formulas. "
            "The readers take it off again, and Parquet needs none."
        )


def table_format(path: str | os.PathLike) -> str:
    kind = ending(path)
    if kind not in SEPARATORS and Path(path).suffix.lower() != ".parquet":
        raise InputError(f"Cannot tell the format of {path}. End its name in .csv, .tsv or .parquet.")
    return kind


def write_table(frame: Any, path: str | os.PathLike) -> None:
    """A DataFrame, in the format that the file's ending names."""
    kind, table = table_format(path), pa.Table.from_pandas(frame, preserve_index=False)
    with replacing(path) as scratch:
        if kind in SEPARATORS:
            write_delimited([table], scratch, SEPARATORS[kind])
        else:
            pq.write_table(table, scratch)


def _as_cells(column: pa.Array) -> tuple[pa.Array, int]:
    """Texts guarded and quoted where they need it, and how many were guarded."""
    if column.type not in (pa.string(), pa.large_string()):
        return column, 0
    risky = is_risky(column)
    column = pc.if_else(risky, pc.utf8_replace_slice(column, 0, 0, "'"), column)
    # Every separator counts, because a spreadsheet may split at another than the file's.
    return _quoted(column, '^#|["\t\r\n,;]'), pc.sum(risky).as_py() or 0


def _quoted(column: pa.Array, pattern: str) -> pa.Array:
    if not pc.any(needed := pc.match_substring_regex(column, pattern)).as_py():
        return column
    quoted = pc.replace_substring_regex(pc.replace_substring(column, '"', '""'), r"(?s)^(.+)$", r'"\1"')
    return pc.if_else(needed, quoted, column)
