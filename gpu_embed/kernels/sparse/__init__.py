"""A sparse matrix that multiplies dense ones on the chosen back end."""

import math
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import embedding_bag

from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.transfer import upload

Product = Callable[[Tensor, Tensor | None], Tensor]  # (dense, the tensor to add the product to, if any)
_HOST_PIECE = 1 << 20  # floats of a product that is added on the CPU at a time, so that they stay in the cache
_LONG_ROW = 256  # entries; on a GPU, a longer row is summed in pieces


class SparseMatrix:
    """An (n, m) matrix. On the CPU it shares the arrays of a float32 CSR input, which must then stay as it is."""

    def __init__(self, matrix: sparse.csr_array, backend: Backend) -> None:
        self.shape: tuple[int, int] = matrix.shape
        self.backend = backend
        index = np.int32 if max(matrix.nnz, *matrix.shape) < 2**31 else np.int64
        self._arrays = (
            matrix.data.astype(np.float32, copy=False),
            matrix.indices.astype(index, copy=False),
            matrix.indptr.astype(index, copy=False),
        )
        self.nbytes: int = sum(array.nbytes for array in self._arrays)
        # A CPU's product waits for memory, so bfloat16 nearly halves its time. It must be asked for with `add_to`.
        self.narrowest = torch.bfloat16 if backend.name == "numba" else torch.float32
        self._product = self._choose_product()

    def _choose_product(self) -> Product:
        values, columns, starts = self._on_device(*self._arrays)
        if self.backend.name == "pyg":
            from gpu_embed.kernels.sparse.on_pyg import multiplier

            return partial(_add_result, multiplier(values, columns, starts, self.shape))
        if self.backend.device.type == "cpu":
            return partial(_host_product, values, columns, starts)
        if np.diff(self._arrays[2]).max(initial=0) <= _LONG_ROW:
            return partial(_add_result, partial(_bag_sums, values, columns, starts))
        piece_starts, first_pieces = self._on_device(*split_rows(self._arrays[2]))
        pieces = torch.arange(len(piece_starts) - 1, dtype=starts.dtype, device=starts.device)
        of_pieces = partial(_bag_sums, values, columns, piece_starts)
        of_rows = partial(_bag_sums, None, pieces, first_pieces)
        return partial(_add_result, lambda dense: of_rows(of_pieces(dense)))

    def _on_device(self, *arrays: np.ndarray) -> list[Tensor]:
        return [upload(np.require(each, requirements=("C", "W")), self.backend.device) for each in arrays]

    @cached_property
    def on_host(self) -> sparse.csr_array:
        return sparse.csr_array(self._arrays, self.shape)

    @cached_property
    def T(self) -> "SparseMatrix":
        return SparseMatrix(self.on_host.T.tocsr(), self.backend)

    def __matmul__(self, dense: Tensor) -> Tensor:
        """(n, m) @ (m, d) -> (n, d), float32."""
        return self.multiply(dense)

    def multiply(self, dense: Tensor, add_to: Tensor | None = None) -> Tensor:
        """The product, or `add_to` (contiguous, and not `dense` itself) with the product added in place."""
        if dense.ndim != 2 or len(dense) != self.shape[1]:
            raise ValueError(f"Cannot multiply shapes {self.shape} and {tuple(dense.shape)}.")
        shape = self.shape[0], dense.shape[1]
        if add_to is not None and add_to.shape != shape:
            raise ValueError(f"Cannot add a product of shape {shape} to one of {tuple(add_to.shape)}.")
        if not len(self._arrays[0]) or not dense.numel():
            return dense.new_zeros(shape, dtype=torch.float32) if add_to is None else add_to
        return self._product(dense.to(torch.float32 if add_to is None else add_to.dtype).contiguous(), add_to)


def _add_result(multiply: Callable[[Tensor], Tensor], dense: Tensor, add_to: Tensor | None) -> Tensor:
    product = multiply(dense)
    return product if add_to is None else add_to.add_(product)


def split_rows(starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cut CSR rows into pieces: each piece's first entry (pieces + 1,), and each row's first piece (rows + 1,).

    A GPU thread walks a whole row, so a product takes as long as the longest. Summing pieces, and then each row's
    pieces, shortens that walk to its square root. It needs no atomics, so the result is the same in every run.
    """
    lengths = np.diff(starts).astype(np.int64)
    size = max(_LONG_ROW, math.isqrt(int(lengths.max(initial=0))))
    counts = -(-lengths // size)
    first_pieces = np.r_[0, counts.cumsum()]
    piece_starts = np.repeat(starts[:-1] - size * first_pieces[:-1], counts) + size * np.arange(first_pieces[-1])
    return np.r_[piece_starts, starts[-1]].astype(starts.dtype), first_pieces.astype(starts.dtype)


def _bag_sums(values: Tensor | None, columns: Tensor, starts: Tensor, dense: Tensor) -> Tensor:
    """embedding_bag beats torch's CSR product and a Numba loop, sums each row alone, and never waits for the host."""
    return embedding_bag(columns, dense, starts, mode="sum", per_sample_weights=values, include_last_offset=True)


def _host_product(values: Tensor, columns: Tensor, starts: Tensor, dense: Tensor, add_to: Tensor | None) -> Tensor:
    if add_to is None:
        return _bag_sums(values, columns, starts, dense)
    rows = max(1, _HOST_PIECE // dense.shape[1])
    for first in range(0, len(add_to), rows):
        bounds = starts[first : first + rows + 1]
        own = slice(int(bounds[0]), int(bounds[-1]))
        add_to[first : first + rows] += _bag_sums(values[own].to(dense.dtype), columns[own], bounds - bounds[0], dense)
    return add_to
