"""One way in for everything that has rows and columns: text files, Parquet, DataFrames and Arrow tables."""

import io
import json
import re
import warnings
import zipfile
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from gpu_embed.errors import InputError, notice, warn
from gpu_embed.readers.options import ReadOptions
from gpu_embed.readers.sheets.sheet import Sheet
from gpu_embed.readers.text.delimited import read_delimited
from gpu_embed.readers.text.files import (
    check_unpacked_size,
    file_format,
    is_path,
    opening,
    read_bytes,
    read_text,
    source_name,
)

_UNREAD = ".xls", ".ods", ".pkl", ".pickle", ".pt", ".tar", ".tgz"
_UNREAD_GRAPHS = ".gdf", ".dl", ".dot", ".gv", ".lgl", ".tgf", ".xgmml", ".cyjs"
_GRAPHS = ".graphml", ".gexf", ".gml", ".pajek"


def open_sheet(source: Any, options: ReadOptions, wanted: Collection[str] = ()) -> Sheet:
    """`wanted` are the names that the header is expected to hold, if the user named any."""
    sheet = read_sheet(source, options, wanted)
    for note in sheet.notes.values():
        notice(note)
    return replace(sheet, notes={}) if sheet.notes else sheet


def read_sheet(source: Any, options: ReadOptions, wanted: Collection[str] = ()) -> Sheet:
    """Like `open_sheet`, with its notices left for the caller to give."""
    if isinstance(source, Sheet):
        return source
    name, suffix = source_name(source), _format(source, options)
    if suffix in _UNREAD:
        raise InputError(f"{name}: {suffix} files are not read. Save the data as CSV, .xlsx or Parquet.")
    if suffix in _UNREAD_GRAPHS and options.layout == "auto":
        raise InputError(f"{name}: {suffix} files are not read. Save the graph as GraphML, or its edges as CSV.")
    if suffix in _GRAPHS:
        raise InputError(f"{name} holds a graph, not rows and columns. Give it as the data, with no roles.")
    if suffix in (".parquet", ".pq"):
        source = _read_parquet(source)
    elif suffix in (".jsonl", ".ndjson", ".json"):
        source = _read_json_lines(source, options)
    if is_path(source):
        data, separator = text_of(source, options)
        found, columns, where = read_delimited(data, name, replace(options, separator=separator), wanted)
        names = [*(found.header or []), *[""] * len(columns)][: len(columns)]
        sheet = Sheet(
            name, names, columns, options, where, separator=found.separator, above=found.above, notes=found.notes
        )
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


def _format(source: Any, options: ReadOptions) -> str:
    return f".{options.layout}" if options.layout in ("xlsx", "jsonl") and is_path(source) else file_format(source)


def text_of(source: Any, options: ReadOptions) -> tuple[bytearray, str | None]:
    """A file as text, and its separator if that is known. A workbook's first sheet comes as CSV would have it."""
    if _format(source, options) not in (".xlsx", ".xlsm"):
        return read_text(source, options.encoding), options.separator
    with opening(source, ValueError, LookupError, TypeError, SyntaxError) as path, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles
        packed = io.BytesIO(read_bytes(path))
        with zipfile.ZipFile(packed) as archive:
            check_unpacked_size(path, sum(member.file_size for member in archive.infolist()))
        with pd.ExcelFile(packed, engine="openpyxl") as book:
            cells, sheets = book.parse(header=None, dtype=object, na_filter=False), book.sheet_names
    if len(sheets) > 1:
        warn(f"{source} has {len(sheets)} sheets, and only the first is read: {sheets[0]}.")
    text = cells.to_csv(header=False, index=False, lineterminator="\n")
    return bytearray(text.encode() + b"\n"), "comma"


def _read_json_lines(source: Any, options: ReadOptions) -> pa.Table:
    """Line by line, since pandas' own reader rounds long ids in a column that has blanks."""
    records, text = [], read_text(source, options.encoding)
    if re.match(rb'\s*\{\s*"directed":\s*\w+,\s*"multigraph"', text):
        raise InputError(f"{source}: node-link JSON is not read. Save the graph as GraphML, or its edges as CSV.")
    whole = re.match(rb"\s*\[\s*\{", text)  # one list of all the records
    for number, line in enumerate([text] if whole else text.split(b"\n"), 1):
        try:
            records += [json.loads(line)] if line.strip() else []
        except (ValueError, RecursionError) as error:
            place = number + getattr(error, "lineno", 1) - 1
            raise InputError(f"{source}, line {place}: expected JSON Lines, with a record on each line.") from error
    if len(records) == 1 and isinstance(records[0], list) and all(isinstance(each, dict | list) for each in records[0]):
        records = records[0]
    if not any(records) or {*map(type, records)} not in ({dict}, {list}):
        raise InputError(f"{source}: expected JSON Lines, with a record on each line.")
    frame = pd.DataFrame(records, dtype=object)
    names = [name.strip() if isinstance(name, str) else "" for name in frame.columns]
    with opening(source, UnicodeError):  # JSON can spell half a character
        return pa.table([_column(series) for _, series in frame.items()], names)


def _read_parquet(source: Any) -> pa.Table:
    with opening(source, pa.ArrowException, ValueError, LookupError) as path, parquet.ParquetFile(path) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_unpacked_size(path, sum(group.total_byte_size for group in groups))
        table = file.read()
        table.validate(full=True)
        names, columns = _table_columns(table)
        return pa.table(columns, names)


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
