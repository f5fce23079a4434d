"""Search by look-up tables in Numba: a row's key is the sum of the entries that its bytes pick, times its scale.

The tables of eight queries are interleaved, so that one look-up serves them all.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from gpu_embed.kernels.jit import specialised
from gpu_embed.kernels.search import heap
from gpu_embed.kernels.search.heap import Heaps, replace_worst
from gpu_embed.kernels.threads import thread_count

_LANES = 8
_CHAINS = 4  # partial sums, so that an addition need not wait for the one before
_WORTH_A_THREAD = 2**19  # look-ups
_FLOAT, _INT, _WORD = ir.FloatType(), ir.IntType(32), ir.IntType(64)
_intrinsic: Any = intrinsic(prefer_literal=True)


@_intrinsic
def _any_better(
    _typing: Any, codes: Any, row: Any, tables: Any, scale: Any, worst: Any, costs: Any, books: Any, lanes: Any
) -> Any:
    """Store the row's `costs` for the queries of `tables` (books, 256, lanes), and compare them with their `worst`."""

    def generate(context: Any, build: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        stored, table, limits, out = (
            context.make_array(signature.args[at])(context, build, arguments[at]) for at in (0, 2, 4, 5)
        )
        count, width = books.literal_value, lanes.literal_value
        vector = ir.VectorType(_FLOAT, width)
        entries, limits, out = (build.bitcast(each.data, vector.as_pointer()) for each in (table, limits, out))
        first = build.gep(stored.data, [build.mul(arguments[1], build.extract_value(stored.shape, 1))])
        sums: list[ir.Value] = []
        for start in range(0, count, 4):  # four bytes in one load, which leaves the load ports to the tables
            size = min(4, count - start)
            address = build.bitcast(build.gep(first, [_WORD(start)]), ir.IntType(8 * size).as_pointer())
            octets = build.zext(build.load(address, align=1), _WORD)
            for book in range(start, start + size):
                choice = build.and_(build.lshr(octets, _WORD(8 * (book - start))), _WORD(255))
                entry = build.load(build.gep(entries, [build.add(choice, _WORD(256 * book))]), align=4)
                sums.append(build.fadd(sums.pop(0), entry) if len(sums) == _CHAINS else entry)
        while len(sums) > 1:
            sums.append(build.fadd(sums.pop(0), sums.pop(0)))
        single = build.insert_element(vector(None), arguments[3], _INT(0))
        cost = build.fmul(sums[0], build.shuffle_vector(single, single, ir.VectorType(_INT, width)(None)))
        build.store(cost, out, align=4)
        below = build.fcmp_ordered("<", cost, build.load(limits, align=4))
        return build.icmp_unsigned("!=", build.bitcast(below, ir.IntType(width)), ir.IntType(width)(0))

    return types.boolean(codes, types.int64, tables, types.float32, worst, costs, books, lanes), generate


@cache
def _kernel(books: int, lanes: int, factors: int) -> Callable:
    """With no `factors` of the length, each row has a scale."""

    def scan(
        codes: np.ndarray,
        tables: np.ndarray,
        span: tuple[int, int],
        lengths: np.ndarray,
        scales: np.ndarray,
        allowed: np.ndarray,
        costs: np.ndarray,
        rows: np.ndarray,
        scratch: np.ndarray,
    ) -> None:
        worst, found = scratch[0], scratch[1]
        for group in range(len(tables)):
            table, first = tables[group], group * lanes
            for lane in range(lanes):
                worst[lane] = np.inf if first + lane < len(costs) else -np.inf
            for row in range(np.uint64(span[0]), np.uint64(span[1])):
                scale = lengths[0, codes[row, books]] if factors else scales[row]
                for factor in range(1, factors):
                    scale *= lengths[factor, codes[row, books + factor]]
                if not _any_better(codes, row, table, -scale, worst, found, books, lanes):
                    continue
                for lane in range(lanes):
                    if found[lane] < worst[lane] and (not len(allowed) or allowed[row]):
                        replace_worst(costs[first + lane], rows[first + lane], found[lane], row)
                        worst[lane] = costs[first + lane, 0]

    return specialised(scan, (books, lanes, factors), heap.__file__, allocates=False)


def _interleaved(tables: np.ndarray) -> np.ndarray:
    """(groups, books, 256, lanes), at a cache line so that no look-up straddles two."""
    books, queries, entries = tables.shape
    shape = -(-queries // _LANES), books, entries, _LANES
    memory = np.zeros(np.prod(shape) + 16, np.float32)
    result = memory[-memory.ctypes.data % 64 // 4 :][: np.prod(shape)].reshape(shape)
    for group, first in zip(result, range(0, queries, _LANES), strict=True):
        for lane, query in enumerate(range(first, min(first + _LANES, queries))):
            group[:, :, lane] = tables[:, query]
    return result


def top_tables(
    codes: np.ndarray,
    tables: np.ndarray,
    *,
    k: int,
    lengths: np.ndarray,
    scales: np.ndarray | None,
    allowed: np.ndarray | None,
) -> Heaps:
    books, queries, _ = tables.shape
    grouped = tables.reshape(1, books, -1, 1) if queries == 1 else _interleaved(tables)
    kernel = _kernel(books, grouped.shape[3], len(lengths) if scales is None else 0)
    given = lengths, lengths[0] if scales is None else scales, np.zeros(0, bool) if allowed is None else allowed

    def scan(span: tuple[int, int]) -> Heaps:
        costs, rows = np.full((queries, k), np.inf, np.float32), np.zeros((queries, k), np.int64)
        kernel(codes, grouped, span, *given, costs, rows, np.empty((2, _LANES), np.float32))
        return costs, rows

    parts = max(1, min(thread_count(), codes.size * len(grouped) // _WORTH_A_THREAD))
    costs, rows = heap.best_of_spans(scan, len(codes), parts, k)
    return 0 - costs, rows
