"""Recall at 10 of `compress` against faiss's quantisers, on three real float matrices with held-out queries."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

import gpu_embed as ge
from benchmarks.harness.timing import hardware
from benchmarks.speed.search import import_faiss
from gpu_embed.data.tfidf import tfidf

QUERIES = 1000
Task = tuple[np.ndarray, np.ndarray]  # rows and queries, to be ranked by dot product


def _file(*parts: str) -> Path:
    return Path(os.environ["GPU_EMBED_DATA"], *parts)


def _held_out(matrix: np.ndarray) -> Task:
    matrix = np.random.default_rng(0).permutation(matrix[matrix.any(axis=1)]).astype(np.float32)
    return matrix[QUERIES:], matrix[:QUERIES]


def star_vectors() -> Task:
    """Of facebook_pages, in 100 dimensions and at unit length."""
    return _held_out(normalize(ge.Curriculum(steps=3).fit(ge.read_star("facebook_pages")).embedding.vectors))


def item_factors() -> Task:
    """Gowalla's places in 64 dimensions, asked for by users. Popular places have far longer vectors."""
    pairs = pd.read_csv(_file("interactions", "gowalla", "train.tsv.gz"), sep="\t")
    visits = sparse.csr_array((np.ones(len(pairs), np.float32), [pd.factorize(pairs[end])[0] for end in pairs]))
    users, strengths, items = randomized_svd(visits, 64, n_iter=3, random_state=0)
    return np.ascontiguousarray(items.T * strengths**0.5), _held_out(users * strengths**0.5)[1]


def film_words() -> Task:
    """An SVD of the TF-IDF of wiki_films' largest edge type, its words, in 256 dimensions and at unit length."""
    types = ge.read_star(_file("star", "wiki_films", "edges.tsv.gz")).types
    words = max((edges.matrix for edges in types.values()), key=lambda matrix: matrix.nnz)
    films, strengths, _ = randomized_svd(tfidf(words), 256, n_iter=2, random_state=0)
    return _held_out(normalize(films * strengths))


MATRICES = {"star vectors": star_vectors, "item factors": item_factors, "film words": film_words}


def product_quantiser(dim: int, budget: int, rounds: int = 15) -> Any:
    """It learns from at most 16,384 rows."""
    faiss = import_faiss()
    index = faiss.IndexPQ(dim, budget, 8, faiss.METRIC_INNER_PRODUCT)
    index.pq.cp.niter, index.pq.cp.max_points_per_centroid, index.pq.cp.min_points_per_centroid = rounds, 64, 1
    return index


def faiss_searches(rows: np.ndarray, budget: int) -> Iterator[tuple[str, Callable[[np.ndarray, int], np.ndarray]]]:
    """Each family's indexes that keep to the budget. Where the full width does not fit, an SVD narrows the rows."""
    faiss = import_faiss()
    dim, dot = rows.shape[1], faiss.METRIC_INNER_PRODUCT
    axes = np.linalg.eigh(rows.T @ rows)[1][:, ::-1]

    def built(index: faiss.Index, projection: np.ndarray) -> Callable[[np.ndarray, int], np.ndarray]:
        assert index.sa_code_size() <= budget
        index.train(rows @ projection)
        index.add(rows @ projection)
        return lambda queries, k: index.search(queries @ projection, k)[1]

    def narrowed(width: int) -> np.ndarray:
        turn = np.linalg.qr(np.random.default_rng(0).standard_normal((width, width)))[0]
        return (axes[:, :width] @ turn).astype(np.float32)

    padded = np.eye(dim, -(-dim // budget) * budget, dtype=np.float32)
    width = padded.shape[1]
    yield "PQ", built(product_quantiser(width, budget), padded)
    rotation = faiss.OPQMatrix(width, budget)
    rotation.niter, rotation.niter_pq_0, rotation.max_train_points = 12, 8, 6000
    rotation.pq = (inner := product_quantiser(width, budget)).pq
    rotation.train(rows @ padded)
    del inner  # faiss only borrowed it
    yield "OPQ", built(product_quantiser(width, budget), rotation.apply(padded))
    for bits in (4, 6, 8):
        width = min(dim, 8 * budget // bits)
        yield "scalar", built(faiss.index_factory(width, f"SQ{bits}", dot), narrowed(width))
    for bits in (1, 2, 3, 4, 6):
        fitting = [each for each in range(1, dim + 1) if faiss.IndexRaBitQ(each, dot, bits).sa_code_size() <= budget]
        if fitting:
            index = faiss.IndexRaBitQ(fitting[-1], dot, bits)
            index.qb = 0  # float queries
            yield "RaBitQ", built(index, narrowed(fitting[-1]))


def main() -> None:
    tasks, leads = {name: make() for name, make in MATRICES.items()}, []
    print(f"{hardware('cpu')}\n\n| matrix | bytes | ours | shared kB | PQ | OPQ | scalar | RaBitQ |\n|{'---|' * 8}")
    for name, (rows, queries) in tasks.items():
        truth = ge.Embedding(range(len(rows)), rows).search(queries)[1][:, None]
        for budget in (16, 32, 64):
            index, best = ge.compress(rows, bytes=budget), {}
            for family, search in [
                ("ours", lambda *asked, of=index: of.search(*asked)[1]),
                *faiss_searches(rows, budget),
            ]:
                recall = (search(queries, 10)[:, :, None] == truth).any(axis=2).mean()
                best[family] = max(best.get(family, 0), recall)
            ours, shared = best.pop("ours"), (index.nbytes - index.bytes * len(rows)) / 1000
            leads.append(ours - max(best.values()))
            peers = " | ".join(f"{recall:.3f}" for recall in best.values())
            print(f"| {name} | {budget} | {ours:.3f} | {shared:.0f} | {peers} |", flush=True)
    print(f"\nThe lead over faiss's best is {np.mean(leads):+.3f} on average, and {min(leads):+.3f} at least.")


if __name__ == "__main__":
    main()
