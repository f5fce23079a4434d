"""One way in for everything that has rows and columns: text files, Parquet, SQLite, and frames of any library."""

import io
import json
import re
import warnings
import zipfile
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import feather, parquet

from gpu_embed.data.inputs import as_frame, without_views
from gpu_embed.data.spelling import spelling_of
from gpu_embed.errors import InputError, notice, warn
from gpu_embed.readers.options import ReadOptions
from gpu_embed.readers.sheets import databases, vectors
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

_UNREAD = ".xls", ".ods", ".pkl", ".pickle", ".pt", ".tar", ".tgz", ".h5", ".duckdb", ".faiss"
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
    name, suffix, source = source_name(source), _format(source, options), as_frame(source)
    key = ""
    if hasattr(type(source), "num_events"):
        source = _events(source)
    if suffix in _UNREAD:
        raise InputError(f"{name}: {suffix} files are not read. Save the data as CSV, .xlsx or Parquet.")
    if suffix in _UNREAD_GRAPHS and options.layout == "auto":
        raise InputError(f"{name}: {suffix} files are not read. Save the graph as GraphML, or its edges as CSV.")
    if suffix in _GRAPHS:
        raise InputError(f"{name} holds a graph, not rows and columns. Give it as the data, with no roles.")
    if suffix in (".parquet", ".pq", ".feather"):
        source = _read_arrow(source, suffix)
    elif suffix in vectors.READERS:
        source = vectors.READERS[suffix](source)
    elif table := databases.table_at(source):
        rows, key = databases.read_rows(*table)
        source = pa.table([_column(series) for _, series in rows.items()], [*rows.columns])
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
        sheet = Sheet(name, names, columns, options, str, frame=frame, own_key=key or _index_key(frame)).named(name)
    else:
        raise InputError(_no_table(source))
    if options.columns is None:
        return sheet
    names = [each.strip() for each in options.columns.split(",")]
    sheet = sheet.without_index(len(names))
    if len(names) != len(sheet.columns):
        raise InputError(f"`columns` gives {len(names)} names, and {name} has {len(sheet.columns)} columns.")
    kept = [place for place, each in enumerate(names) if each != "-"] or [0]
    return replace(sheet, names=[names[place] for place in kept], columns=[sheet.columns[place] for place in kept])


def _no_table(source: Any) -> str:
    kind = type(source)
    if isinstance(source, pd.DataFrame):
        return "The DataFrame has no columns."
    if isinstance(source, pd.Series):
        return "Expected a table, and found one column. If its index is the other, pass series.reset_index()."
    library = kind.__module__.partition(".")[0]
    found = kind.__name__ if library == "builtins" else f"{library}'s {kind.__name__}"
    ways = [way for way in ("toPandas", "to_pandas", "collect", "compute", "df") if hasattr(kind, way)]
    advice = f"Call its {ways[0]}() first." if ways and hasattr(kind, "columns") else "Put its rows in a DataFrame."
    return f"Expected a file, or a frame of pandas or with Arrow's stream interface, and found {found}. {advice}"


def refuse_columns(source: Any) -> None:
    """A dict holds several sources by name. One of plain columns would be taken for that."""
    columns = [*source.values()] if isinstance(source, dict) else []
    plain = (isinstance(each, list | np.ndarray | pd.Series) and np.isscalar(next(iter(each), ())) for each in columns)
    if columns and all(plain):
        raise InputError(
            "A dict holds several tables or edge lists. For a dict of columns, pass pd.DataFrame(it). "
            "For each node's neighbours, pass pd.Series(it).explode().dropna().reset_index()."
        )


def _events(data: Any) -> pd.DataFrame:
    """PyG's TemporalData, under its own names src, dst and t."""
    tensors = {name: each.detach().cpu() for name, each in data.to_dict().items() if hasattr(each, "detach")}
    columns = {name: each.reshape(-1).numpy() for name, each in tensors.items() if each.numel() == data.num_events}
    if unused := [name for name in data.to_dict() if name not in columns]:
        notice(f"TemporalData: unused attributes: {', '.join(unused)}.")
    return pd.DataFrame(columns)


def _format(source: Any, options: ReadOptions) -> str:
    return f".{options.layout}" if options.layout in ("xlsx", "jsonl") and is_path(source) else file_format(source)


def text_of(source: Any, options: ReadOptions) -> tuple[bytearray, str | None]:
    """A file as text, and its separator if that is known. A workbook's first sheet comes as CSV would have it."""
    if _format(source, options) not in (".xlsx", ".xlsm"):
        return read_text(source, options.encoding), options.separator
    with (
        opening(source, ValueError, LookupError, TypeError, SyntaxError, RuntimeError) as path,
        warnings.catch_warnings(),
    ):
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
    if len(records) == 1 and isinstance(records[0], list) and _all_nested(records[0]):
        records = records[0]
    if len(records) == 1 and isinstance(records[0], dict) and _all_nested(records[0].values()):
        raise InputError(f"{source} is one JSON object. Save a record for each row, as to_json(orient='records') does.")
    if not any(records) or {*map(type, records)} not in ({dict}, {list}):
        raise InputError(f"{source}: expected JSON Lines, with a record on each line.")
    frame = pd.DataFrame(records, dtype=object)
    names = [name.strip() if isinstance(name, str) else "" for name in frame.columns]
    with opening(source, UnicodeError):  # JSON can spell half a character
        return pa.table([_column(series) for _, series in frame.items()], names)


def _all_nested(cells: Collection[Any]) -> bool:
    return all(isinstance(each, dict | list) for each in cells)


def _read_arrow(source: Any, suffix: str) -> pa.Table:
    with opening(source, pa.ArrowException, ValueError, LookupError) as path:
        if suffix == ".feather":
            table = feather.read_table(path)
        else:
            with parquet.ParquetFile(path) as file:
                groups = map(file.metadata.row_group, range(file.num_row_groups))
                check_unpacked_size(path, sum(group.total_byte_size for group in groups))
                table = file.read()
        table.validate(full=True)
        names, columns = _table_columns(table)
        return without_views(pa.table(columns, names))


def _table_columns(table: pa.Table) -> tuple[list[str], list[pa.ChunkedArray]]:
    """pandas stores its index last; here it comes first, as in a CSV file."""
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    places = sorted(range(table.num_columns), key=lambda place: table.column_names[place] not in index)
    names = [table.column_names[place].replace("__index_level_0__", "") for place in places]
    return names, [table.column(place) for place in places]


def _index_key(frame: pd.DataFrame | None) -> str:
    """An index names the rows if it has a name or holds texts. Mere numbers are left over from sorting or a split."""
    if frame is None or not frame.index.is_unique:
        return ""
    if None not in frame.index.names:
        return "+".join(str(name).strip() for name in frame.index.names)
    return "index" if frame.index.inferred_type == "string" else ""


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
    spelt_by_pandas = kind.kind == "M" or isinstance(kind, pd.IntervalDtype | pd.PeriodDtype)  # as in its CSV
    if spelt_by_pandas and not isinstance(kind, pd.ArrowDtype):
        series = series.astype(str).where(pd.notna(series))
    try:
        column = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):  # mixed Python objects
        cells = pd.Series(series, dtype=object).where(pd.notna(series), None)
        if any(hasattr(cell, "detach") for cell in cells):  # tensors
            return _column(pd.Series([cell.tolist() if hasattr(cell, "detach") else cell for cell in cells]))
        many = list, tuple, set, frozenset, np.ndarray
        if any(isinstance(cell, many) for cell in cells):
            lists = (cell if isinstance(cell, many) else [cell] for cell in cells)
            column = pa.array([[spelling_of(item) for item in each if pd.isna(item) is not True] for each in lists])
        else:
            column = pa.array([None if cell is None else spelling_of(cell) for cell in cells], pa.string())
    return column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])
