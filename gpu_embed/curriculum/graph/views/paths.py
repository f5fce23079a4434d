"""Which meta-paths a graph's views follow."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import sparse

from gpu_embed.algebra import meta_paths
from gpu_embed.algebra.meta_paths import (  # noqa: F401
    MetaPath,
    PathOperator,
    Step,
    averaged,
    by_rows,
    paths_from,
    product,
    there_and_back,
    with_values,
)
from gpu_embed.data.graphs import Graph
from gpu_embed.data.relations import Hop, Relation, as_weights
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.sparse import SparseMatrix

# The cost of a state grows with the square of the signals, and that of a run with the loops.
MOST_PATHS, MOST_LOOPS = 32, 10
MANY_RELATIONS, KEPT_APART = 12, 3  # see `pooled`


def pooled(graph: Graph, like: Graph) -> Graph:
    """Among many relations, those between two types become one, but for the few that have most edges in `like`."""
    if len(like.relations) <= MANY_RELATIONS:
        return graph
    groups: dict[tuple[str, str, bool], list[Relation]] = {}
    for known, own in sorted(zip(like.relations, graph.relations, strict=True), key=lambda pair: -pair[0].matrix.nnz):
        groups.setdefault((known.source, known.target, known.symmetric), []).append(own)
    relations = []
    for group in groups.values():
        relations += group[:KEPT_APART]
        if rest := group[KEPT_APART:]:
            entries = [each.matrix.tocoo() for each in rest]
            rows, columns, weights = (
                np.concatenate([getattr(each, part) for each in entries]) for part in ("row", "col", "data")
            )
            matrix = as_weights(sparse.coo_array((weights, (rows, columns)), rest[0].matrix.shape))
            name = f"{rest[0].name} and {len(rest) - 1} more" if rest[1:] else rest[0].name
            relations.append(replace(rest[0], name=name, matrix=matrix))
    return replace(graph, relations=tuple(relations))


def outward_paths(graph: Graph) -> list[MetaPath]:
    """The paths of one hop from the target type, then those of two; the ones with most edges first."""

    def rank(path: MetaPath) -> tuple[int, bool, int]:
        return len(path), path[-1] == path[0].reverse(), -min(hop.matrix.nnz for hop in path)

    return sorted(paths_from(graph, graph.choose_target(), 2, lambda path: path[-1].matrix.nnz > 0), key=rank)


def loop_of(path: MetaPath) -> MetaPath | None:
    """The way out along `path` and back. None for a path that has already met the target type on its way."""
    home = path[0].source
    if len(path) == 1 and path[0].target == home:
        return path
    if any(hop.target == home for hop in path):
        return None
    return there_and_back(path)


class Loop(meta_paths.Loop):
    def __init__(self, path: MetaPath, means: Callable[[Hop], SparseMatrix], backend: Backend) -> None:
        operator = PathOperator(Graph({}, ()), backend)
        operator.matrix = means  # type: ignore[method-assign, assignment]
        super().__init__(path, operator)
