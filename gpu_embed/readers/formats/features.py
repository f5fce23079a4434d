"""Node features: a row for each non-zero, a column for each feature, vectors in cells, LINQS files, matrices."""

from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from scipy import sparse

from gpu_embed.data.ids import Ids
from gpu_embed.errors import InputError, notice, warn
from gpu_embed.readers.assembly import Coded, FeatureRows, Pairs, encode
from gpu_embed.readers.formats.labels import column_labels
from gpu_embed.readers.formats.matrices import as_array, as_matrix, is_matrix
from gpu_embed.readers.names import is_id_name, meaning
from gpu_embed.readers.options import ReadOptions
from gpu_embed.readers.sheets.sheet import ROW_NUMBER, Sheet, is_list, key_names
from gpu_embed.readers.sheets.sources import is_bare, open_sheet
from gpu_embed.readers.sheets.vectors import READERS, column_vectors, holds_vectors
from gpu_embed.readers.text.files import file_format, source_name

_MOST_COLUMNS = 100  # that are searched for vectors


def read_features(
    source: Any, options: ReadOptions, *, key: str | None = None, label: str | None = None, in_order: bool = False
) -> FeatureRows:
    """Beside a table, `key` and `label` are the names of its id and its label, which the features may repeat.

    Vectors must stay `in_order`, with their rows and columns as the source has them.
    """
    if isinstance(source, pd.DataFrame) and is_bare(source) and all(kind.kind == "f" for kind in source.dtypes):
        source = source.to_numpy()
    if is_matrix(source):
        values = as_matrix(source, signed=True)
        return FeatureRows(Ids.numbered(values.shape[0]), Ids.numbered(values.shape[1]), values, by_position=True)
    sheet = open_sheet(source, options)
    if key and not any(sheet.names) and any(column[:1].to_pylist() == [key] for column in sheet.columns):
        sheet = open_sheet(source, options, [key])  # numbered columns make a header look like data
    if not len(sheet):
        raise InputError(f"{sheet.name} has a header and no rows.")
    if key and "+" in key and all(sheet.find(name) is not None for name in key_names(key)[1:]):
        sheet = reduce(Sheet.without, sorted(sheet.key_parts(key), reverse=True), sheet.with_key(key))
    if places := [place for place in range(min(len(sheet.columns), _MOST_COLUMNS)) if holds_vectors(sheet, place)]:
        return _vectors(sheet, places, key)
    key = key or _later_id(sheet)
    if sheet.indexed and (_has_id_column(sheet) or (key and sheet.find(key))):
        sheet = sheet.without_index(2)
    elif sheet.indexed:
        notice(f"{sheet.name}: took the index as the ids. If a column holds them, name it node.")
    if file_format(source) == ".content":
        return _wide(sheet, 0, len(sheet.columns) - 1)
    if label and (place := sheet.find(label)):
        notice(f"{sheet.name}: left out {sheet.heading(place)}, which is the label.")
        sheet = sheet.without(place)
    node = sheet.find(key) if key else None
    node = sheet.meaning("node") if node is None else node
    if node is None and in_order and _holds_fractions(sheet, 0):  # which are no ids
        rows = _wide(sheet.with_key(ROW_NUMBER), len(sheet.columns), None, in_order=True)
        return rows._replace(by_position=True)
    node = node or 0
    if len(sheet.columns) < 2:
        raise InputError(f"{sheet.name}: expected a column of nodes and then their features, found one column.")
    if not in_order and _is_long(sheet, node):
        return _long(sheet, node)
    return _wide(sheet, node, sheet.meaning("label") or sheet.find("target"), in_order=in_order)


def is_vector_file(path: Any) -> bool:
    """Whether it is a file as `export` writes them, which no network can be taken for."""
    if (form := file_format(path)) != ".parquet":
        return form in READERS
    try:
        schema = pq.read_schema(Path(path).absolute())
    except (OSError, pa.ArrowInvalid):
        return False
    return {"id", "vector"} <= set(schema.names) and is_list(schema.field("vector").type)


def read_vectors(source: Any) -> FeatureRows:
    """A file or a frame with a vector on each row: in one column, or in a column for each dimension."""
    if isinstance(source, pd.Series):
        source = source.to_frame("vector")
    if isinstance(source, pd.DataFrame) and _is_all_dimensions(source):
        rows = read_features(source.to_numpy(np.float32), ReadOptions())
        numbered = source.index.name is None and source.index.equals(pd.RangeIndex(len(source)))
        return rows if numbered else rows._replace(ids=Ids(source.index), by_position=False)
    rows = read_features(source, ReadOptions(), in_order=True)
    if not len(rows.names):
        raise InputError(f"{source_name(source)} has neither a column of vectors nor a column for each dimension.")
    return rows._replace(values=rows.values.toarray()) if sparse.issparse(rows.values) else rows


def _is_all_dimensions(frame: pd.DataFrame) -> bool:
    """Whole numbers before columns of floats are ids, whatever their name."""
    kinds = [each.kind for each in frame.dtypes]
    named = any(is_id_name(str(name)) or meaning(str(name)) == "node" for name in frame.columns)
    return not named and bool(kinds) and {*kinds} <= ({"f"} if "f" in kinds else {*"iub"})


def _vectors(sheet: Sheet, places: list[int], key: str | None) -> FeatureRows:
    """Columns of vectors, side by side. Without a column of ids, they go by the index or by their rows."""
    places = [place for place in places if holds_vectors(sheet, place, fractions=True)] or places
    others = [place for place in range(sheet.indexed, len(sheet.columns)) if place not in places]
    named = [sheet.find(key) if key else None, sheet.meaning("node")]
    named += [place for place in others if is_id_name(sheet.names[place])]
    if sheet.indexed and Ids(sheet.texts(0)) != Ids.numbered(len(sheet)):
        named.append(0)
    node = next((place for place in [*named, *others[: int(not key)]] if place is not None), None)
    if node not in named and node is not None and pc.count_distinct(sheet.texts(node)).as_py() < len(sheet):
        node = None
    if unused := [sheet.heading(place) for place in others if place != node and sheet.names[place] != "evidence"]:
        notice(f"{sheet.name}: unused columns: {', '.join(unused)[:300]}.")
    blocks = [column_vectors(sheet, place) for place in places]
    values = blocks[0] if len(blocks) == 1 else np.hstack(blocks)
    ids = Ids.numbered(len(sheet)) if node is None else (nodes := _once_each(sheet, node)).ids[nodes.codes]
    return FeatureRows(ids, Ids.numbered(values.shape[1]), values, by_position=node is None)


def stacked(vectors: Any) -> np.ndarray:
    try:
        return np.array([as_array(vector) for vector in vectors], np.float32).reshape(len(vectors), -1)
    except (ValueError, TypeError) as error:
        raise InputError("`features` must be vectors of numbers, all of one length.") from error


def _holds_fractions(sheet: Sheet, place: int) -> bool:
    return sheet.mostly_numbers(place) and bool((sheet.numbers(place) % 1 > 0).any())


def _later_id(sheet: Sheet) -> str | None:
    """A column such as doc_id names the rows wherever it stands, if the first only counts them or holds fractions."""
    places = [place for place, name in enumerate(sheet.names) if is_id_name(name)]
    if len(places) != 1 or sheet.meaning("node") is not None or len(sheet.coded(*places).ids) < len(sheet):
        return None
    nameless = Ids(sheet.texts(0)) == Ids.numbered(len(sheet)) if sheet.indexed else _holds_fractions(sheet, 0)
    return sheet.names[places[0]] if nameless else None


def _has_id_column(sheet: Sheet) -> bool:
    """Whether a column after the index names the nodes."""
    named = sheet.meaning("node") is not None or sheet.find("feature") is not None
    return named or (len(sheet.columns) > 2 and (is_id_name(sheet.names[1]) or not sheet.mostly_numbers(1)))


def _is_long(sheet: Sheet, node: int) -> bool:
    """A row for each non-zero shows in its header, in a column of names, or in nodes that repeat."""
    if sheet.find("feature") is not None:
        return True
    if len(sheet.columns) > 3:
        return False
    return not sheet.mostly_numbers(int(node == 0)) or len(sheet.ids(node)[0].ids) < len(sheet)


def _long(sheet: Sheet, node: int) -> FeatureRows:
    name, value = sheet.meaning("attribute"), sheet.meaning("weight")
    free = [place for place in range(len(sheet.columns)) if place not in (node, name, value)]
    if name is None and free:
        name = free.pop(0)
    if name is None:
        raise InputError(f"{sheet.name}: a node is on several rows, so a column must name the feature of each.")
    if value is None and len(free) == 1 and sheet.mostly_numbers(free[0]):
        value = free.pop()
    if free:
        notice(f"{sheet.name}: unused columns: {', '.join(map(sheet.heading, free))}.")
    pairs = Pairs(sheet.ids(node)[0], sheet.ids(name)[0], sheet.finite(value, signed=True))
    return FeatureRows(pairs.first.ids, pairs.second.ids, pairs.matrix(pairs.first.ids, pairs.second.ids))


def _once_each(sheet: Sheet, node: int) -> Coded:
    (nodes,) = sheet.ids(node)
    if len(nodes.ids) < len(sheet):
        row = int(np.setdiff1d(np.arange(len(sheet)), np.unique(nodes.codes, return_index=True)[1])[0])
        raise InputError(
            f"{sheet.where(row)}: a second row of features for {nodes.ids[nodes.codes[row]]!r}. "
            "The first column must name the nodes."
        )
    return nodes


def _wide(sheet: Sheet, node: int, label: int | None, *, in_order: bool = False) -> FeatureRows:
    nodes = _once_each(sheet, node)
    numeric = {place: sheet.mostly_numbers(place) for place in range(len(sheet.columns)) if place not in (node, label)}
    places = [place for place in numeric if numeric[place]]
    if others := [sheet.heading(place) for place in numeric if not numeric[place]]:
        warn(
            f"{sheet.name}: left out {', '.join(others)}, not being numbers. A table with `id` and roles can use text."
        )
    names, order = encode(Ids(sheet.names[place] or number for number, place in enumerate(places)).array)
    if len(names) < len(places):
        raise InputError(f"{sheet.name} has two columns of the same name. Rename them.")
    if in_order:
        nodes, names, order = Coded(nodes.ids[nodes.codes], np.arange(len(sheet))), names[order], np.arange(len(order))
    values = np.empty((len(places), len(sheet)), np.float32)
    for column, place in zip(order, places, strict=True):
        values[column, nodes.codes] = sheet.finite(place, signed=True)
    if label is not None:
        notice(f"{sheet.name}: took {sheet.heading(label)} as the labels, not as a feature.")
    return FeatureRows(nodes.ids, names, values.T, None if label is None else column_labels(sheet, label, nodes)[0])
