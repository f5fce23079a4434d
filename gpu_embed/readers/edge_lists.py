"""Files with a row for each edge."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from gpu_embed.errors import InputError, notice, warn
from gpu_embed.readers import files
from gpu_embed.readers.assembly import Coded, Pairs, encode
from gpu_embed.readers.matrices import is_matrix, link_pairs, matrix_pairs
from gpu_embed.readers.names import is_id_name, meaning, name_key, warn_of_lookalikes
from gpu_embed.readers.options import ReadOptions
from gpu_embed.readers.sheet import Sheet
from gpu_embed.readers.sources import open_sheet

_HOW = "Name an edge list's columns with `columns`, such as center,attribute,type,weight."


class EdgeColumns(NamedTuple):
    first: int
    second: int
    type: int | None
    weight: int | None


def edge_columns(sheet: Sheet) -> EdgeColumns:
    """What the columns of an edge list are: by their names where those are usual, and else by position."""
    kind, weight = sheet.meaning("type"), sheet.meaning("weight")
    free = [place for place in range(len(sheet.columns)) if place not in (kind, weight)]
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
    first, second = sheet.ids(columns.first, columns.second)
    floats = first.ids.array.filter(pc.ends_with(first.ids.array, ".0"))
    if len(floats) and (whole := floats[0].as_py()[:-2]) in first.ids:
        warn(f"{sheet.name}: {whole} and {whole}.0 are read as two nodes. Was a column saved as floats?")
    return Pairs(first, second, read_weights(sheet, columns.weight))
