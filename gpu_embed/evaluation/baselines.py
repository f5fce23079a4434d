"""The baseline that every score of a star run is shown beside."""

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from gpu_embed.data.networks import StarNetwork
from gpu_embed.data.tfidf import tfidf


def tfidf_svd(network: StarNetwork, dim: int, seed: int = 0) -> np.ndarray:
    """(centres, at most dim): a truncated SVD of the edge types' TF-IDF matrices side by side."""
    parts = [tfidf(edges.matrix) for edges in network.types.values()]
    matrix = sparse.hstack(parts, format="csr", dtype=np.float32)
    left, values, _ = randomized_svd(matrix, min(dim, *matrix.shape), n_iter=5, random_state=seed % 2**32)
    return left * values
