"""Which meta-paths a graph's views follow. A run stores the choice, so that no later edit of the data changes it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from gpu_embed.algebra.meta_paths import MetaPath, paths_from, there_and_back
from gpu_embed.data.graphs import Graph
from gpu_embed.data.relations import Relation, as_weights

# The cost of a state grows with the square of the signals, and that of a run with the loops.
MOST_PATHS, MOST_LOOPS = 32, 10
MANY_RELATIONS, KEPT_APART = 12, 3  # beyond so many relations, all but the largest between two types are pooled


@dataclass(frozen=True)
class PathChoice:
    """As JSON. A path is a list of hops' names."""

    pools: list[list[list[str]]]  # the keys of the relations that count as one
    paths: list[list[str]]  # of one hop from the target type, then of two; those with most edges first
    loops: list[list[str]]  # out along one of those, and back
    left_out: int = 0

    @classmethod
    def of(cls, graph: Graph) -> Self:
        def rank(path: MetaPath) -> tuple[int, bool, int]:
            return len(path), path[-1] == path[0].reverse(), -min(hop.matrix.nnz for hop in path)

        pools = [[[*each.key] for each in pool] for pool in _pools(graph.relations)]
        graph = cls(pools, [], []).pooled(graph)
        found = sorted(paths_from(graph, graph.choose_target(), 2, lambda path: path[-1].matrix.nnz > 0), key=rank)
        loops = [loop for path in found[:MOST_PATHS] if (loop := _loop_of(path))]
        names = ([[hop.name for hop in path] for path in each] for each in (found[:MOST_PATHS], loops[:MOST_LOOPS]))
        return cls(pools, next(names), next(names), max(0, len(found) - MOST_PATHS))

    def pooled(self, graph: Graph) -> Graph:
        """The graph whose hops the paths name."""
        by_key = {each.key: each for each in graph.relations}
        pools = ([by_key[name, source, target] for name, source, target in pool] for pool in self.pools)
        return replace(graph, relations=tuple(map(_as_one, pools)))


def _pools(relations: tuple[Relation, ...]) -> list[list[Relation]]:
    if len(relations) <= MANY_RELATIONS:
        return [[each] for each in relations]
    groups: dict[tuple[str, str, bool], list[Relation]] = {}
    for each in sorted(relations, key=lambda each: -each.matrix.nnz):
        groups.setdefault((each.source, each.target, each.symmetric), []).append(each)
    pools = (([each] for each in group[:KEPT_APART]) for group in groups.values())
    return [
        pool for own, group in zip(pools, groups.values(), strict=True) for pool in (*own, group[KEPT_APART:]) if pool
    ]


def _as_one(pool: list[Relation]) -> Relation:
    if len(pool) == 1:
        return pool[0]
    entries = [each.matrix.tocoo() for each in pool]
    rows, columns, weights = (
        np.concatenate([getattr(each, part) for each in entries]) for part in ("row", "col", "data")
    )
    matrix = as_weights(sparse.coo_array((weights, (rows, columns)), pool[0].matrix.shape))
    return replace(pool[0], name=f"{pool[0].name} and {len(pool) - 1} more", matrix=matrix)


def _loop_of(path: MetaPath) -> MetaPath | None:
    """None for a path that has already met the target type on its way."""
    home = path[0].source
    if len(path) == 1 and path[0].target == home:
        return path
    return None if any(hop.target == home for hop in path) else there_and_back(path)
