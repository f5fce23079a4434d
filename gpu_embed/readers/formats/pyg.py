"""PyG's graphs, known by their attributes so that the library is not imported."""

from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from gpu_embed.data.graphs import NODE
from gpu_embed.data.ids import Ids
from gpu_embed.data.labels import Labels
from gpu_embed.errors import InputError, notice
from gpu_embed.readers.assembly import Coded, Edges, Pairs
from gpu_embed.readers.formats.features import read_features
from gpu_embed.readers.formats.labels import labels_in
from gpu_embed.readers.formats.matrices import as_array, edge_index_matrix, matrix_pairs
from gpu_embed.readers.options import ReadOptions
from gpu_embed.readers.parts import Parts


def is_pyg(source: Any) -> bool:
    return hasattr(type(source), "edge_stores")


def is_hetero(data: Any) -> bool:
    return hasattr(type(data), "edge_types")


def from_pyg(data: Any) -> Parts:
    stores = {kind: data[kind] for kind in data.node_types} if is_hetero(data) else {NODE: data}
    links = {key: data[key] for key in data.edge_types} if is_hetero(data) else {(NODE, None, NODE): data}
    counts = {kind: store.num_nodes or 0 for kind, store in stores.items()}
    for key, store in links.items():  # a type may be known by its edges alone
        for kind, rows in zip(key[::2], as_array(store.edge_index) if "edge_index" in store else (), strict=False):
            if kind not in stores or stores[kind].num_nodes is None:
                counts[kind] = max(counts.get(kind, 0), int(rows.max(initial=-1)) + 1)
    parts = Parts(nodes={kind: Ids.numbered(count) for kind, count in counts.items()})
    for (source, name, target), store in links.items():
        pairs = matrix_pairs(_matrix(store, (counts[source], counts[target])), type(data).__name__)
        if name is None and "edge_type" in store and "edge_index" in store:  # several relations within one type
            kinds = as_array(store.edge_type)
            for kind in np.unique(kinds):
                first, second = (Coded(end.ids, end.codes[kinds == kind]) for end in (pairs.first, pairs.second))
                parts.edges.append(
                    Edges(str(kind), NODE, NODE, Pairs(first, second, pairs.weights[kinds == kind]), True)
                )
        else:
            parts.edges.append(Edges(name, source, target, pairs, directed=True))
    for kind, store in stores.items():
        if "x" in store:
            values = as_array(store.x)
            parts.features[kind] = read_features(values[:, None] if values.ndim == 1 else values, ReadOptions())
        for found, labels in zip((parts.labels, parts.validation), _labels(store, kind), strict=True):
            found |= {kind: labels} if labels else {}
    return parts


def _matrix(store: Any, shape: tuple[int, int]) -> Any:
    if "adj_t" in store:
        return as_array(store.adj_t).T
    if "edge_index" not in store:
        return sparse.coo_array(shape)
    return edge_index_matrix(store.edge_index, getattr(store, "edge_weight", None), shape)


def _labels(store: Any, kind: str) -> tuple[Labels | None, Labels | None]:
    """`y` within the training mask and within the validation mask. It must be the nodes', not the whole graph's."""
    if "y" not in store or tuple(store.y.shape[:1]) != (store.num_nodes,):
        return None, None
    masks = {name: _mask(store, f"{name}_mask") for name in ("train", "val", "test")}
    train = masks["train"] if "train_mask" in store else ~(masks["val"] | masks["test"])
    if not train.all():
        notice(f"Kept the labels of {train.sum():,} training and {masks['val'].sum():,} validation nodes of {kind}.")
    nodes, classes = labels_in(store.y, ReadOptions()).pairs()
    rows = nodes.array.cast(pa.int64()).to_numpy()
    # Built anew, so that not even the names of the test nodes' classes are kept.
    first, second = (Labels.from_pairs(nodes[mask[rows]], classes[mask[rows]]) for mask in (train, masks["val"]))
    return first or None, second or None


def _mask(store: Any, name: str) -> np.ndarray:
    """(nodes,) bool, from a mask, the first of several masks, or row numbers. All false if there is none."""
    given, count = as_array(getattr(store, name, np.empty(0, int))), store.num_nodes
    if given.ndim == 2:
        if name == "train_mask" and given.shape[1] > 1:
            notice(f"Took the first of the {given.shape[1]} splits in train_mask.")
        given = given[:, 0]
    if len(given) == count and np.isin(given, (0, 1)).all():
        return given.astype(bool)
    if given.dtype.kind not in "iu" or not ((given >= 0) & (given < count)).all():
        raise InputError(f"{name} must hold True or False for each of the {count:,} nodes, or the numbers of some.")
    return np.isin(np.arange(count), given)
