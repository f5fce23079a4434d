"""How close two nodes are by walks over all relations: exactly on a small graph, and near the source on a large one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from gpu_embed.algebra.dense import upload
from gpu_embed.algebra.meta_paths import by_rows, product
from gpu_embed.curriculum.links.frontier import Adjacency, Frontier, Table, Trie
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.sparse import SparseMatrix

_FLOOR = 1e-6  # of a walk's weight, under the logarithm
_LEAST = 3e-4  # of the walks on a large graph


class Walked(NamedTuple):
    """The walks from some sources, for a shortlist and for its pairs."""

    at: Callable[[Tensor, Tensor], Tensor]  # rows and nodes (pairs,) -> (pairs, columns)
    scores: Callable[[], list[Tensor]]  # each (sources, nodes)
    table: Table | None = None  # in place of those, where few nodes have a score


class ExactWalks:
    """A column of all nodes for each source. With D the degrees, a walk of k steps weighs A (D⁻¹ A)ᵏ⁻¹.

    That is the same from either end, and at two steps it is resource allocation.
    """

    def __init__(self, links: sparse.csr_array, steps: int, backend: Backend) -> None:
        self.matrix, self.steps, self.device = SparseMatrix(links, backend), steps, backend.device
        self.shared = SparseMatrix(sparse.csr_array(by_rows(links).T), backend)
        self.shares = upload(1 / links.sum(axis=1).astype(np.float32).clip(1e-3), self.device)[:, None]

    def first(self, sources: Tensor) -> Tensor:
        """(nodes, sources): their edges."""
        start = self.shares.new_zeros(len(self.shares), len(sources))
        return self.matrix @ start.scatter_(0, sources[None], 1.0)

    def __call__(self, sources: Tensor) -> Walked:
        tables = [first := self.first(sources)]
        for more in (1, 1, 1, 1, 1, 5, 1, 11, 1)[: {4: 3, 6: 5, 12: 7, 24: 9}[self.steps]]:
            tables.append(product([self.shared] * more, tables[-1]))
        # Hubs count for more in these: as in Adamic-Adar, in paths of three links, and in common neighbours.
        roots = self.shares.sqrt()
        two = self.matrix @ (first * roots)
        tables += [two, self.matrix @ (two * roots), self.matrix @ first]

        def at(rows: Tensor, nodes: Tensor) -> Tensor:
            cells = nodes * len(sources) + rows
            return _scaled(torch.stack([each.take(cells) for each in tables], 1))

        def scores() -> list[Tensor]:
            local = first.add(tables[1]).add_(tables[2], alpha=0.3).add_(tables[3], alpha=0.1)
            return [local.add_(tables[-4], alpha=0.01).T, tables[-2].T]

        return Walked(at, scores)

    def returns(self, block: int) -> Tensor:
        """(nodes, 3): the weight of each node's walks back to itself in 2, 3 and 4 steps."""
        parts = []
        for sources in torch.arange(len(self.shares), device=self.device).split(block):
            two = self.shared @ (one := self.first(sources))
            pairs = (one, one), (one, two), (two, two)
            parts.append(torch.cat([self.shares.T @ (left * right) for left, right in pairs]).T)
        return torch.cat(parts)


class LocalWalks:
    """The chance of a random walk of each length, where it is not negligible. `pooled` has one hop."""

    def __init__(self, pooled: Adjacency, steps: int) -> None:
        self.pooled, self.trie = pooled, Trie([[(0,) * (1 + more) for more in range(steps)]], pooled.device)

    def __call__(self, sources: Tensor) -> Walked:
        lengths, degrees = torch.eye(self.trie.longest, device=sources.device), self.pooled.spans(0, sources)[1]

        def columns(ends: Frontier) -> Tensor:
            return lengths.index_select(0, ends.paths).mul_(ends.chances[:, None])

        pieces = self.pooled.follow(self.trie, torch.zeros_like(sources), sources, _LEAST)
        table = self.pooled.tabulate((ends for _, ends in pieces), columns)
        return Walked(lambda rows, nodes: _scaled(table.at(rows, nodes).mul_(degrees[rows, None])), list, table)


def _scaled(weights: Tensor) -> Tensor:
    """Logarithms tell far from very far, and roots tell near from very near."""
    return torch.cat([weights.add(_FLOOR).log_(), weights[:, 1:3].sqrt()], 1)
