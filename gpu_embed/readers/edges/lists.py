"""Every source of edges as the parts of a graph: lists, matrices, and other libraries' graphs."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from gpu_embed.data.graphs import NODE
from gpu_embed.data.ids import Ids
from gpu_embed.data.relations import plain_name
from gpu_embed.errors import InputError, notice
from gpu_embed.readers.assembly import GRID, ONE_TYPE, Coded, Edges, Pairs, encode, union
from gpu_embed.readers.edges.layouts import NAME_THEM
from gpu_embed.readers.edges.opening import EdgeFile, open_edges
from gpu_embed.readers.formats.features import read_features
from gpu_embed.readers.formats.labels import labels_in
from gpu_embed.readers.formats.matrices import as_array, is_matrix, link_pairs, read_mat
from gpu_embed.readers.formats.pyg import from_pyg, is_hetero, is_pyg
from gpu_embed.readers.names import name_key, warn_of_lookalikes
from gpu_embed.readers.options import ReadOptions
from gpu_embed.readers.parts import EdgeRows, Parts
from gpu_embed.readers.sheets.sheet import NegativeWeightError, Sheet
from gpu_embed.readers.text import files


def read_weights(sheet: Sheet, place: int | None) -> np.ndarray:
    try:
        weights = sheet.finite(place)
    except InputError as error:
        advice = "To read the edges without weights, write - for that column in `columns`."
        if isinstance(error, NegativeWeightError):
            advice = (
                "If it means dislike, leave out such rows, or give them a relation of their own and a weight above 0. "
                "Only if they are links like the others, write - for that column in `columns`."
            )
        raise files.LayoutError(f"{error} {advice}") from error
    if zeros := len(weights) - np.count_nonzero(weights):
        notice(f"{sheet.name}: dropped {zeros:,} edges of weight 0.")
    return weights


def check_type_count(count: int, subject: str) -> None:
    if count > files.MAX_TYPES:
        raise files.LayoutError(f"{subject} {count:,} edge types, and the limit is {files.MAX_TYPES}. {NAME_THEM}")


def read_parts(
    source: Any,
    options: ReadOptions,
    sides: tuple[str, str] | None = None,
    features: str | None = None,
    *,
    typed: bool = True,
) -> Parts:
    """`sides` are the types of the two ends where the source names none. Unless `typed`, all nodes have one type."""
    if is_pyg(source):
        if is_hetero(source) and not typed:
            raise InputError("A HeteroData has several types of node. Read it with read_graph.")
        return from_pyg(source)
    if files.file_format(source) == ".mat":
        stored, options = read_mat(source), options.for_other_files()
        return Parts(
            [Edges(None, NODE, NODE, link_pairs(stored["edges"]))],
            features={NODE: read_features(stored["features"], options)} if "features" in stored else {},
            labels={NODE: labels_in(stored["labels"], options)} if "labels" in stored else {},
        )
    if is_matrix(source):
        array = as_array(source)
        sides = sides or (GRID if typed and sparse.issparse(array) and array.shape[0] != array.shape[-1] else ONE_TYPE)
        pairs = link_pairs(array, files.source_name(source), square=sides[0] == sides[1])
        return Parts([Edges(None, *sides, pairs)], recipe={"sides": sides})
    file = open_edges(source, options, sides, features=features, typed=typed)
    if file.columns.time is not None and not files.is_path(source):  # a file's notice has said so
        notice(f"{file.name}: the times in {file.sheet.heading(file.columns.time)} are unused.")
    edges = _relations(file) if typed else [Edges(None, NODE, NODE, _links(file))]
    own, recipe = file.declared, {**file.recipe, "sides": file.sides}
    rows = EdgeRows(file.sheet, dict(zip(file.columns[:2], (None, None) if file.is_typed else file.sides, strict=True)))
    return Parts(edges, features=dict(own.features), labels=dict(own.labels), recipe=recipe, rows=rows)


def _links(file: EdgeFile) -> Pairs:
    """Edges among one set of nodes, whatever their relation. Where types share ids, each id starts with its type."""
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
    warn_of_lookalikes(first.ids, "nodes")
    return Pairs(first, second, read_weights(file.sheet, file.columns.weight))


def _end_types(file: EdgeFile) -> list[Coded]:
    """The node type at each edge's source and at its target, with one set of names."""
    if file.columns.source_type is not None and file.columns.target_type is not None:
        return file.sheet.ids(file.columns.source_type, file.columns.target_type)
    names = Ids(dict.fromkeys(file.sides))
    return [Coded(names, np.full(len(file.sheet), code, np.int8)) for code in (0, len(names) - 1)]


def _relations(file: EdgeFile) -> list[Edges]:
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
