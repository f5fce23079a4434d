"""A sparse matrix that multiplies dense ones on the chosen back end."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import embedding_bag

from gpu_embed.kernels.backend import Backend

Product = Callable[[Tensor, Tensor | None], Tensor]  # (dense, the tensor to add the product to, if any)
_HOST_PIECE = 1 << 20  # floats of a product that is added on the CPU at a time, so that they stay in the cache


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
        self._product = self._choose_product()

    def _choose_product(self) -> Product:
        tensors = [torch.from_numpy(np.require(array, requirements=("C", "W"))) for array in self._arrays]
        values, columns, starts = (tensor.to(self.backend.device) for tensor in tensors)
        if self.backend.name == "pyg":
            from gpu_embed.kernels.sparse.on_pyg import multiplier

            return partial(_add_result, multiplier(values, columns, starts, self.shape))
        return partial(_bag_product, values, columns, starts)

    @cached_property
    def T(self) -> "SparseMatrix":
        return SparseMatrix(sparse.csr_array(self._arrays, self.shape).T.tocsr(), self.backend)

    def __matmul__(self, dense: Tensor) -> Tensor:
        """(n, m) @ (m, d) -> (n, d), float32."""
        return self.multiply(dense)

    def multiply(self, dense: Tensor, add_to: Tensor | None = None) -> Tensor:
        """The product, or `add_to` (contiguous float32, and not `dense` itself) with the product added in place."""
        if dense.ndim != 2 or len(dense) != self.shape[1]:
            raise ValueError(f"Cannot multiply shapes {self.shape} and {tuple(dense.shape)}.")
        shape = self.shape[0], dense.shape[1]
        if add_to is not None and add_to.shape != shape:
            raise ValueError(f"Cannot add a product of shape {shape} to one of {tuple(add_to.shape)}.")
        if not len(self._arrays[0]) or not dense.numel():
            return dense.new_zeros(shape, dtype=torch.float32) if add_to is None else add_to
        return self._product(dense.float().contiguous(), add_to)


def _add_result(multiply: Callable[[Tensor], Tensor], dense: Tensor, add_to: Tensor | None) -> Tensor:
    product = multiply(dense)
    return product if add_to is None else add_to.add_(product)


def _bag_product(values: Tensor, columns: Tensor, starts: Tensor, dense: Tensor, add_to: Tensor | None) -> Tensor:
    """embedding_bag beats torch's CSR product and a Numba loop, sums each row alone, and never waits for the host."""
    bags = partial(embedding_bag, weight=dense, mode="sum", include_last_offset=True)
    if add_to is None or dense.device.type != "cpu":
        return _add_result(lambda _: bags(columns, offsets=starts, per_sample_weights=values), dense, add_to)
    rows = max(1, _HOST_PIECE // dense.shape[1])
    for first in range(0, len(add_to), rows):
        bounds = starts[first : first + rows + 1]
        own = slice(int(bounds[0]), int(bounds[-1]))
        add_to[first : first + rows] += bags(columns[own], offsets=bounds - bounds[0], per_sample_weights=values[own])
    return add_to
