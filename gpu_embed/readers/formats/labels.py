"""Labels in files, frames, arrays and networks, and a check that no edges give them away."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from gpu_embed.data.ids import Ids
from gpu_embed.data.inputs import is_read
from gpu_embed.data.labels import Labels
from gpu_embed.errors import InputError, notice, warn
from gpu_embed.readers.assembly import Coded
from gpu_embed.readers.formats.matrices import as_array, as_matrix, is_matrix, read_mat
from gpu_embed.readers.names import warn_of_lookalikes
from gpu_embed.readers.options import ReadOptions
from gpu_embed.readers.sheets import cells
from gpu_embed.readers.sheets.sheet import Sheet, key_names
from gpu_embed.readers.sheets.sources import open_sheet
from gpu_embed.readers.text.files import file_format, source_name

_SUSPECT_CLASSES = {"NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "null", "NULL", "None", "\\N", "(no genres listed)"}
_MARKERS = [-1, -100]
_COPY_OVERLAP = 0.95  # of a class's nodes and an attribute's, as intersection over union


def as_series(source: Any) -> Any:
    """A frame of one column is that column. Anything else stays as it is."""
    return source.iloc[:, 0] if isinstance(source, pd.DataFrame) and source.shape[1] == 1 else source


def labels_in(source: Any, options: ReadOptions) -> Labels:
    name = source_name(source)
    if is_read(source):
        source = source if isinstance(source, Labels) else getattr(source, "labels", None)
    elif file_format(source) == ".mat":
        source = read_mat(source).get("labels")
    if source is None:
        raise InputError(f"{name} holds no labels.")
    if isinstance(source, Labels):
        return source
    if is_matrix(source) or isinstance(source, list):
        return replace(array_labels(as_array(source), name, options), numbered_by="array")
    numbered_by = _numbered_by(series) if isinstance(series := as_series(source), pd.Series) else ""
    if isinstance(source, Mapping | pd.Series):
        series = pd.Series(source)
        source = pd.DataFrame({"node": series.index.to_flat_index(), "label": series.array})
    sheet = open_sheet(source, options, [*key_names(options.id), *filter(None, [options.label])])
    sheet, node, label = _label_columns(sheet, options)
    return replace(column_labels(sheet, label, sheet.ids(node)[0])[0], numbered_by=numbered_by)


def array_labels(
    array: Any, name: str, options: ReadOptions, rows: np.ndarray | None = None, like: np.ndarray | None = None
) -> Labels:
    """A value for each of the nodes `rows`, or a column of 0 and 1 for each class. `like` are further such values."""
    if array.ndim == 2 and array.shape[1] > 1 and (array.shape[0] > 1 or rows is not None):
        matrix = sparse.coo_array(as_matrix(array, name))
        if not np.isin(matrix.data, (0, 1)).all():
            raise InputError(f"{name}: a matrix of labels has a column for each class, and holds only 0 and 1.")
        nodes, classes = matrix.nonzero()
        return Labels.from_pairs(nodes if rows is None else rows[nodes], classes)
    values = array.toarray().ravel() if sparse.issparse(array) else array.ravel()
    series = pd.Series(values, rows).rename_axis("node")
    marked = np.isin(values, _markers(values if like is None else np.r_[values, like.ravel()]))
    if not marked.any():
        return labels_in(series, options)
    notice(
        f"{name}: took {values[marked][0]:g} as no label, for {marked.sum():,} nodes, unless the task is regression. "
        "If it is a class, give the labels as a Series."
    )
    kept = labels_in(series[~marked], options) if series[~marked].notna().any() else Labels.from_pairs([], [])
    return replace(kept, marked=labels_in(series[marked], options))


def _markers(values: np.ndarray) -> list[int]:
    """Among class numbers, -1 or -100 marks a node without a label. Beside 1 alone, -1 is the other class."""
    if values.dtype.kind not in "if":
        return []
    found = np.unique(values[~np.isnan(values)])
    numbered = not (found % 1).any() and np.isin(found[found < 0], _MARKERS).all()
    return _MARKERS if numbered and found.tolist() != [-1, 1] else []


def _numbered_by(series: pd.Series) -> str:
    """A column of a frame has a name, and an index without one. A Series made from an array counts from 0."""
    if series.index.name is not None or series.index.dtype.kind not in "iu":
        return ""
    return "Series" if series.name is not None else "array" if series.index.equals(pd.RangeIndex(len(series))) else ""


def _label_columns(sheet: Sheet, options: ReadOptions) -> tuple[Sheet, int, int]:
    if file_format(sheet.name) == ".content":
        return sheet, 0, len(sheet.columns) - 1
    sheet = sheet.without_index(2) if options.id is None else sheet.with_key(options.id)
    node = sheet.require(options.id) if options.id else sheet.meaning("node")
    label = sheet.require(options.label) if options.label else sheet.meaning("label")
    free = sheet.unused([node, label, 0 if sheet.indexed and sheet.derived else None])
    if node is None and free:
        node = free.pop(0)
    if label is None and len(free) == 1:
        label = free[0]
    if node is None or label is None:
        raise InputError(
            f"{sheet.name}: expected a column of nodes and one of labels, found {len(sheet.columns)}. "
            "Name those two node and label, and write several labels as a|b."
        )
    if unused := [sheet.heading(place) for place in free if place != label and sheet.names[place]]:
        notice(f"{sheet.name}: unused columns: {', '.join(unused)[:300]}.")
    return sheet, node, label


def column_labels(sheet: Sheet, place: int, nodes: Coded) -> tuple[Labels, bool]:
    """The labels in a column, and whether some cell lists several."""
    rows, (classes, codes) = cells.values(sheet, place, sheet.options.list_separator)
    if not len(rows):
        raise InputError(f"{sheet.name}: {sheet.heading(place)} holds no labels.")
    for suspect in sorted(_SUSPECT_CLASSES.intersection(classes)):
        warn(f"{sheet.name} has a class named {suspect!r}. If that means no label, pass `missing` {suspect!r}.")
    warn_of_lookalikes(classes, "classes")
    order = np.argsort(nodes.codes[rows], kind="stable")
    labels = Labels.from_pairs(nodes.ids[nodes.codes[rows[order]]], classes[codes[order]])
    return labels, not np.diff(rows).all()


def warn_of_numbering(source: Any, labels: Labels | None, ids: Ids) -> None:
    """A Matrix Market file counts its rows from 1, and so may the labels that go with it."""
    if not labels or file_format(source) != ".mtx" or "0" in labels.ids:
        return
    if str(len(ids)) in labels.ids or 10 * len(labels) >= 9 * len(ids) > 200:
        warn(f"The labels look numbered from 1, and the nodes of {source} are numbered from 0. Take 1 from their ids.")


def warn_of_label_copies(labels: Labels | None, ids: Ids, edges: Iterable[tuple[str, sparse.csr_array]]) -> None:
    """Warn of each named matrix that has, for nearly every label, a column with just that class's nodes."""
    if labels is None or len(labels.classes) < 2:
        return
    rows = ids.rows(labels.ids)
    members = labels.matrix[rows >= 0].astype(np.int32)  # (labelled nodes, classes)
    sizes = members.sum(axis=0)
    for name, matrix in edges:
        linked = matrix[rows[rows >= 0]].astype(bool)
        shared = sparse.coo_array(members.T @ linked)  # (classes, attributes)
        overlap = shared.data / (sizes[shared.row] + linked.sum(axis=0)[shared.col] - shared.data)
        if sizes[np.unique(shared.row[(overlap >= _COPY_OVERLAP) & (shared.data > 1)])].sum() > 0.9 * sizes.sum():
            warn(f"{name} copies the label, so scores will flatter and unlabelled nodes gain nothing. Leave it out.")
