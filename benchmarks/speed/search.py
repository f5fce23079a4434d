"""Exact top-10 search among random 128-dimensional codes, against faiss; and the memory that serving them takes."""

import os
import tempfile
from collections.abc import Iterator
from functools import partial
from types import ModuleType

import numpy as np
import torch

from benchmarks.harness.timing import REPEATS, Contender, Row, absent, label, peak_memory, race
from gpu_embed import Codes, SpectralCodes, load
from gpu_embed.data.generate import generate_attributed
from gpu_embed.data.ids import Ids
from gpu_embed.kernels.backend import Backend, working_backends
from gpu_embed.vectors.levels import LEVELS

DIM, K = 128, 10
SIZES = {"tiny": (2000, 10), "quick": (200_000, 200), "full": (1_000_000, 1000)}  # rows, queries
SINGLES = 20  # queries asked one at a time in a run
EXACT = "% of the reference's scores"
_BLAS_CORES = {"AVX512": "SkylakeX", "AVX2": "Haswell"}


def random_values(count: int, levels: int) -> np.ndarray:
    picks = np.random.default_rng(0).integers(0, levels, (count, DIM), dtype=np.uint8)
    return np.array(LEVELS[levels], np.int8)[picks]


def random_codes(count: int, levels: int) -> Codes:
    return Codes.from_values(Ids.numbered(count, "node"), random_values(count, levels), levels)


def searcher(nodes: Codes, backend: Backend, metric: str = "dot") -> partial:
    return partial(nodes.search, k=K, metric=metric, backend=backend.name, device=backend.device.type)


def _backends() -> list[Backend]:
    """The CPU's fastest, and all of the GPU's."""
    return working_backends("cpu")[:1] + [each for each in working_backends("cuda") if each.name != "pyg"]


def import_faiss() -> ModuleType:
    """With as many threads as torch has."""
    # The OpenBLAS in faiss's wheel takes a CPU newer than itself for one without AVX, which would flatter us.
    if core := _BLAS_CORES.get(torch.backends.cpu.get_cpu_capability()):
        os.environ.setdefault("OPENBLAS_CORETYPE", core)
    import faiss

    faiss.omp_set_num_threads(torch.get_num_threads())
    return faiss


def _against_faiss(size: str, levels: int) -> Iterator[Row]:
    faiss = import_faiss()
    count, asked = SIZES[size]
    values, codes = random_values(count, levels), random_codes(count, levels)
    index, metric = (faiss.IndexBinaryFlat(DIM), "hamming") if levels == 2 else (faiss.IndexFlatIP(DIM), "dot")
    stored = np.packbits(values > 0, axis=1) if levels == 2 else values.astype(np.float32)
    index.add(stored)
    peer = f"faiss {type(index).__name__}"
    ways = {peer: (partial(index.search, k=K), stored, "cpu")}
    ways |= {label(each): (searcher(codes, each, metric), values, each.device.type) for each in _backends()}
    expected = index.search(stored[:asked], K)[0]

    def scores(search: partial, queries: np.ndarray, calls: int) -> np.ndarray:
        return np.vstack([search(batch)[0] for batch in np.split(queries, calls)])

    def agreement(found: np.ndarray) -> float:
        return 100 * float(np.mean(found == expected[: len(found)]))

    singles = min(SINGLES, asked)
    for wording, queries, calls in ((f"{asked:,} queries", asked, 1), ("one query at a time", singles, singles)):
        contenders = [
            Contender(name, partial(scores, search, rows[:queries], calls), queries, agreement, device=device)
            for name, (search, rows, device) in ways.items()
        ]
        case = f"search, {levels} levels, {count:,} rows, {wording}"
        yield from race(case, contenders, REPEATS[size], unit="queries", measure=EXACT, against=peer)


def _save_run(path: str, count: int) -> np.ndarray:
    """A small fit whose result is then grown to `count` one-bit codes. Returns some of them as queries."""
    model = SpectralCodes(dim=DIM, levels=2).fit(generate_attributed(300))
    extra = random_codes(count - len(model.embedding), 2)
    extra.fingerprint = model.embedding.fingerprint
    model.add(extra)
    model.save(path)
    return extra.select(extra.ids[:1000]).vectors


def _serve(path: str, queries: np.ndarray) -> None:
    model = load(path)
    model.embedding.search(queries, K, device="cpu")
    model.similar(model.embedding.ids[-1], K, device="cpu")


def _growth(size: str) -> Iterator[Row]:
    count, asked = SIZES[size]
    with tempfile.TemporaryDirectory() as folder:
        contenders, paths = [], [f"{folder}/{rows}" for rows in (count, 10 * count)]
        for path, rows in zip(paths, (count, 10 * count), strict=True):
            queries = _save_run(path, rows)[:asked]
            search = partial(load(path).embedding.search, queries, K, device="cpu")
            contenders.append(Contender(f"{rows:,} rows", search, asked))
        small, large = race("search, one bit, from a saved run", contenders, REPEATS[size], unit="queries")
        large.note = f"{large.seconds / small.seconds:.1f} times the time"
        if size != "tiny":  # a fresh process takes seconds to start
            small.peak_mb, large.peak_mb = (
                peak_memory(_serve, path, queries, beyond_imports=True)[0] for path in paths
            )
            small.note = "memory is that beyond the imports, to load, search and look up an id"
        yield from (small, large)


def run(size: str) -> Iterator[Row]:
    yield from (skipped := absent("search", "faiss"))
    for levels in () if skipped else LEVELS:
        yield from _against_faiss(size, levels)
    yield from _growth(size)
