"""Search over packed codes in Numba.

A block of rows stays in the first-level cache while every query passes over it. Each 64-bit word of the codes is an
array of its own, so LLVM turns the pass into vector popcounts where the processor has them. A block whose best key
cannot enter a query's top k costs nothing more.
"""

from itertools import pairwise
from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import intrinsic

from gpu_embed.kernels.jit import compiled
from gpu_embed.kernels.threads import in_parallel, thread_count

inlined = njit(inline="always")

_BLOCK = 512
_WORTH_A_THREAD = 2**18  # words compared
_EVERY_ROW = np.zeros(0, bool)


@intrinsic
def _popcount(_context: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


@inlined
def _signed_count(both: int, unlike: int) -> int:
    return _popcount(both) - 2 * _popcount(both & unlike)


@inlined
def _word_dot(planes: np.ndarray, word: Any, row: Any, query: tuple, bits: int) -> int:
    """One word's share of a dot product. At one bit that is -2 for each unlike sign, and `query[1]` masks the word."""
    sign, one, two, four = query
    unlike = planes[0, word, row] ^ sign
    if bits == 1:
        return -2 * _popcount(unlike & one)
    ones = planes[1, word, row]
    twos = planes[2, word, row] if bits > 2 else 0
    fours = planes[3, word, row] if bits > 3 else 0
    # A value has one magnitude, so the pairs with the same product can share a popcount.
    return (
        _signed_count(ones & one, unlike)
        + 2 * _signed_count(ones & two | twos & one, unlike)
        + 4 * _signed_count(ones & four | twos & two | fours & one, unlike)
        + 8 * _signed_count(twos & four | fours & two, unlike)
        + 16 * _signed_count(fours & four, unlike)
    )


@inlined
def _query_word(queries: np.ndarray, word: int, query: int, bits: int) -> tuple:
    """A word's four planes. Past the last word, they are such that nothing counts."""
    present = -np.int64(word < queries.shape[1])
    word = min(word, queries.shape[1] - 1)
    one = queries[1, word, query] if bits > 1 else -1
    two = queries[2, word, query] if bits > 2 else 0
    four = queries[3, word, query] if bits > 3 else 0
    return queries[0, word, query], one & present, two & present, four & present


@inlined
def _block_dots(
    planes: np.ndarray, first: int, size: int, queries: np.ndarray, query: int, bits: int, dots: np.ndarray
) -> int:
    """Fill `dots` and return their maximum, two words to a pass. Unsigned indices spare Numba's test for negatives."""
    words, best = planes.shape[1], 0
    for word in range(0, words, 2):
        left, right = _query_word(queries, word, query, bits), _query_word(queries, word + 1, query, bits)
        here, beside = np.uint64(word), np.uint64(min(word + 1, words - 1))
        best = -(2**62)
        for offset in range(np.uint64(size)):
            row = np.uint64(first) + offset
            dot = _word_dot(planes, here, row, left, bits) + _word_dot(planes, beside, row, right, bits)
            if word:
                dot += dots[offset]
            dots[offset] = dot
            best = max(best, dot)
    return best


@inlined
def _block_squares(planes: np.ndarray, first: int, size: int, squares: np.ndarray) -> None:
    squares[:] = 0
    for plane in range(1, len(planes)):
        for word in range(planes.shape[1]):
            marks = planes[plane, word, first : first + size]
            for offset in range(size):
                squares[offset] += _popcount(marks[offset]) << 2 * (plane - 1)


@inlined
def _cosine_key(dot: int, square: int) -> float:
    return np.float64(dot) * abs(np.float64(dot)) / np.float64(max(square, 1))


@compiled
def _replace_worst(keys: np.ndarray, rows: np.ndarray, query: int, key: float, row: int) -> None:
    """Each query's best are a heap with the worst on top: the least key, and of those the last row."""
    place, k = 0, keys.shape[1]
    while 2 * place + 1 < k:
        child, other = 2 * place + 1, min(2 * place + 2, k - 1)
        if (keys[query, other], -rows[query, other]) < (keys[query, child], -rows[query, child]):
            child = other
        if keys[query, child] >= key:  # the new row is the last so far, so it loses a tie
            break
        keys[query, place], rows[query, place] = keys[query, child], rows[query, child]
        place = child
    keys[query, place], rows[query, place] = key, row


@compiled
def _scan(
    planes: np.ndarray,
    queries: np.ndarray,
    layout: tuple,
    start: int,
    stop: int,
    cosine: bool,
    allowed: np.ndarray,
    keys: np.ndarray,
    rows: np.ndarray,
) -> None:
    """`layout` has an item for each plane: a tuple's length is part of its type, so each count gets its own code."""
    dots, squares = np.empty(_BLOCK, np.int64), np.empty(_BLOCK, np.int64)
    for first in range(start, stop, _BLOCK):
        size = min(_BLOCK, stop - first)
        if cosine:
            _block_squares(planes, first, size, squares)
        for query in range(len(keys)):
            best = _block_dots(planes, first, size, queries, query, len(layout), dots)
            worst = keys[query, 0]
            if cosine:
                better = 0
                for offset in range(size):
                    better += _cosine_key(dots[offset], squares[offset]) > worst
                if not better:
                    continue
            elif best <= worst:
                continue
            for offset in range(size):
                key = _cosine_key(dots[offset], squares[offset]) if cosine else np.float64(dots[offset])
                if key > worst and (not len(allowed) or allowed[first + offset]):
                    _replace_worst(keys, rows, query, key, first + offset)
                    worst = keys[query, 0]


def top_codes(
    planes: np.ndarray, queries: np.ndarray, *, dim: int, k: int, cosine: bool, allowed: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The rows are split over the threads, so that a single query uses them all."""
    bits, _, count = planes.shape
    asked = queries.shape[2]
    parts = max(1, min(thread_count(), planes.size * asked // _WORTH_A_THREAD))
    bounds = [count * part // parts // _BLOCK * _BLOCK for part in range(parts)] + [count]
    mask = _EVERY_ROW if allowed is None else allowed

    def scan(span: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        keys, rows = np.full((asked, k), -np.inf), np.zeros((asked, k), np.int64)
        _scan(planes, queries, (0,) * bits, *span, cosine, mask, keys, rows)
        return keys, rows

    keys, rows = (np.hstack(each) for each in zip(*in_parallel(scan, pairwise(bounds)), strict=True))
    best = np.arange(asked)[:, None], np.lexsort((rows, -keys))[:, :k]
    return keys[best] + (dim if bits == 1 else 0), rows[best]
