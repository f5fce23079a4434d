"""Node features: a row for each non-zero, a column for each feature, LINQS .content files, and matrices."""

from typing import Any

import numpy as np
import pandas as pd

from gpu_embed.data.ids import Ids
from gpu_embed.errors import InputError, notice, warn
from gpu_embed.readers.assembly import FeatureRows, Pairs, encode
from gpu_embed.readers.formats.labels import column_labels
from gpu_embed.readers.formats.matrices import as_array, as_matrix, is_matrix
from gpu_embed.readers.names import is_id_name
from gpu_embed.readers.options import ReadOptions
from gpu_embed.readers.sheets.sheet import Sheet
from gpu_embed.readers.sheets.sources import is_bare, open_sheet
from gpu_embed.readers.text.files import file_format


def read_features(
    source: Any, options: ReadOptions, *, key: str | None = None, label: str | None = None
) -> FeatureRows:
    """Beside a table, `key` and `label` are the names of its id and its label, which the features may repeat."""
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
    node = (sheet.meaning("node") or 0) if node is None else node
    if len(sheet.columns) < 2:
        raise InputError(f"{sheet.name}: expected a column of nodes and then their features, found one column.")
    if _is_long(sheet, node):
        return _long(sheet, node)
    return _wide(sheet, node, sheet.meaning("label") or sheet.find("target"))


def stacked(vectors: Any) -> np.ndarray:
    try:
        return np.array([as_array(vector) for vector in vectors], np.float32).reshape(len(vectors), -1)
    except (ValueError, TypeError) as error:
        raise InputError("`features` must be vectors of numbers, all of one length.") from error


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


def _wide(sheet: Sheet, node: int, label: int | None) -> FeatureRows:
    (nodes,) = sheet.ids(node)
    if len(nodes.ids) < len(sheet):
        row = int(np.setdiff1d(np.arange(len(sheet)), np.unique(nodes.codes, return_index=True)[1])[0])
        raise InputError(
            f"{sheet.where(row)}: a second row of features for {nodes.ids[nodes.codes[row]]!r}. "
            "The first column must name the nodes."
        )
    numeric = {place: sheet.mostly_numbers(place) for place in range(len(sheet.columns)) if place not in (node, label)}
    places = [place for place in numeric if numeric[place]]
    if others := [sheet.heading(place) for place in numeric if not numeric[place]]:
        warn(
            f"{sheet.name}: left out {', '.join(others)}, not being numbers. A table with `id` and roles can use text."
        )
    names, order = encode(Ids(sheet.names[place] or number for number, place in enumerate(places)).array)
    if len(names) < len(places):
        raise InputError(f"{sheet.name} has two columns of the same name. Rename them.")
    values = np.empty((len(places), len(sheet)), np.float32)
    for column, place in zip(order, places, strict=True):
        values[column, nodes.codes] = sheet.finite(place, signed=True)
    if label is not None:
        notice(f"{sheet.name}: took {sheet.heading(label)} as the labels, not as a feature.")
    return FeatureRows(nodes.ids, names, values.T, None if label is None else column_labels(sheet, label, nodes)[0])
