"""Propagation along an edge type: from the centres into their attribute nodes, and back."""

from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from gpu_embed.algebra.dense import per_branch, upload
from gpu_embed.curriculum.star.linear import Linear
from gpu_embed.data.tfidf import rarities, unit_rows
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

    def __init__(self, kind: int, edges: sparse.csr_array, backend: Backend, centers: np.ndarray | None = None) -> None:
        """`centers` has, for each attribute node, the centre that it is, or -1."""
        self.kind, self.backend, self.tracing = kind, backend, False
        self._source = edges
        counts = np.bincount(edges.indices, minlength=edges.shape[1])
        self._rarity = rarities(counts, edges.shape[0])
        # An attribute of a single centre links nothing, until a new centre arrives.
        self._is_shared = counts > 1
        shared = self._weighted()[:, self._is_shared]
        self.size = shared.nnz
        self._edges = SparseMatrix(shared, backend)  # (centres, shared attributes)
        squares = sparse.csr_array((shared.data**2, shared.indices, shared.indptr), shared.shape)
        self._squares = SparseMatrix(squares, backend)
        self._shares = self._shares_of(shared.sum(axis=0))
        self._square_totals = self._on_device(squares.T @ np.ones(edges.shape[0], np.float32))[:, None]
        self._centers = np.full(edges.shape[1], -1) if centers is None else centers
        self.linked = bool(len(counts) and np.mean(self._centers >= 0) >= LINKED_SHARE)

    def spread(self, inputs: Tensor, echo: float = ECHO, level: bool = True) -> Linear:
        """Each centre's weighted sum of its attributes' means of `inputs` (branches, centres, width).

        With `level`, a mean is divided by the root of its length, so that small attributes do not drown large ones.
        """
        own = inputs.transpose(0, 1).contiguous()  # (centres, branches, width): one product serves every branch
        sums = _product(self._edges.T, own)
        scales = _scales(sums, self._shares, level)
        table = sums.mul_(scales)
        vectors = _product(self._edges, table).addcmul_(own, _product(self._squares, scales), value=-echo)
        if not self.tracing:
            return Linear(vectors.transpose(0, 1))
        rare, shares, order = self._rare
        sums = _product(rare, own)
        whole = torch.cat([table, sums.mul_(_scales(sums, shares, level))]).index_select(0, order)
        return Linear(vectors.transpose(0, 1), {self.kind: whole.transpose(0, 1)})

    def kernel(self, inputs: Tensor) -> Tensor:
        """X Xᵀ `inputs` (centres, width), where X holds the weights with columns of about unit length."""
        return self._edges @ (self._edges.T @ inputs).div_(self._square_totals + SPECTRAL_PRIOR)

    def follow(self, inputs: Tensor) -> Linear:
        """For a type whose attribute nodes are centres: each centre's weighted sum of those centres' `inputs`."""
        rows, found = self._links
        table = inputs.transpose(0, 1).index_select(0, rows).mul_(found)
        tables = {self.kind: table.transpose(0, 1)} if self.tracing else {}
        return Linear(_product(self._all_edges, table).transpose(0, 1), tables)

    @cached_property
    def _links(self) -> tuple[Tensor, Tensor]:
        """The centre that each attribute node is, and (attributes, 1, 1) whether there is one."""
        return self._on_device(self._centers.clip(0)), per_branch(self._centers >= 0, self.backend.device)

    @cached_property
    def _all_edges(self) -> SparseMatrix:
        return SparseMatrix(self._weighted(), self.backend)

    @cached_property
    def _rare(self) -> tuple[SparseMatrix, Tensor, Tensor]:
        """(attributes of one centre, centres), their shares, and each attribute's place when these come last."""
        rare = self._weighted()[:, ~self._is_shared].T.tocsr()
        order = np.argsort(np.argsort(~self._is_shared, kind="stable"))
        return SparseMatrix(rare, self.backend), self._shares_of(rare.sum(axis=1)), self._on_device(order)

    def _shares_of(self, totals: np.ndarray) -> Tensor:
        """(attributes, 1, 1): what turns each attribute's sum into its mean."""
        return per_branch(1 / (totals + MEAN_PRIOR), self.backend.device)

    def _weighted(self) -> sparse.csr_array:
        return unit_rows(self._source, self._rarity)

    def _on_device(self, array: np.ndarray) -> Tensor:
        return upload(array, self.backend.device)


def _product(matrix: SparseMatrix, dense: Tensor) -> Tensor:
    """(rows, columns) @ (columns, branches, width) -> (rows, branches, width)."""
    return (matrix @ dense.flatten(1)).view(matrix.shape[0], *dense.shape[1:])


def _scales(sums: Tensor, shares: Tensor, level: bool) -> Tensor:
    if not level:
        return shares
    return torch.linalg.vector_norm(sums, dim=2, keepdim=True).mul_(shares).add_(0.05).rsqrt_().mul_(shares)
