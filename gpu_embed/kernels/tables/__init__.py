"""Search of compressed rows by look-up tables, best first and ties by row number.

A row's bytes are its cell's number, and then its choice from each book. A query's table holds its dot product with
every cell's centre and every book's entry. A row's key is scale × (the cell's + spread × the sum of the entries').

A cell's promise is reach × (the cell's + margin × spread): about the best key that a unit query could find in it.
"""

from typing import Protocol

import numpy as np

from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.blocks import row_blocks
from gpu_embed.kernels.tables.index import Index, Probed


class Scanner(Protocol):
    """`queries` are (queries, dim) float32, at unit length or zero. `allowed` masks the rows, and leaves at least k."""

    def scan(self, queries: np.ndarray, k: int, allowed: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """The keys and rows of the best k of all rows."""

    def probe(
        self,
        queries: np.ndarray,
        k: int,
        allowed: np.ndarray | None,
        probes: int,
        margin: float,
        needed: int,
        rough: bool,
    ) -> Probed:
        """The best k rows of each query's `probes` cells of the greatest promise. `rough` keys may be 0.0001 off."""


def scanner(index: Index, backend: Backend) -> Scanner:
    """It keeps what it derives from the index, on the back end's device."""
    if backend.name == "numba":
        from gpu_embed.kernels.tables.on_numba import NumbaScanner

        return NumbaScanner(index)
    from gpu_embed.kernels.tables.on_torch import TorchScanner

    return TorchScanner(index, backend.device)


def pair_sums(matrix: np.ndarray, queries: np.ndarray, rows: np.ndarray, backend: Backend) -> np.ndarray:
    """(2, queries, count): each query's dot products with its `rows` of a host `matrix`, and their squared lengths."""
    if backend.name == "numba" and matrix.dtype == np.float32 and matrix.flags.c_contiguous and matrix.flags.aligned:
        from gpu_embed.kernels.tables import on_numba

        return on_numba.pair_sums(matrix, queries, rows)
    sums = np.empty((2, *rows.shape), np.float32)
    for part in row_blocks(len(rows), rows.shape[1] * matrix.shape[1], least=1):
        chosen = matrix[rows[part]].astype(np.float32, copy=False)
        sums[:, part] = np.vecdot(chosen, queries[part, None]), np.vecdot(chosen, chosen)
    return sums
