"""NetworkX and PyG objects, known by their attributes so that neither library is imported, and MATLAB files."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from gpu_embed.data.graphs import NODE
from gpu_embed.data.ids import Ids
from gpu_embed.data.labels import Labels
from gpu_embed.data.relations import same_entries
from gpu_embed.errors import InputError, notice, suggestion
from gpu_embed.readers.assembly import Coded, Edges, Pairs, encode
from gpu_embed.readers.formats.matrices import as_array, edge_index_matrix, link_pairs, matrix_pairs, read_mat
from gpu_embed.readers.options import ReadOptions
from gpu_embed.readers.parts import Parts
from gpu_embed.readers.sheets.sheet import check_values
from gpu_embed.readers.tables.features import FeatureRows, read_features
from gpu_embed.readers.tables.label_sources import labels_in
from gpu_embed.readers.text.files import file_format

_TYPE_NAMES = "type", "node_type", "bipartite"  # node attributes of NetworkX


class Star(NamedTuple):
    """The parts of a star network, before they are joined by id."""

    edges: dict[str, Pairs]
    labels: Labels | None
    features: FeatureRows | None = None


def is_networkx(source: Any) -> bool:
    return hasattr(type(source), "is_multigraph")


def is_pyg(source: Any) -> bool:
    return hasattr(type(source), "edge_stores")


def _is_hetero(data: Any) -> bool:
    return hasattr(type(data), "edge_types")


def names_attribute(source: Any, features: Any) -> bool:
    """Whether `features` is the name of a NetworkX graph's node attribute, and not of a file."""
    return is_networkx(source) and isinstance(features, str) and not file_format(features)


def read_object(source: Any, options: ReadOptions, attribute: str | None, *, typed: bool) -> Parts | None:
    """None if the source is none of these. Unless it is read as `typed`, its nodes are all of one type."""
    if is_networkx(source):
        return _networkx_parts(source, attribute, options.label, typed=typed)
    if is_pyg(source):
        if _is_hetero(source) and not typed:
            raise InputError("A HeteroData has several types of node. Read it with read_graph.")
        return _pyg_parts(source)
    return mat_parts(source, options.for_other_files()) if file_format(source) == ".mat" else None


def mat_parts(path: Any, options: ReadOptions) -> Parts:
    stored = read_mat(path)
    return Parts(
        [Edges(None, NODE, NODE, link_pairs(stored["edges"]))],
        features={NODE: read_features(stored["features"], options)} if "features" in stored else {},
        labels={NODE: labels_in(stored["labels"], options)} if "labels" in stored else {},
    )


def _networkx_parts(graph: Any, features: str | None, label: str | None, *, typed: bool) -> Parts:
    """`features` and `label` name node attributes; by default, `x` or `features`, and `label`."""
    pairs = _networkx_pairs(graph)
    kinds = _node_values(graph, None, *(name for name in _TYPE_NAMES if typed and name != label))
    if 0 < len(kinds) < len(graph):
        bare = next(node for node in graph if node not in kinds)
        raise InputError(f"Some nodes of the graph have a `type`, and {bare!r} has none. Give all of them one.")
    members = defaultdict(list)
    for node in graph:
        members[str(kinds.get(node, NODE))].append(node)
    parts = Parts() if typed else Parts([Edges(None, NODE, NODE, pairs)])
    vectors, classes = _node_values(graph, features, "x", "features"), _node_values(graph, label, "label")
    for kind, nodes in sorted(members.items()):
        parts.nodes[kind] = encode(Ids(nodes).array).ids
        if own := {node: vectors[node] for node in nodes if node in vectors}:
            parts.features[kind] = _networkx_features(own)
        if own := {node: classes[node] for node in nodes if node in classes}:
            parts.labels[kind] = labels_in(own, ReadOptions())
    groups = defaultdict(list)
    for row, (first, second, about) in enumerate(graph.edges(data=True) if typed else ()):
        name = about.get("relation", about.get("type", ""))
        groups[str(kinds.get(first, NODE)), str(kinds.get(second, NODE)), str(name)].append(row)
    for (source, target, name), listed in sorted(groups.items()):
        rows = np.array(listed)
        some = Pairs(pairs.first.take(rows), pairs.second.take(rows), pairs.weights[rows])
        parts.edges.append(Edges(name or None, source, target, some, graph.is_directed()))
    return parts


def _networkx_features(vectors: dict[Any, Any]) -> FeatureRows:
    try:
        rows = np.array([as_array(value) for value in vectors.values()], np.float64).reshape(len(vectors), -1)
    except (ValueError, TypeError) as error:
        raise InputError("The graph's features must be vectors of numbers, all of one length.") from error
    ids = Ids(str(node).strip() for node in vectors)
    return read_features(rows, ReadOptions())._replace(ids=ids, by_position=False)


def networkx_star(graph: Any, center: str | None, label: str | None) -> Star:
    """Each node has a `type`, or NetworkX's `bipartite` side."""
    types = _node_values(graph, None, *_TYPE_NAMES)
    if len(types) < len(graph):
        raise InputError("A star network needs a `type` attribute on every node of the graph.")
    pairs = _networkx_pairs(graph)
    ids = pairs.first.ids
    kinds = np.array(list(map(str, types.values())))[np.argsort(ids.rows(str(node).strip() for node in types))]
    matrix = pairs.matrix(ids, ids)
    matrix = matrix.maximum(matrix.T)
    first, second = kinds[pairs.first.codes], kinds[pairs.second.codes]
    names = np.unique(kinds).tolist()
    center = _center(center, names, [name for name in names if np.all((first == name) | (second == name))])
    typed = {}
    for name in names:
        part = sparse.coo_array(matrix[kinds == center][:, kinds == name])
        if part.nnz:
            typed[name] = Pairs(Coded(ids[kinds == center], part.row), Coded(ids[kinds == name], part.col), part.data)
    classes = _node_values(graph, label, "label")
    return Star(typed, labels_in(classes, ReadOptions()) if classes else None)


def _networkx_pairs(graph: Any) -> Pairs:
    nodes = encode(Ids(graph.nodes).array)
    if len(nodes.ids) < len(graph):
        raise InputError("Two nodes of the graph have the same id as text, such as 1 and '1'. Relabel them.")
    rows, edges = dict(zip(graph.nodes, nodes.codes, strict=True)), list(graph.edges(data="weight", default=1))
    try:
        weights = np.array([edge[2] for edge in edges], np.float64)
    except (ValueError, TypeError) as error:
        raise InputError(f"The graph's weights must be numbers: {error}.") from error
    check_values(weights, lambda place: f"The edge {edges[place][:2]}")
    first, second = (Coded(nodes.ids, np.array([rows[edge[end]] for edge in edges], np.int32)) for end in (0, 1))
    return Pairs(first, second, weights)


def _node_values(graph: Any, name: str | None, *defaults: str) -> dict[Any, Any]:
    for key in [name] if name else defaults:
        if values := {node: value for node, value in graph.nodes(data=key) if value is not None}:
            return values
    if name:
        known = {str(key) for _, attributes in graph.nodes(data=True) for key in attributes}
        raise InputError(f"No node of the graph has the attribute {name!r}.{suggestion(name, known)}")
    return {}


def _pyg_parts(data: Any) -> Parts:
    stores = {kind: data[kind] for kind in data.node_types} if _is_hetero(data) else {NODE: data}
    links = {key: data[key] for key in data.edge_types} if _is_hetero(data) else {(NODE, None, NODE): data}
    counts = {kind: store.num_nodes or 0 for kind, store in stores.items()}
    for key, store in links.items():  # a type may be known by its edges alone
        for kind, rows in zip(key[::2], as_array(store.edge_index) if "edge_index" in store else (), strict=False):
            if kind not in stores or stores[kind].num_nodes is None:
                counts[kind] = max(counts.get(kind, 0), int(rows.max(initial=-1)) + 1)
    parts = Parts(nodes={kind: Ids.numbered(count) for kind, count in counts.items()})
    for (source, name, target), store in links.items():
        pairs = matrix_pairs(_pyg_matrix(store, (counts[source], counts[target])), type(data).__name__)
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
        for found, labels in zip((parts.labels, parts.validation), _pyg_labels(store, kind), strict=True):
            found |= {kind: labels} if labels else {}
    return parts


def pyg_star(data: Any, center: str | None) -> Star:
    """A type for each relation of the centres, named after the other node type, or after the relation if need be."""
    if not _is_hetero(data):
        raise InputError("A Data object has one type of node. Read it with read_graph or read_attributed.")
    parts = _pyg_parts(data)
    hubs = [name for name in parts.nodes if all(name in (edge.source, edge.target) for edge in parts.edges)]
    center = _center(center, list(parts.nodes), list(parts.labels) or hubs)
    found: list[tuple[str, str | None, sparse.csr_array]] = []
    for relation, first, second, pairs, _ in parts.edges:
        if center not in (first, second):
            notice(f"Left out the edges {first}-{relation}-{second}, which do not touch {center}.")
            continue
        matrix = pairs.matrix(parts.nodes[first], parts.nodes[second])
        other, matrix = (second, matrix) if first == center else (first, sparse.csr_array(matrix.T))
        if not any(other == name and same_entries(matrix, seen) for name, _, seen in found):  # a reverse copy
            found.append((other, relation, matrix))
    others = [other for other, _, _ in found]
    typed = {
        other if others.count(other) == 1 else f"{relation}_{other}": matrix_pairs(matrix, "HeteroData")
        for other, relation, matrix in found
    }
    if unused := [kind for kind in parts.features if kind != center]:
        notice(f"A star has features for its centres only. Left out x of {', '.join(unused)}; read_graph keeps it.")
    return Star(typed, parts.labels.get(center), parts.features.get(center))


def _pyg_matrix(store: Any, shape: tuple[int, int]) -> Any:
    if "adj_t" in store:
        return as_array(store.adj_t).T
    if "edge_index" not in store:
        return sparse.coo_array(shape)
    return edge_index_matrix(store.edge_index, getattr(store, "edge_weight", None), shape)


def _pyg_labels(store: Any, kind: str) -> tuple[Labels | None, Labels | None]:
    """`y` within the training mask and within the validation mask. It must be the nodes', not the whole graph's."""
    if "y" not in store or tuple(store.y.shape[:1]) != (store.num_nodes,):
        return None, None
    masks = {name: _pyg_mask(store, f"{name}_mask") for name in ("train", "val", "test")}
    train = masks["train"] if "train_mask" in store else ~(masks["val"] | masks["test"])
    if not train.all():
        notice(f"Kept the labels of {train.sum():,} training and {masks['val'].sum():,} validation nodes of {kind}.")
    nodes, classes = labels_in(store.y, ReadOptions()).pairs()
    rows = nodes.array.cast(pa.int64()).to_numpy()
    # Built anew, so that not even the names of the test nodes' classes are kept.
    first, second = (Labels.from_pairs(nodes[mask[rows]], classes[mask[rows]]) for mask in (train, masks["val"]))
    return first or None, second or None


def _pyg_mask(store: Any, name: str) -> np.ndarray:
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


def _center(given: str | None, names: list[str], likely: list[str]) -> str:
    if given is None and len(likely) == 1:
        return likely[0]
    if str(given) not in names:
        raise InputError(f"Choose the centre nodes with center=, one of: {', '.join(names)}.")
    return str(given)
