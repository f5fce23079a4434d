"""Node features: a row for each non-zero, a column for each feature, LINQS .content files, and matrices."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from gpu_embed.data.ids import Ids
from gpu_embed.data.labels import Labels
from gpu_embed.errors import InputError, notice, warn
from gpu_embed.readers.assembly import Pairs, encode
from gpu_embed.readers.formats.matrices import as_matrix, is_matrix
from gpu_embed.readers.names import is_id_name
from gpu_embed.readers.options import ReadOptions
from gpu_embed.readers.sheets.sheet import Sheet
from gpu_embed.readers.sheets.sources import is_bare, open_sheet
from gpu_embed.readers.tables.label_sources import column_labels
from gpu_embed.readers.text.files import file_format


class FeatureRows(NamedTuple):
    """Features with the ids of their rows, before they are joined to a network."""

    ids: Ids
    names: Ids
    values: Any  # (ids, names), a NumPy or SciPy array
    labels: Labels | None = None  # a .content file has them too
    by_position: bool = False  # the ids are row numbers, which the user never wrote

    def by_rows(self) -> Any:
        """The values in a layout whose rows can be picked."""
        return sparse.csr_array(self.values) if sparse.issparse(self.values) else self.values

    def check_overlap(self, linked: Ids, name: str) -> None:
        """Reports how these rows and the nodes that have edges differ."""
        self._check_bare(linked, name)
        if alone := int(np.sum(linked.rows(self.ids) < 0)):
            notice(f"{name}: {alone:,} nodes have features and are unknown to the edges. They are kept, without edges.")

    def among(self, ids: Ids, name: str, *, new: bool = False) -> "FeatureRows":
        """The rows of the nodes `ids`. Among `new` nodes stand old ones, which need no features."""
        if not new:
            self._check_bare(ids, name)
        if (known := ids.rows(self.ids) >= 0).all():
            return self
        notice(f"{name}: ignored the features of {np.sum(~known):,} unknown nodes, such as {self.ids[~known][0]!r}.")
        return self._replace(ids=self.ids[known], values=self.by_rows()[np.flatnonzero(known)])

    def _check_bare(self, linked: Ids, name: str) -> None:
        if not len(bare := linked[self.ids.rows(linked) < 0]):
            return
        if self.by_position:
            raise InputError(
                f"{name} has the node {bare[len(bare) - 1]!r}, but a matrix of features names its rows 0 to "
                f"{len(self.ids) - 1}. Give the features as a table whose first column holds the ids."
            )
        if len(bare) == len(linked):
            raise InputError(f"{name}: no node has features. Edges name {linked[0]!r}, and features {self.ids[0]!r}.")
        notice(f"{name}: {len(bare):,} nodes have edges and no features, such as {bare[0]!r}.")

    def placed(self, ids: Ids) -> sparse.csr_array | np.ndarray:
        """float32 rows for `ids`, zero where there are none. Dense if most values are not zero, whatever they were."""
        values = self.by_rows().astype(np.float32)
        filled = values.count_nonzero() if sparse.issparse(values) else np.count_nonzero(values)
        if ids != self.ids:
            count = len(self.ids)
            moves = np.ones(count, np.float32), (ids.rows(self.ids).astype(np.int32), np.arange(count, dtype=np.int32))
            values = sparse.csr_array(moves, (len(ids), count)) @ values
        if 2 * filled > len(self.ids) * len(self.names):
            return np.ascontiguousarray(values.toarray() if sparse.issparse(values) else values)
        values = sparse.csr_array(values)
        values.sum_duplicates()
        values.eliminate_zeros()
        return values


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
