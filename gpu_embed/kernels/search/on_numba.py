"""Search over packed codes in Numba.

A block of rows stays in the first-level cache while every query passes over it. A pass asks of a few dozen rows at a
time only whether one of them enters the query's best k, and looks at them singly in the rare case that one does.
In a large batch of queries, `sieve` first rules out most blocks.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from gpu_embed.kernels.jit import specialised
from gpu_embed.kernels.search import heap, sieve, simd
from gpu_embed.kernels.search.heap import replace_worst
from gpu_embed.kernels.search.sieve import ROWS, any_reaches, fill_slices, least_square
from gpu_embed.kernels.search.simd import any_below, row_cost
from gpu_embed.kernels.threads import thread_count

_LANES = {1: 64, 2: 32, 3: 16, 4: 16}  # rows in a test, by planes: what fits in 32 vector registers
_BLOCK_WORDS = 2048
_WORTH_A_THREAD = 2**19  # words compared
_SIEVE_QUERIES = 64  # at least, to pay for transposing the rows
_SIEVE_BLOCKS = 4  # at least, for each thread and each of the k
_SIEVE_DIM = 1024  # at most, for the slices to stay in the second-level cache
_ABOVE_ANY_COST = 2.0**40
_EVERY_ROW = np.zeros(0, bool)


@cache
def _kernel(bits: int, cosine: int, width: int) -> Callable:
    """`width` is that of the sieve's counter, or 0 for no sieve."""
    lanes = _LANES[bits]

    def scan(
        planes: np.ndarray,
        queries: np.ndarray,
        span: tuple[int, int],
        allowed: np.ndarray,
        costs: np.ndarray,
        rows: np.ndarray,
        dim: int,
        sieve: Any,
    ) -> None:
        block = ROWS if width else lanes * max(1, _BLOCK_WORDS // (lanes * bits * planes.shape[1]))
        for first in range(span[0], span[1], block):
            end, square = min(first + block, span[1]), 0
            # About k in b of the queries find a better row in block b, so the sieve pays only later on.
            sifting = width > 0 and end - first == ROWS and first - span[0] >= ROWS * costs.shape[1]
            if sieve is not None and sifting:
                fill_slices(sieve[0], planes, first, dim)
                square = least_square(planes, first) if cosine else 0
            for number in range(len(queries)):
                query, worst, row = queries[number], costs[number, 0], first
                if sieve is not None and sifting and (worst <= 0 or not cosine):
                    slices, starts, groups, offsets = sieve
                    least = max(1, int(np.sqrt(-worst * square))) if cosine else 1 - int(worst)
                    limit = min(least + offsets[number], 2 ** (width - 1))
                    if limit > 0 and not any_reaches(slices, starts[number], groups[number], bits, width, limit):
                        continue
                while row < end:
                    while row + lanes <= end and not any_below(planes, row, query, bits, cosine, lanes, worst):
                        row += lanes
                    for single in range(row, min(row + lanes, end)):
                        if len(allowed) and not allowed[single]:
                            continue
                        cost = row_cost(planes, single, query, bits, cosine)
                        if cost < worst:
                            replace_worst(costs[number], rows[number], cost, single)
                            worst = costs[number, 0]
                    row += lanes

    return specialised(scan, (bits, cosine, width), heap.__file__, simd.__file__, sieve.__file__, allocates=False)


def top_codes(
    planes: np.ndarray, queries: np.ndarray, *, dim: int, k: int, cosine: bool, allowed: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    (bits, words, count), asked = planes.shape, np.ascontiguousarray(queries.T)
    parts = max(1, min(thread_count(), planes.size * len(asked) // _WORTH_A_THREAD))
    sifted = len(asked) >= _SIEVE_QUERIES and dim <= _SIEVE_DIM and count // parts >= _SIEVE_BLOCKS * ROWS * k
    kernel = _kernel(bits, int(cosine), sieve.counter_bits(bits, words) if sifted else 0)
    terms = sieve.query_terms(queries, dim) if sifted else None

    def scan(span: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        costs, rows = np.full((len(asked), k), _ABOVE_ANY_COST), np.zeros((len(asked), k), np.int64)
        sifting = terms and (sieve.empty_slices(bits, words), *terms)
        kernel(planes, asked, span, _EVERY_ROW if allowed is None else allowed, costs, rows, dim, sifting)
        return costs, rows

    costs, rows = heap.best_of_spans(scan, count, parts, k)
    return dim - 2 * costs if bits == 1 else 0 - costs, rows
