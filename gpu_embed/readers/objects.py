"""NetworkX and PyG objects, known by their attributes, so that neither library is imported."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from gpu_embed.data.ids import Ids
from gpu_embed.data.labels import Labels
from gpu_embed.errors import InputError, notice, suggestion
from gpu_embed.readers.assembly import Coded, Pairs, encode
from gpu_embed.readers.features import Features, read_features
from gpu_embed.readers.labels import read_labels
from gpu_embed.readers.matrices import as_array, edge_index_matrix, matrix_pairs
from gpu_embed.readers.options import ReadOptions
from gpu_embed.readers.sheet import check_values


class Graph(NamedTuple):
    """The parts of an attributed network, before they are joined by id."""

    links: Pairs | None
    features: Features | None = None
    labels: Labels | None = None


def is_networkx(source: Any) -> bool:
    return hasattr(type(source), "is_multigraph")


def is_pyg(source: Any) -> bool:
    return hasattr(type(source), "edge_stores")


def networkx_graph(graph: Any, features: str | None, label: str | None) -> Graph:
    """`features` and `label` name node attributes; by default, `x` or `features`, and `label`."""
    values = _node_values(graph, features, "x", "features")
    found = None
    if values:
        try:
            rows = np.array([as_array(value) for value in values.values()], np.float64).reshape(len(values), -1)
        except (ValueError, TypeError) as error:
            raise InputError("The graph's features must be vectors of numbers, all of one length.") from error
        found = read_features(rows, ReadOptions())._replace(ids=Ids(str(node).strip() for node in values))
    return Graph(_networkx_pairs(graph), found, _networkx_labels(graph, label))


def networkx_star(graph: Any, center: str | None, label: str | None) -> tuple[dict[str, Pairs], Labels | None]:
    """Each node has a `type`, or NetworkX's `bipartite` side."""
    types = _node_values(graph, None, "type", "bipartite")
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
    return typed, _networkx_labels(graph, label)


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


def _networkx_labels(graph: Any, label: str | None) -> Labels | None:
    values = _node_values(graph, label, "label")
    return read_labels(values) if values else None


def pyg_graph(data: Any) -> Graph:
    if hasattr(type(data), "edge_types"):
        raise InputError("A HeteroData has several types of node. Read it with read_star, or call to_homogeneous().")
    features = None if data.x is None else read_features(data.x, ReadOptions())
    return Graph(matrix_pairs(_pyg_matrix(data, (data.num_nodes,) * 2), "Data"), features, _pyg_labels(data))


def pyg_star(data: Any, center: str | None) -> tuple[dict[str, Pairs], Labels | None]:
    """A type for each relation of the centres, named after the other node type, or after the relation if need be."""
    if not hasattr(type(data), "edge_types"):
        raise InputError("A Data object has one type of node. Read it with read_attributed.")
    labelled = [name for name in data.node_types if "y" in data[name]]
    hubs = [name for name in data.node_types if all(name in (edge[0], edge[2]) for edge in data.edge_types)]
    center = _center(center, data.node_types, labelled or hubs)
    found: list[tuple[str, str, sparse.csr_array]] = []
    for first, relation, second in data.edge_types:
        if center not in (first, second):
            notice(f"Left out the edges {first}-{relation}-{second}, which do not touch {center}.")
            continue
        matrix = _pyg_matrix(data[first, relation, second], (data[first].num_nodes, data[second].num_nodes))
        other, matrix = (second, sparse.csr_array(matrix)) if first == center else (first, sparse.csr_array(matrix.T))
        if not any(other == name and not (matrix != seen).nnz for name, _, seen in found):  # a reverse copy
            found.append((other, relation, matrix))
    others = [other for other, _, _ in found]
    typed = {
        other if others.count(other) == 1 else f"{relation}_{other}": matrix_pairs(matrix, "HeteroData")
        for other, relation, matrix in found
    }
    labels = _pyg_labels(data[center])
    if labels and "train_mask" in data[center]:
        notice(f"Kept only the labels in {center}'s train_mask.")
        labels = labels.take(as_array(data[center].train_mask)[labels.ids.array.cast(pa.int64()).to_numpy()])
    return typed, labels


def _pyg_matrix(store: Any, shape: tuple[int, int]) -> Any:
    if "adj_t" in store:
        return as_array(store.adj_t).T
    if "edge_index" not in store:
        return sparse.coo_array(shape)
    return edge_index_matrix(store.edge_index, getattr(store, "edge_weight", None), shape)


def _pyg_labels(store: Any) -> Labels | None:
    """`y`, where it has a row for each node and is not the whole graph's target."""
    return read_labels(store.y) if "y" in store and store.y.shape[:1] == (store.num_nodes,) else None


def _center(given: str | None, names: list[str], likely: list[str]) -> str:
    if given is None and len(likely) == 1:
        return likely[0]
    if str(given) not in names:
        raise InputError(f"Choose the centre nodes with center=, one of: {', '.join(names)}.")
    return str(given)
