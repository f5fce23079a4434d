"""Which meta-paths a predictor's columns follow."""

from collections.abc import Iterable, Iterator

from torch import Tensor

from gpu_embed.algebra.meta_paths import MetaPath, PathOperator, paths_from, there_and_back
from gpu_embed.answers.nodes import Nodes
from gpu_embed.data.graphs import Graph

_REACH = 3  # hops away from the target type
_WIDEST = 64  # paths of one length that are looked at


def outward(graph: Graph) -> Iterator[MetaPath]:
    """The paths that leave the target type and meet no type twice, shortest first."""
    target = graph.choose_target()
    return paths_from(graph, target, _REACH, lambda path: all(path[-1].target != hop.source for hop in path), _WIDEST)


def inner(graph: Graph) -> list[MetaPath]:
    """Each hop within the target type once, twice and three times, and each directed one there and back."""
    hops = [hop for hop in graph.hops(graph.choose_target()) if hop.source == hop.target]
    paths: list[MetaPath] = [(hop,) * times for times in range(1, _REACH + 1) for hop in hops]
    return sorted([*paths, *((hop, hop.reverse()) for hop in hops if hop.reverse() != hop)], key=len)


def loops(graph: Graph) -> list[MetaPath]:
    """The paths that end at the target type again, shortest first."""
    returns = [there_and_back(path) for path in outward(graph)]
    # A second round adds little where the first already reaches many nodes.
    narrow = [path for path in returns if len(path) == 2 and path[0].matrix.nnz < 8 * path[0].matrix.shape[1]]
    return [*sorted([*inner(graph), *returns], key=len), *(2 * path for path in narrow)]


def turn(path: MetaPath) -> int:
    """The hops of one of the `loops` before it heads back. All of them, for one that stays within the target type."""
    if all(hop.source == hop.target for hop in path):
        return len(path)
    return next(place for place in range(1, len(path)) if path[place] == path[place - 1].reverse())


def gather(operator: PathOperator, nodes: Nodes, paths: list[MetaPath], tables: Iterable[Tensor]) -> Iterator[Tensor]:
    """Take each path's first hop along the nodes' own edges. Its table holds what the other hops have brought."""
    first = {hop: operator.first_hop(hop, nodes.edges[hop]) for hop in {path[0] for path in paths}}
    return (first[path[0]] @ table for path, table in zip(paths, tables, strict=True))
