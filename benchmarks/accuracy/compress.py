"""Recall at 10 of `compress` against faiss's quantisers, on float matrices with held-out queries, by a full scan.

faiss's residual quantiser takes minutes to train on each matrix, so `--cache` keeps it for the next run.
"""

import argparse
import hashlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import gpu_embed as ge
from benchmarks.harness import matrices
from benchmarks.harness.codes import quietly
from benchmarks.harness.matrices import nearest_ten, recall
from benchmarks.harness.timing import hardware
from benchmarks.speed.search import import_faiss

MATRICES = {
    "star vectors": matrices.star_vectors,
    "item factors": matrices.item_factors,
    "film words": matrices.film_words,
    "users and items": matrices.users_and_items,
    "generated": matrices.clusters,
}
_TRAINING_ROWS = 65_536  # faiss's own limit for a book of 256 entries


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


def residual_quantiser(rows: np.ndarray, budget: int, cache: Path | None) -> tuple[np.ndarray, int]:
    """The decoded rows, and the bytes of the books. faiss trains by progressive dimensions, with a beam of 5."""
    faiss, sample = import_faiss(), rows[:_TRAINING_ROWS]
    file = cache and cache / f"{hashlib.sha256(sample.data).hexdigest()[:16]}-{budget}.faiss"
    if file and file.exists():
        index = faiss.read_index(str(file))
    else:
        (index := faiss.IndexResidualQuantizer(rows.shape[1], budget, 8)).train(sample)
        if file:
            file.parent.mkdir(parents=True, exist_ok=True)
            faiss.write_index(index, str(file))
    index.rq.use_beam_LUT = 1
    index.rq.compute_codebook_tables()
    return index.sa_decode(index.sa_encode(rows)), 4 * index.rq.codebooks.size()


def _line(rows: np.ndarray, queries: np.ndarray, budget: int, cache: Path | None) -> list[str]:
    faiss, score = import_faiss(), partial(recall, truth=nearest_ten(rows, queries))
    index, (decoded, books) = ge.compress(rows, bytes=budget), residual_quantiser(rows, budget, cache)
    ours = (score(index.search(queries, probes=probes)[1]) for probes in (index.cells, None))
    residual = (
        score(faiss.knn(queries, decoded, 10, each)[1]) for each in (faiss.METRIC_INNER_PRODUCT, faiss.METRIC_L2)
    )
    other, family = max((score(search(queries, 10)), family) for family, search in faiss_searches(rows, budget))
    sizes = (f"{size / 1e6:.1f}" for size in (index.nbytes - index.bytes * len(rows), books))
    return [*(f"{each:.3f}" for each in (*ours, *residual)), f"{other:.3f} ({family})", " / ".join(sizes)]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=("tiny", "full"), default="full")
    parser.add_argument("--bytes", type=int, default=32)
    parser.add_argument("--only", choices=MATRICES, action="append", help="this matrix; may be repeated")
    parser.add_argument("--cache", type=Path, help="a folder for the trained residual quantisers")
    asked = parser.parse_args(arguments)
    tasks, budget = {name: MATRICES[name] for name in asked.only or MATRICES}, asked.bytes
    if asked.size == "tiny":
        tasks, budget = {"generated": partial(matrices.clusters, 300, 8)}, 4
    heading = "ours | default probes | residual | by distance | best other | books' MB, ours / residual"
    print(f"{hardware('cpu')}, {budget} bytes\n\n| matrix | {heading} |\n|{'---|' * 7}")
    with quietly():
        for name, make in tasks.items():
            print(f"| {name} | {' | '.join(_line(*make(), budget, asked.cache))} |", flush=True)


if __name__ == "__main__":
    main()
