"""Search against faiss: one-bit codes, and float queries on compressed vectors.

On a processor with AVX-512, hold both sides to AVX2 with NUMBA_CPU_NAME=haswell, NUMBA_CPU_FEATURES=+avx2 and
FAISS_OPT_LEVEL=avx2 and FAISS_SIMD_LEVEL=AVX2.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import gpu_embed as ge
from benchmarks.accuracy.compress import product_quantiser
from benchmarks.harness.codes import quietly
from benchmarks.harness.timing import REPEATS, Contender, Row, race
from benchmarks.speed.search import DIM, SIZES, K, import_faiss, random_codes, random_values
from gpu_embed.data.ids import Ids

Case = tuple[str, Callable[[np.ndarray], object], Callable[[np.ndarray], object], np.ndarray]  # faiss's, then ours


def _one_bit(count: int) -> Iterator[Case]:
    values, index = random_values(count, 2), import_faiss().IndexBinaryFlat(DIM)
    index.add(np.packbits(values > 0, axis=1))
    ours = partial(random_codes(count, 2).search, k=K, metric="hamming", device="cpu")

    def theirs(queries: np.ndarray) -> tuple:
        return index.search(np.packbits(queries > 0, axis=1), K)

    np.testing.assert_array_equal(ours(values[:100])[0], theirs(values[:100])[0])
    yield "one bit, IndexBinaryFlat", theirs, ours, values[:1000]


def _floats(count: int, budgets: tuple[int, ...]) -> Iterator[Case]:
    """Books learnt from a few rows, and random codes: a scan's time does not depend on what the codes mean."""
    random = np.random.default_rng(0)
    rows = random.standard_normal((1000, DIM), np.float32)
    for budget in budgets:
        codes, index = random.integers(0, 256, (count, budget), np.uint8), product_quantiser(DIM, budget, rounds=1)
        index.train(rows)
        index.add_sa_codes(codes)
        books = ge.compress(rows, bytes=budget, device="cpu")._books
        ours = ge.Compressed._of(Ids.numbered(count), codes, np.ones(count, bool), books, False)
        yield f"{budget} bytes, IndexPQ", partial(index.search, k=K), partial(ours.search, k=K, device="cpu"), rows[:48]


def _ask(search: Callable, batches: list[np.ndarray]) -> None:
    for batch in batches:
        search(batch)


def run(size: str) -> Iterator[Row]:
    count = SIZES[size][0]
    with quietly():
        for cases in (_one_bit(count), _floats(count, (16,) if size == "tiny" else (16, 32, 64))):
            for name, theirs, ours, queries in cases:
                for batches in ([queries], np.split(queries[:20], 20)):
                    ways, work = {"faiss": theirs, "ours": ours}, sum(map(len, batches))
                    contenders = [Contender(who, partial(_ask, ways[who], batches), work) for who in ways]
                    case = f"{name}, {count:,} rows, {len(batches[0]):,} queries in a call"
                    yield from race(case, contenders, REPEATS[size], unit="queries", against="faiss")
