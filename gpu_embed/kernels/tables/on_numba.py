"""Search by look-up tables in Numba.

A full scan interleaves the tables of eight queries, so that one look-up serves them all. A probe takes one query at a
time from its table to its answer, while that table is still in the cache.
"""

from collections.abc import Callable
from functools import cache, cached_property, partial

import numpy as np
from numba.extending import register_jitable
from torch import Tensor

from gpu_embed.kernels.jit import specialised, uncounted
from gpu_embed.kernels.nearest import ENTRIES
from gpu_embed.kernels.search import heap, in_batches
from gpu_embed.kernels.search import simd as search_simd
from gpu_embed.kernels.search.heap import Heaps, replace_worst
from gpu_embed.kernels.tables import simd
from gpu_embed.kernels.tables.index import Index, Probed, cell_bytes
from gpu_embed.kernels.tables.ranks import LAST_ROW, NO_RANK, unranked
from gpu_embed.kernels.tables.simd import GROUP, PANEL, any_better, bits_of, fetch, multiply_tile, sum_of_entries
from gpu_embed.kernels.threads import in_parallel, thread_count

_LANES = 8
_WORTH_A_THREAD = 2**19  # look-ups
_TASK = 4 * GROUP, 84 * GROUP  # the fewest and the most queries that a thread takes at a time
_AHEAD = 16  # rows that are fetched before their turn
_HALVINGS = 8  # of the range in which a floor is sought
_LONGEST = 32_000  # of a vector of int16, so that no dot product overflows
_EVERY_ROW = np.zeros(0, bool)

_callee = register_jitable(**uncounted())

# Of the basis, and of the wide and the fine entries. If the wide ones are whole numbers: the gain that makes a turned
# query whole too, and the unit of their products.
Panels = tuple[np.ndarray, np.ndarray, np.ndarray, np.float32, np.float32]


@_callee
def _in_order(key: float) -> np.int32:
    bits = bits_of(key + np.float32(0))
    return np.int32(bits ^ (bits >> 31) & (2**31 - 1))


@_callee
def _rank(key: np.int32, row: int) -> np.int64:
    """As `ranked`."""
    return np.int64(key) << 32 | (LAST_ROW - np.int64(row))


@_callee
def _keep_best(ranks: np.ndarray, count: int, k: int) -> int:
    """Move the k greatest of the first `count` to the front, and return their least. There must be k, all distinct.

    A bisection's passes are vectorised and have no branch to mispredict, so they cost less than a heap.
    """
    low, high = ranks[0], ranks[0]
    for place in range(np.uint64(count)):
        low, high = min(low, ranks[place]), max(high, ranks[place])
    while count > k:
        middle, above = (low >> 1) + (high >> 1) + ((low | high) & 1), 0
        for place in range(np.uint64(count)):
            above += ranks[place] >= middle
        if above < k:
            high = middle - 1
            continue
        low = middle
        if above == k or 4 * above < count:
            kept = np.uint64(0)
            for place in range(np.uint64(count)):
                ranks[kept] = rank = ranks[place]
                kept += np.uint64(rank >= middle)
            count = above
    low = ranks[0]
    for place in range(np.uint64(k)):
        low = min(low, ranks[place])
    return low


@_callee
def _reaching(keys: np.ndarray, bar: np.int32) -> np.int32:
    count = np.int32(0)
    for place in range(np.uint64(len(keys))):
        count = np.int32(count + (keys[place] >= bar))
    return count


@_callee
def _choose(keys: np.ndarray, rows: np.ndarray, k: int, maxima: np.ndarray, ranks: np.ndarray) -> None:
    """Put the ranks of the k best of the `rows` first in `ranks`.

    Their `keys` are dealt into a few piles. The piles' maxima give a floor, which few more than k of them reach.
    """
    piles = min(len(keys), 32 * (1 + k // 16))
    for pile in range(np.uint64(piles)):
        maxima[pile] = keys[pile]
    for first in range(piles, len(keys), piles):
        dealt = keys[first : first + piles]
        for pile in range(np.uint64(len(dealt))):
            maxima[pile] = max(maxima[pile], dealt[pile])
    floor, high, count = np.int64(maxima[0]), np.int64(maxima[0]), 0
    for pile in range(np.uint64(piles)):
        floor, high = min(floor, maxima[pile]), max(high, maxima[pile])
    for _ in range(_HALVINGS):
        middle = (floor + high + 1) >> 1
        floor, high = (middle, high) if _reaching(maxima[:piles], np.int32(middle)) >= k else (floor, middle)
    for pile in range(np.uint64(piles)):
        if maxima[pile] >= floor:
            for place in range(pile, np.uint64(len(keys)), np.uint64(piles)):
                ranks[np.uint64(count)] = _rank(keys[place], rows[place])
                count += keys[place] >= floor
    _keep_best(ranks, count, k)


@_callee
def _fill_tables(queries: np.ndarray, panels: Panels, turned: np.ndarray, left: np.ndarray, tables: np.ndarray) -> None:
    """Of GROUP queries. `left` is `turned` itself or, for panels of whole numbers, room for its pairs of int16."""
    basis, wide, fine, gain, unit = panels
    for panel in range(len(basis)):
        multiply_tile(queries, 0, basis[panel], turned, panel * PANEL, 1)
    for query in range(GROUP if gain else 0):
        for pair in range(np.uint64(wide.shape[1])):
            low, high = np.rint(turned[query, 2 * pair] * gain), np.rint(turned[query, 2 * pair + 1] * gain)
            left[query, pair] = np.int32(high) << 16 | np.int32(low) & 0xFFFF
    for panel in range(len(wide)):
        multiply_tile(left, 0, wide[panel], tables, panel * PANEL, unit)
    for panel in range(len(fine)):
        first = panel * PANEL // ENTRIES * fine.shape[1]
        multiply_tile(turned, first, fine[panel], tables, (len(wide) + panel) * PANEL, 1)


def _compiled(function: Callable, *constants: int, reorder: bool = False) -> Callable:
    callees = heap.__file__, simd.__file__, search_simd.__file__
    return specialised(function, constants, *callees, allocates=False, reorder=reorder)


@_compiled
def _all_tables(queries: np.ndarray, panels: Panels, turned: np.ndarray, tables: np.ndarray) -> None:
    for first in range(0, len(queries), GROUP):
        _fill_tables(queries[first : first + GROUP], panels, turned, turned, tables[first : first + GROUP])


@cache
def _scan_kernel(books: int, own: int, lanes: int) -> Callable:
    """`own` bytes hold the cell."""

    def scan(index: tuple, tables: np.ndarray, span: tuple[int, int], found: Heaps, work: np.ndarray) -> None:
        (codes, scales, spreads, allowed), (costs, rows) = index, found
        for group in range(len(tables)):
            entries, first = tables[group, len(spreads) :], group * lanes
            for lane in range(lanes):
                work[0, lane] = np.inf if first + lane < len(costs) else -np.inf
            for row in range(np.uint64(span[0]), np.uint64(span[1])):
                if len(allowed) and not allowed[row]:
                    continue
                cell = np.uint32(codes[row, 0] | (codes[row, 1] << 8 if own == 2 else 0))
                terms = np.int64(cell) - len(spreads), spreads[cell], scales[row]
                if any_better(codes, row, own, entries, terms, work, books, lanes):
                    for lane in range(lanes):
                        if work[1, lane] < work[0, lane]:
                            replace_worst(costs[first + lane], rows[first + lane], work[1, lane], row)
                            work[0, lane] = costs[first + lane, 0]

    return _compiled(scan, books, own, lanes)


@cache
def _probe_kernel(books: int, own: int) -> Callable:
    def probe(index: tuple, queries: np.ndarray, settings: tuple, scratch: tuple, found: tuple) -> None:
        codes, scales, spreads, reaches, order, starts, numbers = index
        (allowed, probes, bonuses, needed, panels), (best, promising) = settings, found
        left, turned, tables, promises, maxima, rows, keys, bases, gains, ranks = scratch
        for query in range(len(best)):
            if query % GROUP == 0:
                _fill_tables(queries[query : query + GROUP], panels, turned, left, tables)
            table, count = tables[query % GROUP], 0
            for cell in range(np.uint64(len(spreads))):
                promises[cell] = _in_order(reaches[cell] * table[cell] + bonuses[cell])
            _choose(promises, numbers, probes, maxima, ranks)
            for turn in range(probes):  # one list of the cells' rows, so that fetching runs on from cell to cell
                cell = LAST_ROW - (ranks[turn] & LAST_ROW)
                base, spread = table[cell], spreads[cell]
                for place in range(np.uint64(starts[cell]), np.uint64(starts[cell + 1])):
                    last = np.uint64(count)
                    rows[last], bases[last], gains[last] = order[place], scales[place] * base, scales[place] * spread
                    count += not len(allowed) or allowed[order[place]]
            entries, later = table[len(spreads) :], rows[_AHEAD:]
            for place in range(np.uint64(min(count, _AHEAD))):
                fetch(codes, rows[place], own)
            for place in range(np.uint64(count)):
                fetch(codes, later[place], own)
                fetch(codes, later[place], own + books - 1)
                bases[place] += gains[place] * sum_of_entries(codes, rows[place], own, entries, books)
            for place in range(np.uint64(count)):
                keys[place] = _in_order(bases[place])
            held = min(count, best.shape[1])
            if held:
                _choose(keys[:count], rows, held, maxima, ranks)
            for place in range(best.shape[1]):
                best[query, place] = ranks[place] if place < held else NO_RANK
            bar = np.int32(_keep_best(ranks, held, needed) >> 32 if held >= needed else 0)
            promising[query] = _reaching(promises, bar) if bar > 0 else len(spreads)

    return _compiled(probe, books, own)


@partial(_compiled, reorder=True)
def _pair_sums(
    matrix: np.ndarray, queries: np.ndarray, rows: np.ndarray, dots: np.ndarray, squares: np.ndarray
) -> None:
    count = len(rows) // len(queries)
    for place in range(len(rows)):
        for column in range(0, matrix.shape[1] + 15, 16):
            fetch(matrix, rows[min(place + _AHEAD // 2, len(rows) - 1)], column)
        row, query, dot, square = matrix[rows[place]], queries[place // count], np.float32(0), np.float32(0)
        for column in range(np.uint64(len(row))):
            dot += row[column] * query[column]
            square += row[column] * row[column]
        dots[place], squares[place] = dot, square


def _tasks(queries: int) -> list[slice]:
    size = min(max(-(-queries // (GROUP * thread_count())) * GROUP, _TASK[0]), _TASK[1])
    return [slice(first, first + size) for first in range(0, queries, size)]


def pair_sums(matrix: np.ndarray, queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
    sums = np.empty((2, *rows.shape), np.float32)

    def task(own: slice) -> None:
        _pair_sums(matrix, queries[own], rows[own].ravel(), sums[0, own].ravel(), sums[1, own].ravel())

    in_parallel(task, _tasks(len(queries)))
    return sums


def _aligned(*shape: int) -> np.ndarray:
    """Zeros that start at a cache line, so that no vector straddles two."""
    size = int(np.prod(shape))
    memory = np.zeros(size + 16, np.float32)
    return memory[-memory.ctypes.data % 64 // 4 :][:size].reshape(shape)


def _interleaved(rows: np.ndarray, lanes: int) -> np.ndarray:
    """(rows, k) to (groups, k, lanes)."""
    result = _aligned(-(-len(rows) // lanes), rows.shape[1], lanes).view(rows.dtype)
    for lane in range(lanes):
        result[: len(rows[lane::lanes]), :, lane] = rows[lane::lanes]
    return result


def _whole_groups(queries: np.ndarray) -> np.ndarray:
    return np.concatenate([queries, np.zeros((-len(queries) % GROUP, queries.shape[1]), np.float32)])


class NumbaScanner:
    def __init__(self, index: Index) -> None:
        self._index, self._shape = index, (index.books, cell_bytes(len(index.spreads)))
        parts: tuple[Tensor, ...] = index.basis.T, index.wide, index.fine.flatten(0, 1)
        basis, wide, fine = (_interleaved(part.numpy(), PANEL) for part in parts)
        self._panels: Panels = basis, wide, fine, np.float32(0), np.float32(1)
        self._by_cell = (
            index.codes,
            index.scales[index.order],
            *index[5:],
            np.arange(len(index.spreads), dtype=np.int32),
        )

    @cached_property
    def _rough_panels(self) -> Panels:
        """With the wide entries in int16, which halves the time of most of a table and costs a key 0.0001 or so."""
        wide, stretch = self._index.wide.numpy(), np.linalg.norm(self._index.basis.numpy(), 2)
        own, gain = (_LONGEST / max(each, 1e-6) for each in (np.linalg.norm(wide, axis=1).max(), stretch))
        pairs = np.pad(np.rint(wide * own), ((0, 0), (0, wide.shape[1] % 2))).astype(np.int16).view(np.int32)
        basis, _, fine, *_ = self._panels
        return basis, _interleaved(pairs, PANEL), fine, np.float32(gain), np.float32(1 / (own * gain))

    def _scratch(self, queries: int) -> tuple[np.ndarray, np.ndarray]:
        """For some turned queries, and for all the tables."""
        basis, wide, fine = (len(each) * PANEL for each in self._panels[:3])
        return _aligned(GROUP, basis), _aligned(queries, wide + fine)

    def scan(self, queries: np.ndarray, k: int, allowed: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        index = self._index.codes, self._index.scales, self._index.spreads, _EVERY_ROW if allowed is None else allowed

        def batch(asked: slice) -> Heaps:
            count, padded = len(queries[asked]), _whole_groups(queries[asked])
            turned, tables = self._scratch(len(padded))
            _all_tables(padded, self._panels, turned, tables)
            lanes = 1 if count == 1 else _LANES
            grouped, kernel = _interleaved(tables[:count], lanes), _scan_kernel(*self._shape, lanes)

            def of_span(span: tuple[int, int]) -> Heaps:
                found = np.full((count, k), np.inf, np.float32), np.zeros((count, k), np.int64)
                kernel(index, grouped, span, found, np.empty((2, lanes), np.float32))
                return found

            parts = max(1, min(thread_count(), index[0].size * len(grouped) // _WORTH_A_THREAD))
            costs, rows = heap.best_of_spans(of_span, len(index[0]), parts, k)
            return 0 - costs, rows

        return in_batches(batch, len(queries), k, self._index.batch)

    def probe(
        self,
        queries: np.ndarray,
        k: int,
        allowed: np.ndarray | None,
        probes: int,
        margin: float,
        needed: int,
        rough: bool,
    ) -> Probed:
        best, promising = np.empty((len(queries), k), np.int64), np.empty(len(queries), np.int64)
        panels = self._rough_panels if rough else self._panels
        settings = _EVERY_ROW if allowed is None else allowed, probes, self._index.bonuses(margin), needed, panels
        kernel, padded = _probe_kernel(*self._shape), _whole_groups(queries)

        cells, rows = len(self._index.spreads), self._index.most_rows(probes) + _AHEAD

        def task(own: slice) -> None:
            wholes = (np.empty(size, np.int32) for size in (cells, max(cells, rows), rows, rows))
            turned, tables = self._scratch(GROUP)
            left = np.empty_like(turned, np.int32) if rough else turned
            floats, ranks = np.empty((2, rows), np.float32), np.empty(max(cells, rows), np.int64)
            scratch = left, turned, tables, *wholes, *floats, ranks
            kernel(self._by_cell, padded[own], settings, scratch, (best[own], promising[own]))
            best[own].sort()

        in_parallel(task, _tasks(len(queries)))
        return Probed(*unranked(best[:, ::-1]), promising)
