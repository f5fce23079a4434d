"""Where each of a predictor's columns comes from, in the user's words."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gpu_embed.algebra.meta_paths import MetaPath
from gpu_embed.answers.paths import turn
from gpu_embed.data.graphs import Graph
from gpu_embed.data.relations import Hop, path_name

# The blocks of columns, by the names that a summary shows: the dense ones, and then the sparse ones.
VECTORS, NUMBERS, HOPS, COMMON, NETWORK = "vectors", "numbers", "label hops", "common columns", "graph network"
COLUMNS, FEATURES = "raw columns", "features"


class Source(NamedTuple):
    block: str
    name: str  # a column of the user's, a table or a path
    needs: frozenset[str] = frozenset()  # the cells and linked tables without which a row has nothing here


class Sources(NamedTuple):
    every: list[Source]
    dense: np.ndarray  # for each dense column, its source's position in `every`
    sparse: np.ndarray

    def places(self, allowed: Callable[[Source], bool], varied: np.ndarray) -> dict[str, np.ndarray]:
        """Each block's columns of the `allowed` sources, without the dense ones that the mask `varied` leaves out."""
        places = {}
        for block in dict.fromkeys(each.block for each in self.every):
            own = np.array([each.block == block and allowed(each) for each in self.every])
            places[block] = np.flatnonzero(
                own[self.sparse] if block in (COLUMNS, FEATURES) else own[self.dense] & varied
            )
        return places


def hop_name(hop: Hop) -> str:
    """The column or table that it leads to, where that tells it from the others."""
    return hop.name if hop.spelled_out or hop.source == hop.target else hop.target


def path_needs(graph: Graph, path: Sequence[Hop]) -> frozenset[str]:
    """The tables that it passes, or else its first hop."""
    tables = {hop.target for hop in path} & {*(graph.recipe or {}).get("keys", ())} - {graph.choose_target()}
    return frozenset({hop_need(graph, path[0]), *tables})


def hop_need(graph: Graph, hop: Hop) -> str:
    """The keyless table that gave its edges, or else its own name."""
    for name, rows in graph.records.items():
        if hop.target in rows.values or hop.relation.name == name or hop.relation.name.startswith(f"{name}."):
            return name
    return hop_name(hop)


def column_need(graph: Graph, column: str) -> str:
    """The keyless table of whose numbers it is the mean, or else the column itself."""
    own = column.rpartition(": ")[2]
    return next((name for name, rows in graph.records.items() if rows.numbers and own in rows.numbers.names), column)


def labels_along(graph: Graph, path: MetaPath) -> Source:
    """The labels of the rows that share a value count for that value's column."""
    middle, keys = path[turn(path) - 1], (graph.recipe or {}).get("keys")
    is_value = middle.target not in keys if keys else middle == path[0] and len(graph.hops(middle.target)) == 1
    named = is_value and middle.source != middle.target
    return Source(HOPS, hop_name(middle) if named else f"labels along {path_name(path)}", path_needs(graph, path))
