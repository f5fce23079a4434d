"""Edges as a star has them: each runs from a centre, and its relation is also the type of its other end."""

from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow.compute as pc

from gpu_embed.data.features import Features
from gpu_embed.data.graphs import CENTER
from gpu_embed.data.ids import Ids
from gpu_embed.data.networks import StarNetwork
from gpu_embed.data.relations import same_entries
from gpu_embed.errors import InputError, notice
from gpu_embed.readers.assembly import Coded, Edges, Pairs, edge_type, union
from gpu_embed.readers.edges.lists import check_type_count, read_parts, read_weights
from gpu_embed.readers.edges.opening import EdgeFile, open_edges
from gpu_embed.readers.formats.matrices import is_matrix, matrix_pairs
from gpu_embed.readers.formats.pyg import is_pyg
from gpu_embed.readers.names import warn_of_lookalikes
from gpu_embed.readers.options import ReadOptions
from gpu_embed.readers.parts import EdgeRows, Parts
from gpu_embed.readers.text.files import source_name

UNTYPED = "attribute"  # the one type of a star's edge list that names none


def read_star_parts(source: Any, options: ReadOptions, default: str, center: str | None = None) -> Parts:
    """`default` names the edges that have no type, and `center` chooses among the node types of a whole graph."""
    if is_matrix(source):
        return Parts([Edges(default, CENTER, default, matrix_pairs(source))])
    if is_pyg(source):
        return _around_center(read_parts(source, options), source_name(source), None, center, mirrored=True)
    file = open_edges(source, options, apart=True)
    if file.is_typed or file.is_plain:
        mirrored = file.is_plain or file.declared.directed is False
        by_nodes = file.is_typed and file.declared.nodes  # a whole graph, which lists them
        parts = _around_center(
            read_parts(file, options), file.name, None if by_nodes else default, center, mirrored=mirrored
        )
        parts.rows = EdgeRows(file.sheet, dict.fromkeys(file.columns[:2]))
        return parts
    edges = [Edges(name, CENTER, name, pairs) for name, pairs in _two_sets(file, default).items()]
    return Parts(edges, rows=EdgeRows(file.sheet, {file.columns.source: CENTER, file.columns.target: UNTYPED}))


def _two_sets(file: EdgeFile, default: str) -> dict[str, Pairs]:
    sheet, columns = file.sheet, file.columns
    with ThreadPoolExecutor() as pool:  # Arrow lets go of the interpreter while it hashes
        firsts, seconds = pool.submit(sheet.ids, columns.source), pool.submit(sheet.coded, columns.target)
        kinds = None if columns.relation is None else sheet.ids(columns.relation)[0]
        if kinds:
            check_type_count(len(kinds.ids), f"{sheet.name} has")
            warn_of_lookalikes(kinds.ids, "edge types")
        weights = read_weights(sheet, columns.weight)
        (centers,), attributes = firsts.result(), seconds.result()
    warn_of_lookalikes(centers.ids, "nodes")
    warn_of_lookalikes(attributes.ids, "values")
    if attributes.has_blank:
        notice(f"{sheet.name}: {np.sum(attributes.codes == 0):,} rows name no attribute, and give no edge.")
        weights = np.where(attributes.codes == 0, 0, weights)
    if file.sides[0] in file.declared.nodes:
        centers = centers.among(file.declared.nodes[file.sides[0]])
    elif kinds is None and not (file.is_star or file.declared.sides):
        _note_one_type(sheet.name, centers.ids, attributes.ids)
    if kinds is None:
        return {default: Pairs(centers, attributes, weights)}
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


def _around_center(parts: Parts, name: str, default: str | None, center: str | None, *, mirrored: bool) -> Parts:
    """Every node of the centres' type is a centre. If `mirrored`, an undirected edge among them counts for both ends.

    A type is named after its relation, or without a `default`, after the other nodes where it can be.
    """
    linked = [each for each in parts.edges if len(each.pairs.weights)]
    if not linked:
        return Parts()
    hubs = [kind for kind in parts.types if all(kind in (each.source, each.target) for each in linked)]
    likely = [kind for kind in hubs if any(each.source == kind for each in linked)]
    likely = (
        ([*parts.labels] if default is None and len(parts.labels) == 1 else likely) if center is None else [str(center)]
    )
    if len(likely) != 1 or likely[0] not in parts.types:
        raise InputError(
            f"{name} has no one type of node at the centre of its edges. Use `gpu-embed graph`, or in Python choose "
            f"with center=, one of: {', '.join(parts.types)}."
        )
    center = likely[0]
    centers, found = parts.ids_of(center), list[Edges]()
    for each in linked:
        if center not in (each.source, each.target):
            notice(f"Left out the edges {each.source}-{each.name or 'to'}-{each.target}, which do not touch {center}.")
            continue
        other, ids = (kind := each.target if each.source == center else each.source), parts.ids_of(kind)
        matrix = each.pairs.matrix(centers, ids) if each.source == center else each.pairs.matrix(ids, centers).T
        matrix = matrix.maximum(matrix.T) if other == center and mirrored and not each.directed else matrix
        if default or not any(
            one.target == other and same_entries(one.pairs.matrix(centers, ids), matrix) for one in found
        ):
            found.append(Edges(each.name, CENTER, other, Pairs.of(matrix, centers, ids)))
    others, edges = Counter(kind for kind, _ in {(each.target, each.name) for each in found}), []
    for each in found:
        shared = len({one.target for one in linked if one.name == each.name} - {center}) > 1
        if not each.name or (default is None and others[each.target] == 1):
            kind = default if default and len(others) == 1 else each.target
        else:
            kind = f"{each.name}_{each.target}" if shared or default is None else each.name
        edges.append(Edges(kind, CENTER, kind, each.pairs))
    if unused := [kind for kind in parts.features if kind != center]:
        notice(f"A star has features for its centres only. Left out x of {', '.join(unused)}; read_graph keeps it.")
    labels = {CENTER: parts.labels[center]} if center in parts.labels else {}
    return Parts(edges, features={CENTER: parts.features[center]} if center in parts.features else {}, labels=labels)


def as_star(sources: list[Parts], name: str) -> StarNetwork:
    """One network, with the labels and features of the first source."""
    groups: dict[str, list[Pairs]] = defaultdict(list)
    for each in (each for parts in sources for each in parts.edges):
        groups[each.target].append(each.pairs)
    if not groups:
        raise InputError(f"{name} gives no edges.")
    check_type_count(len(groups), f"{name} has")
    ids = union(*(pairs.first.ids for each in groups.values() for pairs in each))
    types = {kind: edge_type(ids, each) for kind, each in sorted(groups.items())}
    types, rows = {kind: edges for kind, edges in types.items() if edges.matrix.nnz}, sources[0].features.get(CENTER)
    features = Features(rows.among(ids, name).placed(ids), rows.names) if rows else None
    return StarNetwork(ids, types, sources[0].labels.get(CENTER), name=name, features=features)
