"""Meta-paths from the target type, and values carried along them one hop at a time."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
from scipy import sparse
from torch import Tensor

from gpu_embed.answers.nodes import Nodes
from gpu_embed.data.graphs import Graph, Hop
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.sparse import SparseMatrix

Path = tuple[Hop, ...]
_REACH = 3  # hops away from the target type
_WIDEST = 64  # paths of one length that are looked at


def outward(graph: Graph) -> Iterator[Path]:
    """The paths that leave the target type and meet no type twice, shortest first."""
    target = graph.choose_target()
    level: list[Path] = [()]
    for _ in range(_REACH):
        further = (
            (*path, hop)
            for path in level
            for hop in graph.hops(path[-1].target if path else target)
            if hop.target not in (target, *(each.target for each in path))
        )
        yield from (level := list(islice(further, _WIDEST)))


def inner(graph: Graph) -> list[Path]:
    """Each hop within the target type once, twice and three times, and each directed one there and back."""
    hops = [hop for hop in graph.hops(graph.choose_target()) if hop.source == hop.target]
    paths: list[Path] = [(hop,) * times for times in range(1, _REACH + 1) for hop in hops]
    return sorted([*paths, *((hop, hop.reverse()) for hop in hops if hop.reverse() != hop)], key=len)


def loops(graph: Graph) -> list[Path]:
    """The paths that end at the target type again, shortest first."""
    returns = [(*path, *(hop.reverse() for hop in reversed(path))) for path in outward(graph)]
    # A second round adds little where the first already reaches many nodes.
    narrow = [path for path in returns if len(path) == 2 and path[0].matrix.nnz < 8 * path[0].matrix.shape[1]]
    return [*sorted([*inner(graph), *returns], key=len), *(2 * path for path in narrow)]


def edge_count(paths: Iterable[Path]) -> int:
    return sum(hop.matrix.nnz for path in paths for hop in path)


class Carrier:
    """Averages values over each node's neighbours. A path's own matrix, which can be dense, is never formed.

    `graph` is the one that the paths were found in, or that one after new nodes have joined it.
    """

    def __init__(self, graph: Graph, backend: Backend) -> None:
        self.graph, self.backend = graph, backend
        self._means: dict[Hop, SparseMatrix] = {}

    def table(self, path: Path, values: Tensor) -> Tensor:
        """`values` at the path's end, carried back over all hops but the first, which `first_hop` takes."""
        for hop in reversed(path[1:]):
            if hop not in self._means:
                self._means[hop] = SparseMatrix(_means(self.graph.hop(hop.name).matrix), self.backend)
            values = self._means[hop] @ values
        return values

    def first_hop(self, nodes: Nodes, hop: Hop) -> SparseMatrix:
        """A neighbour that is not in the graph counts, as one with no value."""
        means, known = _means(nodes.own(nodes.links[hop])), len(self.graph.nodes[hop.target])
        return SparseMatrix(means[:, :known] if means.shape[1] > known else means, self.backend)

    def gather(self, nodes: Nodes, paths: list[Path], tables: Iterable[Tensor]) -> list[Tensor]:
        first = {hop: self.first_hop(nodes, hop) for hop in {path[0] for path in paths}}
        return [first[path[0]] @ table for path, table in zip(paths, tables, strict=True)]


def _means(matrix: sparse.csr_array) -> sparse.csr_array:
    shares = matrix.data / np.repeat(matrix @ np.ones(matrix.shape[1]), np.diff(matrix.indptr))
    return sparse.csr_array((shares.astype(np.float32), matrix.indices, matrix.indptr), matrix.shape)
