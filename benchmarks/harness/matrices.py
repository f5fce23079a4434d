"""Float matrices to compress, each with held-out queries. The real ones read the folder that GPU_EMBED_DATA names."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

import gpu_embed as ge
from gpu_embed.data.tfidf import tfidf

QUERIES = 1000
Task = tuple[np.ndarray, np.ndarray]  # rows and queries, to be ranked by dot product


def recall(found: np.ndarray, truth: np.ndarray) -> float:
    return float((found[:, :, None] == truth[:, None]).any(axis=2).mean())


def nearest_ten(rows: np.ndarray, queries: np.ndarray) -> np.ndarray:
    return ge.Embedding(range(len(rows)), rows).search(queries)[1]


def _file(*parts: str) -> Path:
    return Path(os.environ["GPU_EMBED_DATA"], *parts)


def _held_out(matrix: np.ndarray) -> Task:
    matrix = np.random.default_rng(0).permutation(matrix[matrix.any(axis=1)]).astype(np.float32)
    return matrix[QUERIES:], matrix[:QUERIES]


def _gowalla(dim: int) -> tuple[np.ndarray, np.ndarray]:
    """The users and the places, from an SVD of the visits."""
    pairs = pd.read_csv(_file("interactions", "gowalla", "train.tsv.gz"), sep="\t")
    visits = sparse.csr_array((np.ones(len(pairs), np.float32), [pd.factorize(pairs[end])[0] for end in pairs]))
    users, strengths, items = randomized_svd(visits, dim, n_iter=3, random_state=0)
    return users * strengths**0.5, np.ascontiguousarray(items.T * strengths**0.5)


def star_vectors() -> Task:
    """Of facebook_pages, in 100 dimensions and at unit length."""
    return _held_out(normalize(ge.Curriculum(steps=3).fit(ge.read_star("facebook_pages")).embedding.vectors))


def item_factors() -> Task:
    """Gowalla's places in 64 dimensions, asked for by users. Popular places have far longer vectors."""
    users, items = _gowalla(64)
    return items, _held_out(users)[1]


def users_and_items() -> Task:
    """Gowalla's users and places together, in 128 dimensions and at unit length."""
    return _held_out(normalize(np.vstack(_gowalla(128))))


def film_words() -> Task:
    """An SVD of the TF-IDF of wiki_films' largest edge type, its words, in 256 dimensions and at unit length."""
    types = ge.read_star(_file("star", "wiki_films", "edges.tsv.gz")).types
    words = max((edges.matrix for edges in types.values()), key=lambda matrix: matrix.nnz)
    films, strengths, _ = randomized_svd(tfidf(words), 256, n_iter=2, random_state=0)
    return _held_out(normalize(films * strengths))


def clusters(count: int = 200_000, dim: int = 128) -> Task:
    """Unit rows around a thousand centres. The variance of the i-th direction is 1 / i."""
    random, count = np.random.default_rng(0), count + QUERIES
    centres = random.standard_normal((1000, dim), np.float32)
    rows = centres[random.integers(0, 1000, count)] + 0.7 * random.standard_normal((count, dim), np.float32)
    return _held_out(
        normalize(rows * np.arange(1, dim + 1) ** -0.5 @ np.linalg.qr(random.standard_normal((dim, dim)))[0])
    )
