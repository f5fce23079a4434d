"""TF-IDF weights of one edge type's edges."""

import numpy as np
from scipy import sparse


def rarities(counts: np.ndarray, centers: int) -> np.ndarray:
    """The square root of idf, for attributes with `counts` centres. Averaging into an attribute damps hubs again."""
    return np.sqrt(np.log((1 + centers) / (1 + counts)) + 1).astype(np.float32)


def weighted_rows(matrix: sparse.csr_array, rarity: np.ndarray) -> sparse.csr_array:
    """log(1 + weight) × rarity in rows of unit length, as float32. It shares the index arrays of `matrix`."""
    values = np.log1p(matrix.data).clip(1e-15).astype(np.float32) * rarity[matrix.indices]
    squares = sparse.csr_array((values**2, matrix.indices, matrix.indptr), matrix.shape)
    values /= np.repeat(np.sqrt(squares @ np.ones(matrix.shape[1], np.float32)), np.diff(matrix.indptr))
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)
