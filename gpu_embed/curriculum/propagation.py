"""Propagation along an edge type: from the centres into their attribute nodes, and back."""

from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from gpu_embed.curriculum.linear import Linear
from gpu_embed.curriculum.weighting import rarities, weighted_rows
from gpu_embed.data.ids import Ids
from gpu_embed.data.networks import EdgeType
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.sparse import SparseMatrix

# Added to an attribute's total weight, so that one with few centres counts for less.
MEAN_PRIOR, SPECTRAL_PRIOR = 0.5, 3.0
# The share of a centre's own vector that is taken out of what comes back to it. An echo is no evidence, but without
# any, two centres that share only one attribute would swap vectors for ever.
ECHO = 0.75
LINKED_SHARE = 0.5  # of a type's attribute ids that must be centres' ids, as with citations, for it to be followed


class Propagator:
    """One edge type. With `tracing`, each result also holds the table that gives it for a new centre."""

    def __init__(self, kind: int, edges: EdgeType, centers: Ids, backend: Backend) -> None:
        self.kind, self.backend, self.tracing = kind, backend, False
        self._source = edges.matrix
        counts = np.bincount(edges.matrix.indices, minlength=len(edges.ids))
        self._rarity = rarities(counts, len(centers))
        # An attribute of a single centre links nothing, until a new centre arrives.
        self._is_shared = counts > 1
        shared = self._weighted()[:, self._is_shared]
        self.size = shared.nnz
        self._edges = SparseMatrix(shared, backend)  # (centres, shared attributes)
        squares = sparse.csr_array((shared.data**2, shared.indices, shared.indptr), shared.shape)
        self._squares = SparseMatrix(squares, backend)
        ones = torch.ones(len(centers), 1, dtype=torch.float32, device=backend.device)
        self._totals = self._edges.T @ ones
        self._square_totals = self._on_device(squares.T @ np.ones(len(centers), np.float32))[:, None]
        self._centers = centers.rows(edges.ids)
        self.linked = bool(len(counts) and np.mean(self._centers >= 0) >= LINKED_SHARE)

    def spread(self, inputs: Tensor, echo: float = ECHO, level: bool = True) -> Linear:
        """Each centre's weighted sum of its attributes' means of `inputs` (centres, width).

        With `level`, a mean is divided by the root of its length, so that small attributes do not drown large ones.
        """
        sums = self._edges.T @ inputs
        scales = _scales(sums, self._totals, level)
        table = sums.mul_(scales)
        vectors = self._edges.multiply(table, add_to=inputs * (self._squares @ scales).mul_(-echo))
        if not self.tracing:
            return Linear(vectors)
        whole = table.new_empty(len(self._is_shared), table.shape[1])
        rare, totals = self._rare
        sums = rare @ inputs
        whole[self._on_device(self._is_shared)] = table
        whole[self._on_device(~self._is_shared)] = sums.mul_(_scales(sums, totals, level))
        return Linear(vectors, {self.kind: whole})

    def kernel(self, inputs: Tensor) -> Tensor:
        """X Xᵀ `inputs`, where X holds the weights with columns of about unit length."""
        return self._edges @ (self._edges.T @ inputs).div_(self._square_totals + SPECTRAL_PRIOR)

    def follow(self, inputs: Tensor) -> Linear:
        """For a type whose attribute nodes are centres: each centre's weighted sum of those centres' `inputs`."""
        rows = self._on_device(self._centers)
        table = inputs[rows].mul_((rows >= 0)[:, None])
        return Linear(self._all_edges @ table, {self.kind: table} if self.tracing else {})

    @cached_property
    def _all_edges(self) -> SparseMatrix:
        return SparseMatrix(self._weighted(), self.backend)

    @cached_property
    def _rare(self) -> tuple[SparseMatrix, Tensor]:
        """(attributes of one centre, centres), and each one's weight."""
        rare = self._weighted()[:, ~self._is_shared].T.tocsr()
        return SparseMatrix(rare, self.backend), self._on_device(rare.sum(axis=1))[:, None]

    def _weighted(self) -> sparse.csr_array:
        return weighted_rows(self._source, self._rarity)

    def _on_device(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.backend.device)


def _scales(sums: Tensor, totals: Tensor, level: bool) -> Tensor:
    """(attributes, 1): what turns each sum into its mean."""
    scales = 1 / (totals + MEAN_PRIOR)
    return scales * (sums.norm(dim=1, keepdim=True) * scales + 0.05).rsqrt() if level else scales
