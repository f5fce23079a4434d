"""A NetworkX graph, given as an object or parsed from a file, as a row for each edge and what is known of its nodes."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from gpu_embed.data.graphs import NODE
from gpu_embed.data.ids import Ids
from gpu_embed.data.relations import plain_name
from gpu_embed.data.spelling import spelling_of
from gpu_embed.errors import InputError, notice, suggestion, warn
from gpu_embed.readers.assembly import encode
from gpu_embed.readers.formats.features import read_features, stacked
from gpu_embed.readers.formats.labels import labels_in
from gpu_embed.readers.names import is_relation_name, meaning, weight_place
from gpu_embed.readers.options import ReadOptions
from gpu_embed.readers.parts import Parts

_TYPE_NAMES = "type", "node_type", "bipartite", "labelV", "labels"  # the last two are Gremlin's and Neo4j's


def is_networkx(source: Any) -> bool:
    return hasattr(type(source), "is_multigraph")


def from_networkx(
    graph: Any, name: str, options: ReadOptions, features: str | None, *, typed: bool
) -> tuple[pd.DataFrame, Parts]:
    """`features` and the options' `label` name attributes of the nodes. Unless `typed`, all nodes have one type."""
    ids, codes = encode(Ids(graph).array)
    if len(ids) < len(graph) or "" in ids:
        raise InputError(f"{name}: two of its nodes have the same id as text, such as 1 and '1', or one has none.")
    names, values = dict(zip(graph, ids[codes], strict=True)), defaultdict[str, dict[str, Any]](dict)
    for node, about in graph.nodes(data=True):
        for key, value in about.items():
            values[str(key)] |= {} if value is None else {names[node]: value}
    for key in filter(None, (options.label, features)):
        if key not in values:
            raise InputError(f"No node of {name} has the attribute {key!r}.{suggestion(key, values)}")
    classes = values[options.label] if options.label else values["label"] if _are_classes(values["label"]) else {}
    # Drawing tools put a node's position in x.
    features = features or next((key for key in ("x", "features") if any(map(np.ndim, values[key].values()))), None)
    vectors, kinds = values[features] if features else {}, dict.fromkeys(ids, NODE)
    keys = [key for key in _TYPE_NAMES if typed and key != options.label and values[key]]
    if whole := [key for key in keys if len(values[key]) == len(ids)]:
        kinds = {node: spelling_of(kind).strip().removeprefix(":") for node, kind in values[whole[0]].items()}
    elif keys:
        warn(f"Only some nodes of {name} have the attribute {keys[0]}, so all are read as one type.")
    members, parts = defaultdict(list), Parts()
    for node, kind in kinds.items():
        members[kind].append(node)
    for kind, nodes in members.items():
        parts.nodes[kind] = encode(Ids(nodes).array).ids
        if own := {node: classes[node] for node in nodes if node in classes}:
            parts.labels[kind] = labels_in(own, options.for_other_files())
        if own := {node: vectors[node] for node in nodes if node in vectors}:
            rows = read_features(stacked(own.values()), options)
            parts.features[kind] = rows._replace(ids=Ids(own), by_position=False)
    usual = graph.graph.get("edge_default", {})
    rows = graph.edges(data=True, **({"keys": True} if graph.is_multigraph() else {}))
    # Files call a multigraph's key the edge's id.
    edges = [
        (names[a], names[b], dict(zip(["id"], key, strict=False)) | usual | _filled(own)) for a, b, *key, own in rows
    ]
    frame, unused = _edge_frame(edges, kinds, typed=bool(whole))
    used = features, *whole[:1], options.label or ("label" if classes else None)
    # An attribute that repeats the id is used as that.
    left = [key for key, own in values.items() if key not in used and any(str(own[node]) != node for node in own)]
    for what, found in ("nodes", left), ("edges", unused):
        if found:
            notice(f"{name}: unused attributes of {what}: {', '.join(sorted(found))[:300]}.")
    return frame, parts


def _filled(about: dict[Any, Any]) -> dict[Any, Any]:
    """A graph that was made from a frame has None or NaN for its blank cells."""
    return {key: value for key, value in about.items() if pd.isna(value) is not True}


def _are_classes(labels: dict[str, Any]) -> bool:
    """Texts are only if they repeat: drawing tools put the node's name there."""
    return 1 < len(set(map(str, labels.values()))) <= len(labels) / 2 or not any(
        isinstance(each, str) for each in labels.values()
    )


def _edge_frame(
    edges: list[tuple[str, str, dict]], kinds: dict[str, str], *, typed: bool
) -> tuple[pd.DataFrame, set[str]]:
    """And the attributes that it leaves out, apart from the names that files give to edges."""
    columns: dict[str, list] = {"source": [edge[0] for edge in edges], "target": [edge[1] for edge in edges]}
    if typed:
        columns |= {f"{end}_type": [kinds[node] for node in nodes] for end, nodes in columns.items()}
    keys = sorted({str(key) for *_, about in edges for key in about})
    relations = [key for key in keys if meaning(key) == "type" or is_relation_name(key) or key == "labelE"]
    if 0 < 2 * len({str(about.get("label")) for *_, about in edges}) <= len(edges) and "label" in keys:
        relations.append("label")
    named = {str(about.get("id", 0)) for *_, about in edges}
    if len(named) < len(edges) and not any(map(str.isdigit, named)):  # as in add_edge(a, b, key="likes")
        relations.append("id")
    if relations:
        columns["relation"] = [
            str(about.get(relations[0]) if about.get(relations[0], "") != "" else plain_name(kinds[a], kinds[b]))
            for a, b, about in edges
        ]
    if (place := weight_place(keys)) is not None:
        columns["weight"] = [about.get(keys[place], 1) for *_, about in edges]
    unused = {*keys} - {*relations[:1], None if place is None else keys[place], "id", "networkx_key"}
    return pd.DataFrame(columns, dtype=object), unused
