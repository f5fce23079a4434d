"""TF-IDF weights of one edge type's edges."""

import numpy as np
from scipy import sparse

from gpu_embed.data.tfidf import idf, unit_rows


def rarities(counts: np.ndarray, centers: int) -> np.ndarray:
    """The square root of idf, for attributes with `counts` centres. Averaging into an attribute damps hubs again."""
    return np.sqrt(idf(counts, centers)).astype(np.float32)


def weighted_rows(matrix: sparse.csr_array, rarity: np.ndarray) -> sparse.csr_array:
    """log(1 + weight) × rarity in rows of unit length, as float32. It shares the index arrays of `matrix`."""
    return unit_rows(matrix, rarity)
