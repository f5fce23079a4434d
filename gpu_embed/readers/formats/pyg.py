"""PyG's and OGB's graphs, known by their attributes so that neither library is imported.

Each attribute is taken out of its store as it is read, so what is left can be named as unused.
"""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from gpu_embed.data.graphs import NODE
from gpu_embed.data.ids import Ids
from gpu_embed.data.labels import Labels
from gpu_embed.errors import InputError, notice
from gpu_embed.readers.assembly import Coded, Edges, Pairs
from gpu_embed.readers.formats.features import read_features
from gpu_embed.readers.formats.labels import array_labels
from gpu_embed.readers.formats.matrices import as_array, edge_index_matrix, matrix_pairs
from gpu_embed.readers.options import ReadOptions
from gpu_embed.readers.parts import Parts

Store = dict[str, Any]
_OGB_NAMES = {"node_feat": "x", "edge_feat": "edge_attr", "edge_reltype": "edge_type"}
_TRAIN, _VALIDATION, _TEST = ("train",), ("val", "valid", "validation"), ("test",)


class _Examples(NamedTuple):
    rows: np.ndarray
    y: np.ndarray


def is_pyg(source: Any) -> bool:
    """A `Data`, a `HeteroData`, or the dict that OGB gives without PyG. A `TemporalData` is a table."""
    if isinstance(source, Mapping):
        return {"edge_index", "num_nodes"} <= source.keys() or "edge_index_dict" in source
    return hasattr(type(source), "edge_stores") and not hasattr(type(source), "num_events")


def is_hetero(data: Any) -> bool:
    return hasattr(type(data), "edge_types") or "edge_index_dict" in data


def from_pyg(data: Any) -> Parts:
    nodes, links, rest = _stores(data)
    counts = {kind: _count(store) for kind, store in nodes.items()}
    for key, store in links.items():  # a type may be known by its edges alone
        for kind, rows in zip(key[::2], as_array(store.get("edge_index", ())), strict=False):
            counts[kind] = counts.get(kind) if "num_nodes" in nodes.get(kind, ()) else _reach(counts.get(kind), rows)
    sizes = {kind: count or 0 for kind, count in counts.items()}
    parts = Parts(nodes={kind: Ids.numbered(count) for kind, count in sizes.items()})
    for (source, name, target), store in links.items():
        parts.edges += _edges(store, source, name, target, (sizes.get(source, 0), sizes.get(target, 0)))
    for kind, store in nodes.items():
        store.pop("num_nodes", None)
        if "x" in store:
            values = as_array(store.pop("x"))
            parts.features[kind] = read_features(values[:, None] if values.ndim == 1 else values, ReadOptions())
        for found, labels in zip((parts.labels, parts.validation), _labels(store, kind, sizes[kind]), strict=True):
            found |= {kind: labels} if labels else {}
    owners = {**nodes, **{"-".join(map(str, key)): store for key, store in links.items()}} if is_hetero(data) else {}
    if unused := [*rest, *(f"{name} of {kind}" for kind, store in owners.items() for name in store)]:
        notice(f"{type(data).__name__}: unused attributes: {', '.join(unused)}.")
    return parts


def _stores(data: Any) -> tuple[dict[str, Store], dict[tuple[str, Any, str], Store], Store]:
    """The attributes of each type of node, of each relation, and of the whole. In a plain graph the three are one."""
    nodes: dict[str, Store] = {}
    links: dict[tuple[str, Any, str], Store] = {}
    whole = data if isinstance(data, Mapping) else data.to_dict()
    whole = {name: value for name, value in whole.items() if value is not None}
    if hasattr(type(data), "edge_types"):
        nodes = {kind: whole.pop(kind) | _stated(data[kind]) for kind in data.node_types}
        links = {key: whole.pop(key) for key in data.edge_types}
        return nodes, links, whole.get("_global_store", {})
    if not is_hetero(data):
        whole = {_OGB_NAMES.get(name, name): value for name, value in whole.items()} | _stated(data)
        return {NODE: whole}, {(NODE, None, NODE): whole}, whole
    listed = [*whole.get("num_nodes_dict", ())]
    for name in [
        name for name, value in whole.items() if isinstance(value, Mapping)
    ]:  # OGB: by attribute, then by type
        for owner, value in whole.pop(name).items():
            own = name.removesuffix("_dict")
            store = links.setdefault(owner, {}) if isinstance(owner, tuple) else nodes.setdefault(owner, {})
            store[_OGB_NAMES.get(own, own)] = value
    whole.pop("num_nodes", None)
    for store in links.values():
        store.pop("edge_type", None)  # the number of the relation, which its key names
    return {kind: nodes[kind] for kind in listed} | nodes, links, whole


def _stated(store: Any) -> Store:
    """The number of nodes, where PyG can tell it."""
    with warnings.catch_warnings(action="ignore"):  # that it went by the edges
        return {} if (count := getattr(store, "num_nodes", None)) is None else {"num_nodes": count}


def _count(store: Store) -> int | None:
    if "num_nodes" in store:
        return int(store["num_nodes"])
    return len(store["x"]) if "x" in store else None


def _reach(count: int | None, rows: np.ndarray) -> int:
    return max(count or 0, int(rows.max(initial=-1)) + 1)


def _edges(store: Store, source: str, name: str | None, target: str, shape: tuple[int, int]) -> list[Edges]:
    if "edge_index" not in store:
        matrix = as_array(store.pop("adj_t")).T if "adj_t" in store else sparse.coo_array(shape)
        return [Edges(name, source, target, matrix_pairs(matrix, "adj_t"), directed=True)]
    index = as_array(store.pop("edge_index"))
    pairs = matrix_pairs(edge_index_matrix(index, _weights(store, index.shape[-1]), shape), "edge_index")
    if name is not None or "edge_type" not in store:
        return [Edges(name, source, target, pairs, directed=True)]
    if len(kinds := as_array(store.pop("edge_type")).ravel()) != len(pairs.weights):
        raise InputError(f"edge_type has {len(kinds):,} values for {len(pairs.weights):,} edges.")
    edges, order = [], np.argsort(kinds, kind="stable")
    names, starts = np.unique(kinds[order], return_index=True)
    for kind, rows in zip(Ids(names), np.split(order, starts[1:]), strict=False):
        first, second = (Coded(end.ids, end.codes[rows]) for end in (pairs.first, pairs.second))
        edges.append(Edges(kind, NODE, NODE, Pairs(first, second, pairs.weights[rows]), directed=True))
    return edges


def _weights(store: Store, count: int) -> np.ndarray | None:
    """One number an edge in `edge_attr` is its weight, unless it is signed, or a code that counts from 0."""
    for name in "edge_weight", "weight":
        if name in store:
            return as_array(store.pop(name))
    if "edge_attr" not in store or (values := as_array(store["edge_attr"])).size != count:
        return None
    if values.dtype.kind not in "iuf" or not (values > 0).all():
        notice("edge_attr is not above 0 throughout, so it is no weight. Put weights in edge_weight.")
        return None
    return as_array(store.pop("edge_attr"))


def _labels(store: Store, kind: str, count: int) -> tuple[Labels | None, Labels | None]:
    """Those of the training nodes and of the validation nodes. The test nodes' are never looked at."""
    if "y" in store and len(np.atleast_1d(as_array(store["y"]))) == len(store.get("y_index", range(count))):
        train, held = _masked(store, count)
    elif "train_y" in store:
        train, held = (_listed(store, stems, count) for stems in (_TRAIN, _VALIDATION))
    else:
        return None, None
    if len(train.rows) < count:
        notice(f"Kept the labels of {len(train.rows):,} training and {len(held.rows):,} validation nodes of {kind}.")

    def labels(some: _Examples) -> Labels | None:
        return (array_labels(some.y, "y", ReadOptions(), some.rows, train.y) if len(some.rows) else None) or None

    return labels(train), labels(held)


def _masked(store: Store, count: int) -> list[_Examples]:
    """From `y`, which is every node's, or that of the nodes in `y_index`."""
    y, none = as_array(store.pop("y")), np.zeros(count, bool)
    rows = _rows(store.pop("y_index"), "y_index", count) if "y_index" in store else np.arange(count)
    train, held, test = (_mask(store, stems, count) for stems in (_TRAIN, _VALIDATION, _TEST))
    held, test = (none if mask is None else mask for mask in (held, test))
    return [_Examples(rows[mask[rows]], y[mask[rows]]) for mask in (~(held | test) if train is None else train, held)]


def _listed(store: Store, stems: tuple[str, ...], count: int) -> _Examples:
    """From a pair such as `train_idx` and `train_y`."""
    for stem in (stem for stem in stems if {f"{stem}_idx", f"{stem}_y"} <= store.keys()):
        found = _Examples(_rows(store.pop(f"{stem}_idx"), f"{stem}_idx", count), as_array(store.pop(f"{stem}_y")))
        if len(found.rows) != len(found.y):
            raise InputError(f"{stem}_y has {len(found.y):,} labels for the {len(found.rows):,} nodes of {stem}_idx.")
        return found
    return _Examples(np.arange(0), np.arange(0))


def _mask(store: Store, stems: tuple[str, ...], count: int) -> np.ndarray | None:
    """(nodes,) bool, from a mask, the first of several masks, or row numbers."""
    names = [name for stem in stems for end in ("mask", "idx", "index") if (name := f"{stem}_{end}") in store]
    if not names:
        return None
    given = as_array(store.pop(name := names[0]))
    if given.ndim == 2:
        if name == "train_mask" and given.shape[1] > 1:
            notice(f"Took the first of the {given.shape[1]} splits in train_mask.")
        given = given[:, 0]
    if len(given) == count and np.isin(given, (0, 1)).all():
        return given.astype(bool)
    return np.isin(np.arange(count), _rows(given, name, count))


def _rows(given: Any, name: str, count: int) -> np.ndarray:
    rows = as_array(given).ravel()
    if rows.dtype.kind not in "iu" or not ((rows >= 0) & (rows < count)).all():
        raise InputError(f"{name} must hold True or False for each of the {count:,} nodes, or the numbers of some.")
    return rows
