"""Compressed search against faiss's IVF-PQ fast scan, each reranked and at its quickest setting with a recall of 0.95.

The quick size tries faiss's likeliest settings, and the full size more. Without GPU_EMBED_DATA, gowalla is left out.
"""

import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np

import gpu_embed as ge
from benchmarks.harness import matrices
from benchmarks.harness.codes import quietly
from benchmarks.harness.matrices import nearest_ten, recall
from benchmarks.harness.timing import REPEATS, Contender, Row, race
from benchmarks.speed.search import K, import_faiss

TARGET = 0.95
_CALLS = 20  # in a turn: faiss's threads spin for some milliseconds after its own, and would slow one call of ours
_PROBES = 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 24, 32, 64
_CANDIDATES = 15, 20, 30, 40, 60, 100, 200
# faiss's lists, and the columns for each of its 4-bit books. Those of one column take twice our bytes.
_SHAPES = {"tiny": ((16,), (2,)), "quick": ((256, 1024), (1, 2)), "full": ((128, 256, 512, 1024, 2048), (1, 2, 4))}

Search = Callable[[np.ndarray, int, int], np.ndarray]  # from the queries, the probes and the candidates to rows


def _ours(rows: np.ndarray) -> Iterator[tuple[str, Search]]:
    index = ge.compress(rows, bytes=rows.shape[1] // 4, device="cpu")

    def search(queries: np.ndarray, probes: int, candidates: int) -> np.ndarray:
        return index.search(queries, K, probes=probes, rerank=rows, candidates=candidates, device="cpu")[1]

    yield f"{index.cells} cells, {index.bytes} bytes", search


def _faiss(rows: np.ndarray, lists: tuple[int, ...], columns: tuple[int, ...]) -> Iterator[tuple[str, Search]]:
    faiss, dim = import_faiss(), rows.shape[1]

    def search(index: Any, inner: Any, _: Any, queries: np.ndarray, probes: int, candidates: int) -> np.ndarray:
        inner.nprobe, index.k_factor = probes, candidates / K
        return index.search(queries, K)[1]

    for count in lists:
        groups = faiss.Kmeans(dim, count, niter=10, spherical=True, max_points_per_centroid=64)
        groups.train(rows)
        for width in columns:
            inner = faiss.IndexIVFPQFastScan(groups.index, dim, count, dim // width, 4, faiss.METRIC_INNER_PRODUCT)
            inner.by_residual = True  # it needs fewer candidates, and was quicker on both matrices
            inner.train(rows[:10_000])
            (index := faiss.IndexRefineFlat(inner)).add(rows)
            yield f"IVF{count},PQ{dim // width}x4fsr", partial(search, index, inner, groups)


def _quickest(searches: Iterator[tuple[str, Search]], queries: np.ndarray, truth: np.ndarray) -> tuple[str, Callable]:
    """For each number of candidates, only the fewest probes that reach the target are timed."""
    best: tuple = (np.inf,)
    for name, search in searches:
        least = next(each for each in _PROBES if recall(search(queries, each, _CANDIDATES[-1]), truth) >= TARGET)
        reached = set()
        for probes, candidates in product([each for each in _PROBES if least <= each <= 2 * least], _CANDIDATES):
            ask = partial(search, queries, probes, candidates)
            if candidates < min(reached, default=np.inf) and recall(ask(), truth) >= TARGET:
                reached.add(candidates)
                if (seconds := min(_seconds(ask) for _ in range(3))) < best[0]:
                    best = seconds, f"{name}, {probes} probes, {candidates} candidates", ask
    return best[1:]


def _seconds(work: Callable) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _repeated(ask: Callable) -> np.ndarray:
    return [ask() for _ in range(_CALLS)][-1]


def run(size: str) -> Iterator[Row]:
    tasks = {"generated": partial(matrices.clusters, 2000, 16) if size == "tiny" else matrices.clusters}
    if size != "tiny" and "GPU_EMBED_DATA" in os.environ:
        tasks["gowalla"] = matrices.users_and_items
    with quietly():
        for name, make in tasks.items():
            rows, queries = make()
            truth, sides = nearest_ten(rows, queries), {"faiss": _faiss(rows, *_SHAPES[size]), "ours": _ours(rows)}
            chosen = {who: _quickest(searches, queries, truth) for who, searches in sides.items()}
            score = partial(recall, truth=truth)
            work = _CALLS * len(queries)
            contenders = [Contender(who, partial(_repeated, ask), work, score) for who, (_, ask) in chosen.items()]
            case, about = f"{name}, {len(rows):,} rows", {"unit": "queries", "measure": "recall", "against": "faiss"}
            for row in race(case, contenders, 3 * REPEATS[size], **about):
                row.note = chosen[row.contender][0]
                yield row
