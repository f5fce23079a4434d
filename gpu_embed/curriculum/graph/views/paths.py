"""Meta-paths, and products along them. A path's own matrix is never formed: it is often nearly dense."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from gpu_embed.algebra.dense import upload
from gpu_embed.data.graphs import Graph, Hop, Relation
from gpu_embed.data.relations import as_weights
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.sparse import SparseMatrix

MetaPath = tuple[Hop, ...]
Step = Callable[[Tensor], Tensor]  # (nodes, width) -> (nodes, width)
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
    firsts: list[MetaPath] = [(hop,) for hop in graph.hops(graph.target) if hop.matrix.nnz]
    seconds = [(*first, hop) for first in firsts for hop in graph.hops(first[0].target) if hop.matrix.nnz]

    def rank(path: MetaPath) -> tuple[int, bool, int]:
        return len(path), path[-1] == path[0].reverse(), -min(hop.matrix.nnz for hop in path)

    return sorted([*firsts, *seconds], key=rank)


def loop_of(path: MetaPath) -> MetaPath | None:
    """The way out along `path` and back. None for a path that has already met the target type on its way."""
    home = path[0].source
    if len(path) == 1 and path[0].target == home:
        return path
    if any(hop.target == home for hop in path):
        return None
    return (*path, *(hop.reverse() for hop in reversed(path)))


def by_rows(matrix: sparse.csr_array, power: float = 1.0) -> sparse.csr_array:
    """Each row divided by its sum to the `power`."""
    sums = np.repeat(matrix.sum(axis=1, dtype=np.float64).clip(1e-30) ** -power, np.diff(matrix.indptr))
    return with_values(matrix, matrix.data * sums)


def with_values(matrix: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((values.astype(np.float32), matrix.indices, matrix.indptr), matrix.shape)


def product(matrices: Sequence[SparseMatrix], values: Tensor) -> Tensor:
    """M₁ M₂ … `values`, from the right."""
    for matrix in reversed(matrices):
        values = matrix @ values
    return values


class Loop:
    """A meta-path from the target type back to it. `means` gives each hop's matrix with rows that sum to 1."""

    def __init__(self, path: MetaPath, means: Callable[[Hop], SparseMatrix], backend: Backend) -> None:
        self.path, self._means, self._device = path, means, backend.device

    def mean(self, values: Tensor) -> Tensor:
        """Each node's mean of `values` over the other ends of the path."""
        return self._without_echo(values).mul_(self._scales)

    def blur(self, values: Tensor) -> Tensor:
        """The same with the node itself among the ends, and scaled at both, as in a graph convolution."""
        roots, others, own = self._blurring
        return self._without_echo(values * roots).mul_(others).addcmul_(values, own)

    def _without_echo(self, values: Tensor) -> Tensor:
        walked = product([self._means(hop) for hop in self.path], values)
        return walked if self._echo is None else walked.addcmul_(values, self._echo, value=-1)

    @cached_property
    def _echo(self) -> Tensor | None:
        """(nodes, 1): the chance that a walk of two hops ends where it began. That is most walks on a sparse graph."""
        if len(self.path) != 2:
            return None
        out = self.path[0].matrix
        arrivals = out.data / out.sum(axis=0, dtype=np.float64)[out.indices]
        return self._column(with_values(out, by_rows(out).data * arrivals).sum(axis=1))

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
        return upload(values.astype(np.float32)[:, None], self._device)


def averaged(steps: Sequence[Step]) -> Step:
    def step(values: Tensor) -> Tensor:
        total = steps[0](values)
        for each in steps[1:]:
            total += each(values)
        return total.div_(len(steps))

    return step
