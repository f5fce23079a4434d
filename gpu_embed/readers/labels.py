"""Reading labels, and checking that no edge type gives them away."""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from gpu_embed.data.labels import Labels
from gpu_embed.data.networks import AttributedNetwork, StarNetwork
from gpu_embed.errors import InputError, warn
from gpu_embed.options import with_keywords
from gpu_embed.readers import cells, datasets
from gpu_embed.readers.assembly import Coded
from gpu_embed.readers.files import file_format, source_name
from gpu_embed.readers.matrices import as_array, as_matrix, is_matrix, read_mat
from gpu_embed.readers.names import warn_of_lookalikes
from gpu_embed.readers.options import ReadKeywords, ReadOptions
from gpu_embed.readers.sheet import Sheet
from gpu_embed.readers.sources import open_sheet

_SUSPECT_CLASSES = {"NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "null", "NULL", "None", "\\N", "(no genres listed)"}
_COPY_OVERLAP = 0.95  # of a class's nodes and an attribute's, as intersection over union


@with_keywords(ReadOptions)
def read_labels(source: Any, **options: Unpack[ReadKeywords]) -> Labels:
    """Labels from a file or a DataFrame of nodes and classes, a dict or a Series, an array, or a named dataset.

    In a wider table, `id=` and `label=` name the two columns. The options are those of `ReadOptions`.
    """
    return labels_from(source, ReadOptions.create(**options))


def labels_from(source: Any, options: ReadOptions) -> Labels:
    name = source_name(source)
    if datasets.is_named(source):
        source = datasets.load(source)
    if isinstance(source, StarNetwork | AttributedNetwork):
        source = source.labels
    elif file_format(source) == ".mat":
        source = read_mat(source).get("labels")
    if source is None:
        raise InputError(f"{name} holds no labels.")
    if isinstance(source, Labels):
        return source
    if is_matrix(source) or isinstance(source, list):
        array = as_array(source)
        if array.ndim == 2 and min(array.shape) > 1:
            return _indicator_labels(array, name)
        source = pd.Series(array.toarray().ravel() if sparse.issparse(array) else array.ravel())
        source = source[source >= 0] if source.dtype.kind in "if" else source  # -1 marks a node without a label
    if isinstance(source, Mapping | pd.Series):
        series = pd.Series(source)
        source = pd.DataFrame({"node": series.index.to_flat_index(), "label": series.array})
    sheet = open_sheet(source, options, [name for name in (options.id, options.label) if name])
    sheet, node, label = _label_columns(sheet, options)
    return column_labels(sheet, label, sheet.ids(node)[0])[0]


def _indicator_labels(array: Any, name: str) -> Labels:
    matrix = sparse.coo_array(as_matrix(array, name))
    if not np.isin(matrix.data, (0, 1)).all():
        raise InputError(f"{name}: a matrix of labels has a column for each class, and holds only 0 and 1.")
    rows, columns = matrix.nonzero()
    return Labels.from_pairs(pa.array(rows), pa.array(columns))


def _label_columns(sheet: Sheet, options: ReadOptions) -> tuple[Sheet, int, int]:
    if file_format(sheet.name) == ".content":
        return sheet, 0, len(sheet.columns) - 1
    if options.id is None:
        sheet = sheet.without_index(2)
    node = sheet.require(options.id) if options.id else sheet.meaning("node")
    label = sheet.require(options.label) if options.label else sheet.meaning("label")
    free = [place for place in range(len(sheet.columns)) if place not in (node, label)]
    if node is None and free:
        node = free.pop(0)
    if label is None and len(free) == 1:
        label = free[0]
    if node is None or label is None:
        raise InputError(
            f"{sheet.name}: expected a column of nodes and one of labels, found {len(sheet.columns)}. "
            "Name those two node and label, and write several labels as a|b."
        )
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


def warn_of_label_copies(network: StarNetwork) -> None:
    """Warn of each type that has, for nearly every label, an attribute with just that class's nodes."""
    labels = network.labels
    if labels is None or len(labels.classes) < 2:
        return
    rows = network.ids.rows(labels.ids)
    members = labels.matrix[rows >= 0].astype(np.int32)  # (labelled nodes, classes)
    sizes = members.sum(axis=0)
    for name, edges in network.types.items():
        linked = edges.matrix[rows[rows >= 0]].astype(bool)
        shared = sparse.coo_array(members.T @ linked)  # (classes, attributes)
        overlap = shared.data / (sizes[shared.row] + linked.sum(axis=0)[shared.col] - shared.data)
        if sizes[np.unique(shared.row[(overlap >= _COPY_OVERLAP) & (shared.data > 1)])].sum() > 0.9 * sizes.sum():
            warn(f"{name} copies the label, so scores will flatter and unlabelled nodes gain nothing. Leave it out.")
