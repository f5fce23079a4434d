"""Meta-paths, and products along them. A path's own matrix is never formed: it is often nearly dense."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from functools import cached_property
from itertools import islice

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from gpu_embed.algebra.aggregates import Timelines
from gpu_embed.algebra.dense import upload
from gpu_embed.data.graphs import Graph
from gpu_embed.data.relations import Hop
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.sparse import SparseMatrix

MetaPath = tuple[Hop, ...]
Step = Callable[[Tensor], Tensor]  # (nodes, width) -> (nodes, width)


def paths_from(
    graph: Graph, source: str, longest: int, allowed: Callable[[MetaPath], bool], widest: int | None = None
) -> Iterator[MetaPath]:
    """The paths that leave a type and are `allowed` after each hop, shortest first: at most `widest` of a length."""
    level: list[MetaPath] = [()]
    for _ in range(longest):
        further = ((*path, hop) for path in level for hop in graph.hops(path[-1].target if path else source))
        yield from (level := list(islice(filter(allowed, further), widest)))


def there_and_back(path: MetaPath) -> MetaPath:
    return (*path, *(hop.reverse() for hop in reversed(path)))


def edge_count(paths: Iterable[MetaPath]) -> int:
    return sum(hop.matrix.nnz for path in paths for hop in path)


def by_rows(matrix: sparse.csr_array, power: float = 1.0) -> sparse.csr_array:
    """Each row divided by its sum to the `power`."""
    sums = np.repeat(_row_sums(matrix).clip(1e-30) ** -power, np.diff(matrix.indptr))
    return with_values(matrix, matrix.data * sums)


def with_values(matrix: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    changed = copy(matrix)  # SciPy's constructor would check the layout again
    changed.data = values.astype(np.float32)
    return changed


def _row_sums(matrix: sparse.csr_array) -> np.ndarray:
    sums, filled = np.zeros(matrix.shape[0]), np.flatnonzero(np.diff(matrix.indptr))
    sums[filled] = np.add.reduceat(matrix.data, matrix.indptr[filled], dtype=np.float64)
    return sums


def product(matrices: Sequence[SparseMatrix], values: Tensor) -> Tensor:
    """M₁ M₂ … `values`, from the right."""
    for matrix in reversed(matrices):
        values = matrix @ values
    return values


class PathOperator:
    """Applies hops to a thin matrix. `scale` weighs a hop's edges; by default a node gets its neighbours' mean.

    A hop goes by its name, so a path that was found in one graph also serves after new nodes have joined it.
    """

    def __init__(
        self, graph: Graph, backend: Backend, scale: Callable[[sparse.csr_array], sparse.csr_array] = by_rows
    ) -> None:
        self.graph, self.backend, self._scale = graph, backend, scale
        self._matrices: dict[str, SparseMatrix] = {}

    def matrix(self, hop: Hop) -> SparseMatrix:
        """(the hop's sources, its targets), on the device."""
        if hop.name not in self._matrices:
            self._matrices[hop.name] = SparseMatrix(self._scale(self.graph.hop(hop.name).matrix), self.backend)
        return self._matrices[hop.name]

    def apply(self, path: MetaPath, values: Tensor) -> Tensor:
        """(nodes at the path's end, width) -> (nodes at its start, width)."""
        return product([self.matrix(hop) for hop in path], values)

    def as_of(self, path: MetaPath, times: Sequence[np.ndarray], starts: np.ndarray) -> Timelines:
        """Every walk from the nodes `starts`, to be aggregated as of any time. The path should fan out like a tree.

        `times` has the days of the nodes at each hop's end. A walk is known once all its nodes are.
        """
        owners = rows = starts.astype(np.int32)
        known = np.full(len(rows), -np.inf)
        for hop, days in zip(path, times, strict=True):
            reached = hop.matrix[rows]
            counts = np.diff(reached.indptr)
            owners, rows = owners.repeat(counts), reached.indices
            known = np.maximum(known.repeat(counts), days[rows])
        return Timelines(owners, rows, known, self.backend.device)

    def first_hop(self, hop: Hop, edges: sparse.csr_array) -> SparseMatrix:
        """Like `matrix`, for some nodes' own `edges`. A neighbour that the graph lacks counts as one with no value."""
        scaled, known = self._scale(edges), len(self.graph.nodes[hop.target])
        return SparseMatrix(scaled[:, :known] if scaled.shape[1] > known else scaled, self.backend)


class Loop:
    """A meta-path from a type back to it. `operator` must take means."""

    def __init__(self, path: MetaPath, operator: PathOperator) -> None:
        self.path, self._operator = path, operator

    def mean(self, values: Tensor) -> Tensor:
        """Each node's mean of `values` over the other ends of the path."""
        return self._without_echo(values).mul_(self._scales)

    def blur(self, values: Tensor) -> Tensor:
        """The same with the node itself among the ends, and scaled at both, as in a graph convolution."""
        roots, others, own = self._blurring
        return self._without_echo(values * roots).mul_(others).addcmul_(values, own)

    def _without_echo(self, values: Tensor) -> Tensor:
        walked = self._operator.apply(self.path, values)
        return walked if self._echo is None else walked.addcmul_(values, self._echo, value=-1)

    @cached_property
    def _echo(self) -> Tensor | None:
        """(nodes, 1): the chance that a walk of two hops ends where it began. That is most walks on a sparse graph."""
        if len(self.path) != 2:
            return None
        out = self.path[0].matrix
        arrivals = out.data / np.bincount(out.indices, out.data)[out.indices]
        return self._column(_row_sums(with_values(out, by_rows(out).data * arrivals)))

    @cached_property
    def _scales(self) -> Tensor:
        rest = self._without_echo(self._column(np.ones(self.path[0].matrix.shape[0])))
        return torch.where(rest > 1e-4, 1 / rest, 0)

    @cached_property
    def _blurring(self) -> tuple[Tensor, Tensor, Tensor]:
        degrees = self._column(np.diff(self.path[0].matrix.indptr))
        roots = (degrees + 1).rsqrt()
        return roots, roots * degrees * self._scales, roots.square()

    def _column(self, values: np.ndarray) -> Tensor:
        return upload(values.astype(np.float32)[:, None], self._operator.backend.device)


def averaged(steps: Sequence[Step]) -> Step:
    def step(values: Tensor) -> Tensor:
        total = steps[0](values)
        for each in steps[1:]:
            total += each(values)
        return total.div_(len(steps))

    return step
