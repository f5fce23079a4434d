"""TF-IDF: log(1 + count) × a weight for each column, in rows of unit length."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

_BLOCK = 1 << 18  # entries, so that no float64 temporary grows with the matrix
_LEAST = 1e-100  # its square is still a float64


def idf(counts: np.ndarray, rows: int) -> np.ndarray:
    """The smoothed inverse document frequency of columns that occur in `counts` of the `rows`."""
    return np.log((1 + rows) / (1 + counts)) + 1


def rarities(counts: np.ndarray, rows: int) -> np.ndarray:
    """The square root of `idf`, for weights that are then averaged into the columns, which damps hubs again."""
    return np.sqrt(idf(counts, rows)).astype(np.float32)


def column_counts(matrix: sparse.csr_array) -> np.ndarray:
    """In how many rows each column is not zero."""
    counts = np.zeros(matrix.shape[1])
    np.add.at(counts, matrix.indices if matrix.data.all() else matrix.indices[matrix.data != 0], 1.0)
    return counts


def unit_rows(
    matrix: sparse.csr_array, weights: np.ndarray | None = None, unit: float | np.ndarray = 1.0
) -> sparse.csr_array:
    """Float32 rows of unit length, on the index arrays of `matrix`.

    With `weights`, a value x first becomes ±log(1 + |x| / unit) × its column's weight.
    """
    values = np.empty(matrix.nnz, np.float32)
    for _, entries, owners in entry_blocks(matrix):
        block = matrix.data[entries].astype(np.float64)
        if weights is not None:
            block = np.sign(block) * np.log1p(np.abs(block) / unit).clip(_LEAST) * weights[matrix.indices[entries]]
        lengths = np.sqrt(np.bincount(owners, block**2))
        values[entries] = block / np.where(lengths > 0, lengths, 1)[owners]
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def tfidf(matrix: sparse.csr_array) -> sparse.csr_array:
    """With the weights of the matrix's own columns."""
    return unit_rows(matrix, idf(column_counts(matrix), matrix.shape[0]))


def entry_blocks(matrix: sparse.csr_array) -> Iterator[tuple[slice, slice, np.ndarray]]:
    """Blocks of rows: the rows, where their entries are stored, and each entry's row within the block."""
    count = matrix.shape[0]
    size = max(256, _BLOCK * count // max(matrix.nnz, count, 1))
    for first in range(0, count, size):
        starts = matrix.indptr[first : first + size + 1]
        rows = len(starts) - 1
        yield slice(first, first + rows), slice(starts[0], starts[-1]), np.repeat(np.arange(rows), np.diff(starts))
