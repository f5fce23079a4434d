"""The baseline that every score of a star or graph run is shown beside."""

import numpy as np
from scipy import sparse

from gpu_embed.algebra.svd import host_svd
from gpu_embed.data.clock import Clock
from gpu_embed.data.graphs import Graph
from gpu_embed.data.networks import StarNetwork
from gpu_embed.data.tfidf import tfidf


def tfidf_svd(network: StarNetwork | Graph, dim: int, seed: int = 0) -> np.ndarray:
    """(nodes, at most dim): a truncated SVD of each node's own links and features, as TF-IDF matrices side by side."""
    if isinstance(network, Graph):
        target = network.choose_target()
        # Of dated tables, only a row's own cells: the rows that name it may be later.
        links = [hop.matrix for hop in network.hops(target) if not (hop.backward and Clock.of(network))]
        columns = [network.features.get(target), network.numbers.get(target)]
    else:
        links, columns = [edges.matrix for edges in network.types.values()], [network.features]
    blocks = [*links, *(each.matrix for each in columns if each)] or [np.zeros((len(network.ids), 1))]
    parts = [tfidf(each) if sparse.issparse(each) else _standardised(each) for each in blocks]
    matrix = sparse.hstack(parts, format="csr", dtype=np.float32)
    values, vectors = host_svd(matrix.T, dim, seed)
    return vectors * values


def _standardised(columns: np.ndarray) -> sparse.csr_array:
    """Dense columns are no counts. Their rows get about the unit length of TF-IDF's, and a blank is the mean."""
    known = np.ma.masked_invalid(columns.astype(np.float64))
    return sparse.csr_array(((known - known.mean(axis=0)) / known.std(axis=0)).filled(0) / np.sqrt(known.shape[1]))
