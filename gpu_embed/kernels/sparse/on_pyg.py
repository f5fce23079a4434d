"""Sparse products and scatter-adds through torch-sparse and torch-scatter."""

from collections.abc import Callable

from torch import Tensor
from torch_scatter import scatter_add
from torch_sparse import SparseTensor


def multiplier(values: Tensor, columns: Tensor, starts: Tensor, shape: tuple[int, int]) -> Callable[[Tensor], Tensor]:
    """The product with a CSR matrix, as a function of the dense factor."""
    matrix = SparseTensor(
        rowptr=starts.long(), col=columns.long(), value=values, sparse_sizes=shape, is_sorted=True, trust_data=True
    )
    return matrix.matmul


def add_rows(table: Tensor, rows: Tensor, updates: Tensor) -> None:
    """table[rows[i]] += updates[i], in place; a row may occur several times."""
    scatter_add(updates, rows.long(), dim=0, out=table)
