"""Node features: a row for each non-zero, a column for each feature, LINQS .content files, and matrices."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from gpu_embed.data.assembly import Pairs
from gpu_embed.data.files import file_format
from gpu_embed.data.ids import Ids
from gpu_embed.data.label_reader import column_labels
from gpu_embed.data.labels import Labels
from gpu_embed.data.matrices import as_matrix, is_matrix
from gpu_embed.data.names import meaning
from gpu_embed.data.options import ReadOptions
from gpu_embed.data.sheet import Sheet
from gpu_embed.data.sources import open_sheet
from gpu_embed.errors import InputError, notice


class Features(NamedTuple):
    ids: Ids
    names: Ids
    values: Any  # (ids, names), a NumPy or SciPy array
    labels: Labels | None = None  # a .content file has them too
    by_position: bool = False  # the ids are row numbers, which the user never wrote

    def placed(self, ids: Ids) -> sparse.csr_array | np.ndarray:
        """float32 rows for `ids`, zero where there are none. Dense if most values are not zero, whatever they were."""
        values = sparse.csr_array(self.values) if sparse.issparse(self.values) else self.values
        values = values.astype(np.float32)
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


def read_features(source: Any, options: ReadOptions) -> Features:
    if is_matrix(source):
        values = as_matrix(source, signed=True)
        return Features(Ids.numbered(values.shape[0]), Ids.numbered(values.shape[1]), values, by_position=True)
    sheet = open_sheet(source, options)
    if not len(sheet):
        raise InputError(f"{sheet.name} has a header and no rows.")
    if sheet.indexed and len(sheet.columns) > 2 and (meaning(sheet.names[1]) or not sheet.mostly_numbers(1)):
        sheet = sheet.without_index(2)
    if file_format(source) == ".content":
        return _wide(sheet, 0, len(sheet.columns) - 1)
    if len(sheet.columns) < 2:
        raise InputError(f"{sheet.name}: expected a column of nodes and then their features, found one column.")
    node = sheet.meaning("node") or 0
    return _long(sheet, node) if _is_long(sheet, node) else _wide(sheet, node, sheet.meaning("label"))


def _is_long(sheet: Sheet, node: int) -> bool:
    """A row for each non-zero shows in its header, in a column of names, or in nodes that repeat."""
    if len(sheet.columns) > 3:
        return False
    if sheet.meaning("attribute") is not None or not sheet.mostly_numbers(int(node == 0)):
        return True
    return len(sheet.ids(node)[0].ids) < len(sheet)


def _long(sheet: Sheet, node: int) -> Features:
    others = [place for place in range(len(sheet.columns)) if place != node]
    name, *value = sorted(others, key=lambda place: place == sheet.meaning("weight"))
    pairs = Pairs(sheet.ids(node)[0], sheet.ids(name)[0], sheet.finite(value[0] if value else None, signed=True))
    return Features(pairs.first.ids, pairs.second.ids, pairs.matrix(pairs.first.ids, pairs.second.ids))


def _wide(sheet: Sheet, node: int, label: int | None) -> Features:
    (nodes,) = sheet.ids(node)
    if len(nodes.ids) < len(sheet):
        row = int(np.setdiff1d(np.arange(len(sheet)), np.unique(nodes.codes, return_index=True)[1])[0])
        raise InputError(
            f"{sheet.where(row)}: a second row of features for {nodes.ids[nodes.codes[row]]!r}. "
            "The first column must name the nodes."
        )
    places = [place for place in range(len(sheet.columns)) if place not in (node, label)]
    values = np.empty((len(places), len(sheet)), np.float32)
    for column, place in zip(values, places, strict=True):
        column[nodes.codes] = sheet.finite(place, signed=True)
    names = Ids(sheet.names[place] or number for number, place in enumerate(places))
    if len(set(names)) < len(names):
        raise InputError(f"{sheet.name} has two columns of the same name. Rename them.")
    if label is not None:
        notice(f"{sheet.name}: took {sheet.heading(label)} as the labels, not as a feature.")
    return Features(nodes.ids, names, values.T, None if label is None else column_labels(sheet, label, nodes)[0])
