"""Files with a row for each edge."""

from collections import defaultdict
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from gpu_embed.data.graphs import NODE
from gpu_embed.data.ids import Ids
from gpu_embed.data.networks import StarNetwork
from gpu_embed.data.relations import plain_name
from gpu_embed.errors import InputError, notice, warn
from gpu_embed.readers import files
from gpu_embed.readers.assembly import Coded, Edges, Pairs, edge_type, encode, union
from gpu_embed.readers.matrices import is_matrix, link_pairs, matrix_pairs
from gpu_embed.readers.names import is_id_name, meaning, name_key, stem, warn_of_lookalikes
from gpu_embed.readers.options import ReadOptions
from gpu_embed.readers.sheet import Sheet
from gpu_embed.readers.sources import open_sheet

UNTYPED = "attribute"  # the one type of a star's edge list that names none
# A second column of such a name holds another kind of node than the first, however their ids overlap.
_THINGS = "item", "movie", "film", "product", "song", "track", "book"
_HOW = "Name an edge list's columns with `columns`, such as center,attribute,type,weight."


class EdgeColumns(NamedTuple):
    first: int
    second: int
    type: int | None
    weight: int | None


def edge_columns(sheet: Sheet, taken: Collection[int] = ()) -> EdgeColumns:
    """What the columns that are not `taken` are: by their names where those are usual, and else by position."""
    kind, weight = sheet.meaning("type"), sheet.meaning("weight")
    free = [place for place in range(len(sheet.columns)) if place not in (kind, weight, *taken)]
    if len(free) < 2:
        raise InputError(f"{sheet.name}: expected two columns of nodes, found {len(free)}. Check `separator`.")
    first = next((place for place in (sheet.meaning("center"), sheet.meaning("node")) if place is not None), None)
    second = sheet.meaning("attribute")
    if first is None or second is None:
        first, second = free[:2]
        named = all(is_id_name(name) or name[-1:].isdigit() for name in (sheet.names[first], sheet.names[second]))
    else:
        named = True
    rest = [place for place in free if place not in (first, second)]
    if rest and not any(sheet.names):
        return _by_position(sheet)
    if len(rest) == 1 and not named and weight is None and not meaning(sheet.names[rest[0]]):
        weight = rest.pop() if sheet.mostly_numbers(rest[0]) else None
        if weight is not None:
            notice(f"{sheet.name}: took {sheet.heading(weight)} as the edges' weights. {_HOW}")
    if rest and not named:
        raise InputError(
            f"{sheet.name}: cannot tell what the columns {', '.join(sheet.names)[:200]} are. "
            f"Give a table `id` and roles; `gpu-embed info` suggests them. {_HOW}"
        )
    if rest:
        notice(f"{sheet.name}: unused columns: {', '.join(map(sheet.heading, rest))}. {_HOW}")
    return EdgeColumns(first, second, kind, weight)


def _by_position(sheet: Sheet) -> EdgeColumns:
    """LINE's `from to weight`, `from to type`, and HGB's `from to type weight`."""
    if len(sheet.columns) > 4:
        raise InputError(f"{sheet.name} has {len(sheet.columns)} columns and no header. {_HOW}")
    if len(sheet.columns) == 3:
        return EdgeColumns(0, 1, None, 2) if sheet.mostly_numbers(2) else EdgeColumns(0, 1, 2, None)
    if sheet.mostly_numbers(2) and not sheet.mostly_numbers(3):
        return EdgeColumns(0, 1, 3, 2)
    if sheet.mostly_numbers(2):
        notice(f"{sheet.name}: took the third column as types and the fourth as weights. {_HOW}")
    return EdgeColumns(0, 1, 2, 3)


def read_weights(sheet: Sheet, place: int | None) -> np.ndarray:
    weights = sheet.finite(place)
    if zeros := len(weights) - np.count_nonzero(weights):
        notice(f"{sheet.name}: dropped {zeros:,} edges of weight 0.")
    return weights


def read_typed_edges(source: Any, options: ReadOptions, default_type: str) -> dict[str, Pairs]:
    """Edges from centres to attributes, by type."""
    if is_matrix(source):
        return {default_type: matrix_pairs(source)}
    sheet = open_sheet(source, options).without_index(2)
    columns = edge_columns(sheet)
    with ThreadPoolExecutor() as pool:  # Arrow lets go of the interpreter while it hashes
        firsts, seconds = pool.submit(sheet.ids, columns.first), pool.submit(encode, sheet.texts(columns.second))
        kinds = None if columns.type is None else sheet.ids(columns.type)[0]
        if kinds:
            check_type_count(len(kinds.ids), f"{sheet.name} has")
            warn_of_lookalikes(kinds.ids, "edge types")
        weights = read_weights(sheet, columns.weight)
        (centers,), attributes = firsts.result(), seconds.result()
    if attributes.has_blank:
        notice(f"{sheet.name}: {np.sum(attributes.codes == 0):,} rows name no attribute, and give no edge.")
        weights = np.where(attributes.codes == 0, 0, weights)
    del sheet
    if kinds is None:
        return {default_type: Pairs(centers, attributes, weights)}
    typed = {}
    for code, name in enumerate(kinds.ids):
        rows = np.flatnonzero(kinds.codes == code)
        first, second = (Coded(end.ids, end.codes[rows]) for end in (centers, attributes))
        typed[name] = Pairs(first, second, weights[rows])
    return typed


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
        raise InputError(f"{subject} {count:,} edge types, and the limit is {files.MAX_TYPES}. {_HOW}")


def read_links(source: Any, options: ReadOptions) -> Pairs:
    """Edges among one set of nodes. Their types, if they have any, are not told apart."""
    if is_matrix(source):
        return link_pairs(source)
    sheet = open_sheet(source, options).without_index(2)
    columns = edge_columns(sheet)
    if name_key(sheet.names[columns.second]) == "feature" or name_key(sheet.names[columns.first]) == "center":
        raise InputError(f"{sheet.name} links nodes to attributes, not to each other. Use it with `gpu-embed star`.")
    return _pairs(sheet, columns)


def _pairs(sheet: Sheet, columns: EdgeColumns) -> Pairs:
    """With one set of ids for both ends."""
    first, second = sheet.ids(columns.first, columns.second)
    floats = first.ids.array.filter(pc.ends_with(first.ids.array, ".0"))
    if len(floats) and (whole := floats[0].as_py()[:-2]) in first.ids:
        warn(f"{sheet.name}: {whole} and {whole}.0 are read as two nodes. Was a column saved as floats?")
    return Pairs(first, second, read_weights(sheet, columns.weight))


def type_columns(sheet: Sheet) -> list[int]:
    """The columns of the sources' and the targets' node types, or none."""
    places = [place for name in ("source_type", "target_type") if (place := sheet.meaning(name)) is not None]
    if len(places) == 1:
        raise InputError(f"{sheet.name} has {sheet.heading(places[0])}, and needs both source_type and target_type.")
    return places


def is_star_list(sheet: Sheet, *, usual: bool = False) -> bool:
    """Whether the header says that the edges run from centres to attributes, or they `usual`ly do and it allows it."""
    return not type_columns(sheet) and (
        usual or bool({"center", "centre", "attribute"} & {*map(name_key, sheet.names)})
    )


def read_relations(
    sheet: Sheet, sides: tuple[str, str] | None, hints: Collection[str] = ()
) -> tuple[list[Edges], tuple[str, str]]:
    """The edges of each relation, and the `sides`: the node types at their ends where no column gives them."""
    typed = type_columns(sheet)
    columns = edge_columns(sheet, typed)
    sides = sides or ((NODE, NODE) if typed else _sides(sheet, columns, hints))
    if not len(sheet):
        return [], sides
    with ThreadPoolExecutor() as pool:
        reading = pool.submit(_pairs, sheet, columns)
        alike = np.zeros(len(sheet), np.int8)
        ends = sheet.ids(*typed) if typed else [Coded(Ids(sides), alike), Coded(Ids(sides), alike + 1)]
        names = Coded(Ids([""]), alike) if columns.type is None else sheet.ids(columns.type)[0]
        pairs = reading.result()
    check_type_count(max(len(names.ids), len(ends[0].ids) // 2), f"{sheet.name} has")
    warn_of_lookalikes(ends[0].ids, "node types")
    warn_of_lookalikes(names.ids, "relations")
    shape = len(ends[0].ids), len(ends[1].ids), len(names.ids)
    codes, kinds = pd.factorize(np.ravel_multi_index((ends[0].codes, ends[1].codes, names.codes), shape), sort=True)
    check_type_count(len(kinds), f"{sheet.name} has")
    order = np.argsort(codes.astype(np.uint16), kind="stable")  # a radix sort
    edges = []
    for kind, rows in zip(kinds, np.split(order, np.cumsum(np.bincount(codes))[:-1]), strict=True):
        places = np.unravel_index(kind, shape)
        source, target, name = (each.ids[place] for each, place in zip((*ends, names), places, strict=True))
        found = Edges(None, source, target, Pairs(pairs.first.take(rows), pairs.second.take(rows), pairs.weights[rows]))
        if name.lower() in ("", "undirected", "directed", plain_name(source, target).lower()):  # as Gephi has it
            edges.append(found._replace(directed=name.lower() == "directed"))
        else:
            edges.append(found.with_name(name))
    return edges, sides


def _sides(sheet: Sheet, columns: EdgeColumns, hints: Collection[str]) -> tuple[str, str]:
    """Two columns hold one type of node, unless the user has named one as a type, or the second holds things."""
    first, second = stem(sheet.names[columns.first]), stem(sheet.names[columns.second])
    if first.lower() == second.lower() or not (first and second) or meaning(first) == "center":
        return NODE, NODE
    if first in hints or second in hints or second.lower() in _THINGS:
        notice(
            f"{sheet.name}: took {first} and {second} as two types of node. If they are one, name it in `node_types`."
        )
        return first, second
    notice(f"{sheet.name}: took {first} and {second} as one type of node. If they are two, name both in `node_types`.")
    return NODE, NODE
