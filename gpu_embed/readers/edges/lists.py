"""The rows of a file of edges as a star's types, as links among one set of nodes, or as a graph's relations."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gpu_embed.data.ids import Ids
from gpu_embed.data.labels import Labels
from gpu_embed.data.networks import StarNetwork
from gpu_embed.data.relations import plain_name
from gpu_embed.errors import InputError, notice, warn
from gpu_embed.readers.assembly import Coded, Edges, Pairs, edge_type, encode, union
from gpu_embed.readers.edges.layouts import NAME_THEM
from gpu_embed.readers.edges.opening import EdgeFile, open_edges
from gpu_embed.readers.formats.matrices import is_matrix, link_pairs, matrix_pairs
from gpu_embed.readers.names import name_key, warn_of_lookalikes
from gpu_embed.readers.options import ReadOptions
from gpu_embed.readers.sheets.sheet import Sheet
from gpu_embed.readers.text import files

UNTYPED = "attribute"  # the one type of a star's edge list that names none


def read_weights(sheet: Sheet, place: int | None) -> np.ndarray:
    try:
        weights = sheet.finite(place)
    except InputError as error:
        raise InputError(f"{error} To read the edges without weights, write - for that column in `columns`.") from error
    if zeros := len(weights) - np.count_nonzero(weights):
        notice(f"{sheet.name}: dropped {zeros:,} edges of weight 0.")
    return weights


def read_typed_edges(
    source: Any, options: ReadOptions, default_type: str, center: str | None = None
) -> dict[str, Pairs]:
    """Edges from centres to attributes, by type. `center` chooses among the node types of a file that names them."""
    if is_matrix(source):
        return {default_type: matrix_pairs(source)}
    file = open_edges(source, options, apart=True)
    if file.is_typed or file.is_plain:
        return _around_center(file, default_type, center)
    sheet, columns = file.sheet, file.columns
    with ThreadPoolExecutor() as pool:  # Arrow lets go of the interpreter while it hashes
        firsts, seconds = pool.submit(sheet.ids, columns.source), pool.submit(encode, sheet.texts(columns.target))
        kinds = None if columns.relation is None else sheet.ids(columns.relation)[0]
        if kinds:
            check_type_count(len(kinds.ids), f"{sheet.name} has")
            warn_of_lookalikes(kinds.ids, "edge types")
        weights = read_weights(sheet, columns.weight)
        (centers,), attributes = firsts.result(), seconds.result()
    if attributes.has_blank:
        notice(f"{sheet.name}: {np.sum(attributes.codes == 0):,} rows name no attribute, and give no edge.")
        weights = np.where(attributes.codes == 0, 0, weights)
    if file.sides[0] in file.declared.nodes:
        centers = centers.among(file.declared.nodes[file.sides[0]])
    elif kinds is None and not (file.is_star or file.declared.sides):
        _note_one_type(sheet.name, centers.ids, attributes.ids)
    del sheet, file
    if kinds is None:
        return {default_type: Pairs(centers, attributes, weights)}
    typed = {}
    for code, name in enumerate(kinds.ids):
        rows = np.flatnonzero(kinds.codes == code)
        first, second = (Coded(end.ids, end.codes[rows]) for end in (centers, attributes))
        typed[name] = Pairs(first, second, weights[rows])
    return typed


def _note_one_type(name: str, centers: Ids, attributes: Ids) -> None:
    sample = attributes[:: max(len(attributes) // 1000, 1)]
    shared = pc.sum(pc.is_in(centers.array, sample.array)).as_py() or 0
    if len(sample) / 2 < shared < len(sample):
        notice(f"{name}: only the first column's nodes get vectors. If it is a plain graph, use `gpu-embed graph`.")


def _around_center(file: EdgeFile, default_type: str, center: str | None) -> dict[str, Pairs]:
    """A graph as a star. Every node of the centres' type is a centre, and an undirected edge counts for both ends."""
    edges = read_relations(file)
    linked = [each for each in edges if len(each.pairs.weights)]
    sources = sorted({each.source for each in linked})
    hubs = [kind for kind in sources if all(kind in (each.source, each.target) for each in linked)]
    if center is None and len(hubs) == 1:
        center = hubs[0]
    if linked and not all(center in (each.source, each.target) for each in linked):
        raise InputError(f"{file.name} has no one type of node at the centre of its edges. Use `gpu-embed graph`.")
    centers = union(*(end.ids for each in edges for kind, end in each.ends if kind == center))
    others = {each.target if each.source == center else each.source for each in linked}
    parts = defaultdict(list)
    for each in linked:
        first, second, weights = each.pairs
        other, pairs = (
            (each.target, each.pairs) if each.source == center else (each.source, Pairs(second, first, weights))
        )
        if other == center and not each.directed and (file.is_plain or file.declared.directed is False):
            matrix = pairs.matrix(centers, centers)
            pairs = Pairs.of(matrix.maximum(matrix.T), centers, centers)
        shared = each.name and len({one.target for one in linked if one.name == each.name} - {center}) > 1
        name = f"{each.name}_{other}" if shared else each.name or (other if len(others) > 1 else default_type)
        parts[name].append(pairs)
    return {
        name: Pairs.of(kind.matrix, centers, kind.ids)
        for name, each in parts.items()
        for kind in [edge_type(centers, each)]
    }


def star_of(groups: list[dict[str, Pairs]], name: str) -> StarNetwork:
    """One network from the typed edges of several sources."""
    parts: dict[str, list[Pairs]] = defaultdict(list)
    for group in groups:
        for kind, pairs in group.items():
            parts[kind].append(pairs)
    if not parts:
        raise InputError(f"{name} gives no edges.")
    check_type_count(len(parts), f"{name} has")
    ids = union(*(pairs.first.ids for each in parts.values() for pairs in each))
    types = {kind: edge_type(ids, each) for kind, each in sorted(parts.items())}
    return StarNetwork(ids, {kind: edges for kind, edges in types.items() if edges.matrix.nnz}, name=name)


def check_type_count(count: int, subject: str) -> None:
    if count > files.MAX_TYPES:
        raise InputError(f"{subject} {count:,} edge types, and the limit is {files.MAX_TYPES}. {NAME_THEM}")


def own_labels(source: Any) -> Labels | None:
    """Those that a file gives to nodes of one type."""
    labels = [*source.declared.labels.values()] if isinstance(source, EdgeFile) else []
    return labels[0] if len(labels) == 1 else None


def read_links(source: Any, options: ReadOptions) -> Pairs:
    """Edges among one set of nodes, whatever their relation. Where types share ids, each id starts with its type."""
    if is_matrix(source):
        return link_pairs(source)
    file = open_edges(source, options)
    sheet, columns = file.sheet, file.columns
    if name_key(sheet.names[columns.target]) == "feature" or name_key(sheet.names[columns.source]) == "center":
        raise InputError(f"{sheet.name} links nodes to attributes, not to each other. Use it with `gpu-embed star`.")
    pairs, kinds, listed = _pairs(file), _end_types(file), file.declared.nodes
    if len(kinds[0].ids) > 1:
        keys = [
            kind.codes.astype(np.int64) * len(end.ids) + end.codes for kind, end in zip(kinds, pairs[:2], strict=True)
        ]
        rows, used = pd.factorize(np.concatenate(keys))
        if len(used) > len(pairs.first.ids):
            kind, node = np.divmod(used, len(pairs.first.ids))
            ids, codes = encode(_prefixed(kinds[0].ids[kind].array, pairs.first.ids[node]))
            notice(f"{file.name}: its types of node share ids, so each id starts with its type, as in {ids[0]}.")
            first, second = np.split(codes[rows], 2)
            pairs = Pairs(Coded(ids, first), Coded(ids, second), pairs.weights)
            listed = {kind: Ids(_prefixed(pa.scalar(kind, pa.large_string()), ids)) for kind, ids in listed.items()}
    if not listed:
        return pairs
    nodes = union(*listed.values())
    return Pairs(pairs.first.among(nodes), pairs.second.among(nodes), pairs.weights)


def _prefixed(kinds: pa.Array | pa.Scalar, ids: Ids) -> pa.Array:
    return pc.binary_join_element_wise(kinds, ids.array, pa.scalar(":", pa.large_string()))


def _pairs(file: EdgeFile) -> Pairs:
    """With one set of ids for both ends."""
    first, second = file.sheet.ids(file.columns.source, file.columns.target)
    floats = first.ids.array.filter(pc.ends_with(first.ids.array, ".0"))
    if len(floats) and (whole := floats[0].as_py()[:-2]) in first.ids:
        warn(f"{file.name}: {whole} and {whole}.0 are read as two nodes. Was a column saved as floats?")
    if (short := pc.index(pc.match_substring_regex(first.ids.array, r"^\d(\.\d{1,6})?[eE]\+\d\d$"), True).as_py()) >= 0:
        warn(f"{file.name} has the id {first.ids[short]}, as R and Excel shorten long numbers. Save the ids as text.")
    return Pairs(first, second, read_weights(file.sheet, file.columns.weight))


def _end_types(file: EdgeFile) -> list[Coded]:
    """The node type at each edge's source and at its target, with one set of names."""
    if file.columns.source_type is not None and file.columns.target_type is not None:
        return file.sheet.ids(file.columns.source_type, file.columns.target_type)
    names = Ids(dict.fromkeys(file.sides))
    return [Coded(names, np.full(len(file.sheet), code, np.int8)) for code in (0, len(names) - 1)]


def read_relations(file: EdgeFile) -> list[Edges]:
    """The edges of each relation. The nodes that the file lists come as a relation without edges."""
    sheet, none = file.sheet, np.empty(0, np.int32)
    edges = [
        Edges(None, kind, kind, Pairs(Coded(ids, none), Coded(ids, none), np.empty(0)))
        for kind, ids in file.declared.nodes.items()
    ]
    if not len(sheet):
        return edges
    with ThreadPoolExecutor() as pool:
        reading, ends = pool.submit(_pairs, file), _end_types(file)
        unnamed = Coded(Ids([""]), np.zeros(len(sheet), np.int8))
        names = unnamed if file.columns.relation is None else sheet.ids(file.columns.relation)[0]
        pairs = reading.result()
    check_type_count(max(len(names.ids), len(ends[0].ids) // 2), f"{sheet.name} has")
    warn_of_lookalikes(ends[0].ids, "node types")
    warn_of_lookalikes(names.ids, "relations")
    shape = len(ends[0].ids), len(ends[1].ids), len(names.ids)
    codes, kinds = pd.factorize(np.ravel_multi_index((ends[0].codes, ends[1].codes, names.codes), shape), sort=True)
    check_type_count(len(kinds), f"{sheet.name} has")
    order = np.argsort(codes.astype(np.uint16), kind="stable")  # a radix sort
    for kind, rows in zip(kinds, np.split(order, np.cumsum(np.bincount(codes))[:-1]), strict=True):
        places = np.unravel_index(kind, shape)
        source, target, name = (each.ids[place] for each, place in zip((*ends, names), places, strict=True))
        found = Edges(None, source, target, Pairs(pairs.first.take(rows), pairs.second.take(rows), pairs.weights[rows]))
        found = found if name.lower() in ("", plain_name(source, target).lower()) else found.with_name(name)
        edges.append(found if file.declared.directed is None else found._replace(directed=file.declared.directed))
    return edges
