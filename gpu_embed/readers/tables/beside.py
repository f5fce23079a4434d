"""Labels and features that come beside a table. They name their nodes by id, or go by the table's rows."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpu_embed.data.ids import Ids
from gpu_embed.data.labels import Labels
from gpu_embed.errors import InputError
from gpu_embed.readers.assembly import Coded, FeatureRows
from gpu_embed.readers.formats.features import read_features, stacked
from gpu_embed.readers.formats.labels import as_series
from gpu_embed.readers.formats.matrices import as_array, is_matrix
from gpu_embed.readers.labels import labels_from
from gpu_embed.readers.names import is_id_name, meaning, name_key
from gpu_embed.readers.options import ReadOptions
from gpu_embed.readers.sheets.sheet import ROW_NUMBER, Sheet, key_names
from gpu_embed.readers.sheets.sources import open_sheet
from gpu_embed.readers.sheets.vectors import column_vectors
from gpu_embed.readers.text.files import is_path


class Rows(NamedTuple):
    """The rows of a table, and the node of each."""

    sheet: Sheet
    key: str
    label: str | None
    nodes: Coded
    unnamed: bool = False  # the rows are numbered because the user named no key

    @classmethod
    def of(cls, sheet: Sheet, options: ReadOptions, *, unnamed: bool = False) -> "Rows":
        key = sheet.require(str(options.id))
        return cls(sheet, sheet.heading(key), options.label, sheet.ids(key)[0], unnamed)

    @property
    def index(self) -> pd.Index:
        return pd.RangeIndex(len(self.sheet)) if self.sheet.frame is None else self.sheet.frame.index

    def column(self, source: Any) -> int | None:
        """The place of the table's own column, if the source is the name of one and of no file."""
        return self.sheet.find(str(source)) if is_path(source) and not Path(source).exists() else None

    def require_named(self, argument: str) -> None:
        """Row numbers would match a file's ids by chance, where those are meant for a column of the table."""
        if self.unnamed and (names := [name for name in self.sheet.names if is_id_name(name)]):
            raise InputError(
                f"{self.sheet.name} has no `id`, so it is unclear which rows {argument} name. "
                f"Pass `id` {names[0]}, or `id` '{ROW_NUMBER}' if they name the rows by their numbers from 0."
            )

    def by_rows(self, values: Any, argument: str, *, strict: bool = False) -> Any:
        """A Series or a frame whose index is the table's own, indexed by id instead. None if its index holds ids.

        One that could be either is refused. If it also has rows that the table lacks, that takes `strict`.
        """
        index, own = values.index, self.index
        if index.nlevels != own.nlevels or index.name not in (None, own.name) or index.name == self.key:
            return None
        if not (index.equals(own) or own.is_unique):
            return None
        rows = np.arange(len(own)) if index.equals(own) else own.get_indexer(index)
        inside, by_id = rows >= 0, self.nodes.ids.rows(index)
        fit, whole = by_id >= 0, len(np.unique(rows[inside])) == len(own)
        if not (inside.all() or whole):
            return None
        by_row, unnamed = self.nodes.codes[rows[inside]], getattr(values, "name", None) is None
        # A new object counts its rows from 0, in the order of the table, however the table's own index runs.
        fresh = unnamed and index.equals(pd.RangeIndex(len(own))) and not index.equals(own)
        clear = not fit.any() or (by_id[inside] == by_row).all() or (whole and inside.all() and not fit.all())
        if (clear and not fresh) or self._holds(values[inside], rows[inside]):
            return values[inside].set_axis(pd.Index(self.nodes.ids[by_row].tolist(), name=self.key))
        if strict or inside.all():
            raise InputError(
                f"`{argument}` could go by the table's row numbers or its ids. Give them an index of ids, named "
                f"{self.key}. For values in the table's order, that is frame[{self.key!r}]."
            )
        return None

    def _holds(self, values: pd.Series | pd.DataFrame, rows: np.ndarray) -> bool:
        """Whether the values, where they are not blank, were cut from these rows of the table."""
        if self.sheet.frame is None:
            return False
        first = values if isinstance(values, pd.Series) else values.iloc[:, 0]
        filled = first.notna().to_numpy()
        columns = [column for name, column in self.sheet.frame.items() if first.name in (None, name)]
        return filled.any() and any(Ids(column.iloc[rows[filled]]) == Ids(first[filled]) for column in columns)


def labels_beside(source: Any, options: ReadOptions, table: Rows | None, argument: str = "labels") -> Labels:
    options, source = options.for_other_files(), as_series(source)
    if table and is_path(source) and not is_matrix(source):
        table.require_named(f"`{argument}`")
    if table and table.sheet.key_parts(table.key):
        source = _keyed(source, options, table.key)
    if table and isinstance(source, pd.Series) and (named := table.by_rows(source, argument)) is not None:
        return labels_from(named, options)
    labels = labels_from(source, options)
    if table and (is_matrix(source) or isinstance(source, list)):
        array = as_array(source)
        if array.shape[:1] == (len(table.sheet),):
            index = table.index.set_names([None] * table.index.nlevels)
            if table.by_rows(pd.Series(array if array.ndim == 1 else 0, index), argument) is not None:
                places, classes = labels.pairs()
                nodes = table.nodes.codes[places.array.cast("int64").to_numpy()]
                return Labels.from_pairs(table.nodes.ids[nodes], classes)
    return labels


def _keyed(source: Any, options: ReadOptions, key: str) -> Any:
    """Labels that name their rows in the several columns of a key, with one column for those."""
    names = key_names(key)[1:]
    if isinstance(source, pd.Series) and source.index.nlevels == len(names):
        source = source.rename("label").rename_axis(source.index.names if all(source.index.names) else names).to_frame()
    if is_matrix(source) or not (is_path(source) or isinstance(source, pd.DataFrame)):
        return source
    sheet = open_sheet(source, options)
    return labels_from(sheet, replace(options, id=key)) if None not in map(sheet.find, names) else sheet


def features_beside(source: Any, options: ReadOptions, table: Rows | None) -> FeatureRows:
    options = options.for_other_files()
    if isinstance(source, pd.Series) and not (len(source) and np.ndim(source.iloc[0])):
        source = source.to_frame()
    elif isinstance(source, pd.Series | list):
        vectors = stacked(source)
        source = vectors if isinstance(source, list) else pd.DataFrame(vectors, source.index)
    if table is None:
        return read_features(source, options)
    if (place := table.column(source)) is not None:
        source = column_vectors(table.sheet, place)
    if is_matrix(source):
        return _by_position(read_features(source, options), table)
    if isinstance(source, pd.DataFrame) and not any(_names_nodes(str(name), table.key) for name in source.columns):
        named = table.by_rows(source, "features", strict=True)
        if named is None and source.index.name is None and source.index.equals(pd.RangeIndex(len(source))):
            cells = source.iloc[:, 0] if source.shape[1] == 1 else source.to_numpy()
            return features_beside(list(cells) if source.shape[1] == 1 else cells, options, table)
        source = source if named is None else named[~named.index.duplicated()]
        source = source.rename_axis(table.key) if source.index.nlevels == 1 else source
    found = read_features(source, options, key=table.key, label=table.label)
    if found.by_position:
        return _by_position(found, table)
    if is_path(source):
        table.require_named("`features`")
    return found


def _by_position(found: FeatureRows, table: Rows) -> FeatureRows:
    if len(found.ids) != len(table.sheet):
        raise InputError(
            f"`features` has {len(found.ids):,} rows and {table.sheet.name} has {len(table.sheet):,}. "
            f"A matrix needs one for each row of the table; a file or a frame may name them in {table.key}."
        )
    first = np.unique(table.nodes.codes, return_index=True)[1]
    return FeatureRows(table.nodes.ids, found.names, found.by_rows()[first])


def _names_nodes(column: str, key: str) -> bool:
    return name_key(column) in map(name_key, key_names(key)) or meaning(column) == "node"
