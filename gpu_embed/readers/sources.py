"""One way in for everything that has rows and columns: text files, Parquet, DataFrames and Arrow tables."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from gpu_embed.errors import InputError
from gpu_embed.readers.delimited import read_delimited
from gpu_embed.readers.files import check_unpacked_size, file_format, is_path, opening, source_name
from gpu_embed.readers.options import ReadOptions
from gpu_embed.readers.sheet import Sheet

_UNREAD = ".xlsx", ".xls", ".ods", ".json", ".jsonl", ".pkl", ".pickle", ".pt", ".tar", ".tgz", ".gml", ".graphml"


def open_sheet(source: Any, options: ReadOptions, wanted: Collection[str] = ()) -> Sheet:
    """`wanted` are the names that the header is expected to hold, if the user named any."""
    if isinstance(source, Sheet):
        return source
    name, suffix = source_name(source), file_format(source)
    if suffix in _UNREAD:
        raise InputError(f"{name}: {suffix} files are not read. Save the data as CSV or Parquet.")
    if suffix in (".parquet", ".pq"):
        source = _read_parquet(source)
    if is_path(source):
        sheet = read_delimited(source, options, wanted)
    elif isinstance(source, pd.DataFrame | pa.Table) and source.shape[1]:
        names, columns = _frame_columns(source) if isinstance(source, pd.DataFrame) else _table_columns(source)
        frame = source if isinstance(source, pd.DataFrame) else None
        sheet = Sheet(name, names, columns, options, str, frame=frame).named(name)
    else:
        raise InputError(f"Expected a file, a dataset's name or a DataFrame with columns, found {name}.")
    if options.columns is None:
        return sheet
    names = [each.strip() for each in options.columns.split(",")]
    sheet = sheet.without_index(len(names))
    if len(names) != len(sheet.columns):
        raise InputError(f"`columns` gives {len(names)} names, and {name} has {len(sheet.columns)} columns.")
    kept = [place for place, each in enumerate(names) if each != "-"] or [0]
    return replace(sheet, names=[names[place] for place in kept], columns=[sheet.columns[place] for place in kept])


def _read_parquet(source: Any) -> pa.Table:
    with opening(source, pa.ArrowException) as path, parquet.ParquetFile(path) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_unpacked_size(path, sum(group.total_byte_size for group in groups))
        return file.read()


def _table_columns(table: pa.Table) -> tuple[list[str], list[pa.ChunkedArray]]:
    """pandas stores its index last; here it comes first, as in a CSV file."""
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    places = sorted(range(table.num_columns), key=lambda place: table.column_names[place] not in index)
    names = [table.column_names[place].replace("__index_level_0__", "") for place in places]
    return names, [table.column(place) for place in places]


def is_bare(frame: pd.DataFrame) -> bool:
    """Whether a frame's rows and columns only have their numbers for names."""
    return all(axis.equals(pd.RangeIndex(len(axis))) for axis in frame.axes)


def _frame_columns(frame: pd.DataFrame) -> tuple[list[str], list[pa.ChunkedArray]]:
    """The index comes first, as in the frame's CSV file. A bare frame has no header."""
    columns = [_column(series) for _, series in frame.items()]
    if is_bare(frame):
        return [""] * len(columns), columns
    levels = [_column(frame.index.get_level_values(level)) for level in range(frame.index.nlevels)]
    return [
        "" if name is None else str(name).strip() for name in (*frame.index.names, *frame.columns)
    ], levels + columns


def _column(series: Any) -> pa.ChunkedArray:
    kind = series.dtype.categories.dtype if isinstance(series.dtype, pd.CategoricalDtype) else series.dtype
    if kind.kind in "mM" or isinstance(kind, pd.IntervalDtype | pd.PeriodDtype):  # pandas spells these, as in its CSV
        series = series.astype(str).where(pd.notna(series))
    try:
        column = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):  # mixed Python objects
        cells = pd.Series(series, dtype=object).where(pd.notna(series), None)
        many = list, tuple, set
        if any(isinstance(cell, many) for cell in cells):
            lists = (cell if isinstance(cell, many) else [cell] for cell in cells)
            column = pa.array([[str(item) for item in each if item is not None] for each in lists])
        else:
            column = pa.array([None if cell is None else str(cell) for cell in cells], pa.string())
    return column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])
