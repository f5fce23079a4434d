"""A bit-sliced test of whether any of 512 codes can enter a query's best k. It spares most rows their popcounts.

A block is transposed once for a whole batch of queries, into **slices**: 512 bits that each say one thing about one
dimension of every row. A query's dot product is then a weighted count of some slices, less an offset. With the row's
value x = ±2^p or 0, and the query's q = ±2^a,

    q x = Σ_p 2^(a+p) (2 [|x| = 2^p and the signs agree] + [|x| ≠ 2^p] - 1).

One-bit codes need half of their slices: with N the query's negative dimensions, the signs that differ number
dim + |N| - (the row's positive values + 2 · its negative values in N). Full adders count 512 rows at once.
"""

from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from gpu_embed.kernels.jit import has_avx512

ROWS = 512
_WORDS = ROWS // 64  # in a slice
_GROUP_BITS = 4
_GROUP = 2**_GROUP_BITS  # slices added between two carries into the counter's upper bits
_KINDS, _NEGATIVE, _OTHER = 3, 1, 2  # of slices, for each magnitude: positive, negative, and of another magnitude
_WORD, _TRUTH_TABLE = ir.IntType(64), ir.IntType(32)
_SLICE = ir.VectorType(_WORD, _WORDS)
_HALF = ir.VectorType(ir.IntType(32), _WORDS)  # of a slice; AVX2 spreads the sign only of 32-bit lanes
_intrinsic: Any = intrinsic(prefer_literal=True)


def _magnitudes(bits: int) -> int:
    return max(1, bits - 1)


def _weight_count(bits: int) -> int:
    """A slice's weight is one of this many powers of two."""
    return 2 * _magnitudes(bits)


def counter_bits(bits: int, words: int) -> int:
    """Enough for any count, and one more that the limit carries into."""
    largest = 2 ** (_magnitudes(bits) - 1)
    return max((64 * words * largest * (3 * largest - 1)).bit_length(), _weight_count(bits) + _GROUP_BITS) + 1


def empty_slices(bits: int, words: int) -> np.ndarray:
    """(magnitudes × kinds + 1, words, 512) at a cache line. The last part stays zero, and pads the queries' lists."""
    shape = _magnitudes(bits) * _KINDS + 1, words, ROWS
    memory = np.zeros(np.prod(shape) + _WORDS, np.int64)
    return memory[-memory.ctypes.data % 64 // 8 :][: np.prod(shape)].reshape(shape)


def query_terms(queries: np.ndarray, dim: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For packed queries: where their slices start (queries, weights, slots), how many groups each weight has, and
    each query's offset."""
    bits, words, _ = queries.shape
    by_query = np.ascontiguousarray(queries.transpose(0, 2, 1)).view(np.uint8)
    negative, *marks = np.unpackbits(by_query, axis=2, count=dim, bitorder="little").astype(np.int32)
    part, own = words * ROWS, _WORDS * np.arange(dim)
    padding = _magnitudes(bits) * _KINDS * part
    starts = np.full((len(negative), _weight_count(bits), -(-2 * dim // _GROUP) * _GROUP), padding, np.int32)
    offsets = np.zeros(len(starts), np.int64)
    if bits == 1:
        np.copyto(starts[:, 1, :dim], _NEGATIVE * part + own, where=negative > 0)
        offsets += dim + negative.sum(axis=1)
    for power, marked in enumerate(marks):
        offsets += (2 ** len(marks) - 1) * marked.sum(axis=1) << power
        for stored in range(len(marks)):
            first, used = stored * _KINDS * part + own, marked > 0
            np.copyto(starts[:, power + stored + 1, :dim], first + negative * part, where=used)
            np.copyto(starts[:, power + stored, dim : 2 * dim], first + _OTHER * part, where=used)
    starts.sort(axis=2)
    return starts, -(-(starts < padding).sum(axis=2) // _GROUP), offsets


@_intrinsic
def _transpose(_typing: Any, block: Any) -> Any:
    """512 words in place: bit j of word 8i + l becomes bit i of word 8j + l. No test needs the rows in order."""

    def generate(context: Any, build: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        data = build.bitcast(
            context.make_array(signature.args[0])(context, build, arguments[0]).data, _SLICE.as_pointer()
        )
        for step in 32, 16, 8, 4, 2, 1:
            shift, low_halves = _SLICE([step] * _WORDS), _SLICE([(2**64 - 1) // (2**step + 1)] * _WORDS)
            with cgutils.for_range(build, _WORD(32)) as pair:
                place = build.add(pair.index, build.and_(pair.index, _WORD(-step)))
                places = [build.gep(data, [build.add(place, _WORD(ahead))]) for ahead in (0, step)]
                first, second = (build.load(each, align=64) for each in places)
                swapped = build.and_(build.xor(build.lshr(first, shift), second), low_halves)
                build.store(build.xor(first, build.shl(swapped, shift)), places[0], align=64)
                build.store(build.xor(second, swapped), places[1], align=64)
        return context.get_dummy_value()

    return types.void(block), generate


@_intrinsic
def _popcount(_typing: Any, word: Any) -> Any:
    return types.int64(word), lambda _context, build, _signature, arguments: build.ctpop(arguments[0])


@njit(inline="always")
def fill_slices(slices: np.ndarray, planes: np.ndarray, first: int, dim: int) -> None:
    """From the 512 rows that start at `first`. At one bit, the first slices hold the digits of the positives' count."""
    bits, words, _ = planes.shape
    if bits == 1:
        positives = slices[0, 0]
        positives[:] = dim
        for word in range(words):
            signs, negative = planes[0, word, first : first + ROWS], slices[_NEGATIVE, word]
            for row in range(ROWS):
                negative[row] = signs[row]
                positives[row] -= _popcount(signs[row])
            _transpose(negative)
        _transpose(positives)
    for plane in range(1, bits):
        for word in range(words):
            signs, marks = planes[0, word, first : first + ROWS], planes[plane, word, first : first + ROWS]
            own = _KINDS * (plane - 1)
            positive, negative, other = slices[own, word], slices[own + _NEGATIVE, word], slices[own + _OTHER, word]
            for row in range(ROWS):
                negative[row], other[row] = signs[row] & marks[row], ~marks[row]
            _transpose(negative)
            _transpose(other)
            for row in range(ROWS):
                positive[row] = ~(negative[row] | other[row])


@njit(inline="always")
def least_square(planes: np.ndarray, first: int) -> int:
    """The least squared length among the block's rows that are not zero."""
    least = 2**31
    for row in range(first, first + ROWS):
        square = 0
        for plane in range(1, planes.shape[0]):
            for word in range(planes.shape[1]):
                square += _popcount(planes[plane, word, row]) << 2 * (plane - 1)
        least = min(least, square) if square else least
    return least


def _full_adder(
    context: Any, build: ir.IRBuilder, first: ir.Value, second: ir.Value, third: ir.Value
) -> list[ir.Value]:
    """The sum and the carry. Left to itself, LLVM spends four instructions where AVX-512 needs two."""
    if has_avx512(context):
        kind = ir.FunctionType(_SLICE, [_SLICE, _SLICE, _SLICE, _TRUTH_TABLE])
        logic = cgutils.get_or_insert_function(build.module, kind, "llvm.x86.avx512.pternlog.q.512")
        # Each overwrites an operand, so the carry is found from the sum.
        total = build.call(logic, [first, second, third, _TRUTH_TABLE(0x96)])
        return [total, build.call(logic, [second, third, total, _TRUTH_TABLE(0xD4)])]
    odd = build.xor(second, third)
    return [build.xor(odd, first), build.or_(build.and_(second, third), build.and_(odd, first))]


def _add(context: Any, build: ir.IRBuilder, counter: list[ir.Value], addends: list[ir.Value]) -> None:
    """Add a power of two of slices to the counter, whose bits are given from the lowest."""
    for bit in counter:
        total, carries = build.load(bit), []
        if len(addends) == 1:
            total, carries = build.xor(total, addends[0]), [build.and_(total, addends[0])]
        for first, second in zip(addends[::2], addends[1::2], strict=False):
            total, carry = _full_adder(context, build, total, first, second)
            carries.append(carry)
        build.store(total, bit)
        addends = carries


def _add_in_order(build: ir.IRBuilder, counter: list[ir.Value], addends: Iterator[ir.Value]) -> None:
    """Like `_add` for one group, depth first so that few carries wait in registers.

    Addends travel in pairs (a, a ^ b). Two pairs enter a bit and leave as one in 8 operations, where two full adders
    take 10 (Demenkov, Kojevnikov, Kulikov and Yaroslavtsev, 2010).
    """
    totals = [build.load(bit) for bit in counter]

    def pair(level: int) -> tuple[ir.Value, ir.Value]:
        if level == 0:
            first = next(addends)
            return first, build.xor(first, next(addends))
        first, unlike = pair(level - 1)
        middle = build.xor(totals[level - 1], unlike)
        mixed = build.or_(unlike, build.xor(totals[level - 1], first))
        carry = build.xor(mixed, middle)
        second, unlike = pair(level - 1)
        totals[level - 1] = build.xor(middle, unlike)
        return carry, build.xor(mixed, build.and_(build.not_(unlike), build.xor(second, middle)))

    last = _GROUP_BITS - 1
    first, unlike = pair(last)
    carry = build.xor(first, build.and_(unlike, build.xor(first, totals[last])))
    totals[last] = build.xor(totals[last], unlike)
    for place in range(_GROUP_BITS, len(totals)):
        totals[place], carry = build.xor(totals[place], carry), build.and_(totals[place], carry)
    for total, bit in zip(totals, counter, strict=True):
        build.store(total, bit)


@_intrinsic
def any_reaches(_typing: Any, slices: Any, starts: Any, groups: Any, bits: Any, width: Any, limit: Any) -> Any:
    """Whether some row's count is at least `limit`, which is positive. The counter starts that far below its top."""

    def generate(context: Any, build: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        table, lists, counts = (
            context.make_array(signature.args[at])(context, build, arguments[at]) for at in range(3)
        )
        top, slots = width.literal_value - 1, cgutils.unpack_tuple(build, lists.shape)[1]
        # Without AVX-512 the counter fits in the registers only for half of the rows, so the halves take turns.
        kind, parts = (_SLICE, 1) if has_avx512(context) else (_HALF, 2)
        lane, sign = kind.element, kind.element.width - 1
        single = build.insert_element(kind(None), build.trunc(build.sub(_WORD(2**top), arguments[-1]), lane), _WORD(0))
        start = build.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), _WORDS)(None))

        def top_bits(data: ir.Value) -> ir.Value:
            def load(place: ir.Value) -> ir.Value:
                return build.load(build.bitcast(build.gep(data, [place]), kind.as_pointer()), align=64 // parts)

            counter, carry = [], kind(None)
            for bit in range(top + 1):  # shifts, because LLVM would turn a choice into a branch
                spread = build.ashr(build.shl(start, kind([sign - bit] * _WORDS)), kind([sign] * _WORDS))
                if bits.literal_value == 1:
                    spread, carry = _full_adder(context, build, spread, load(_WORD(bit * _WORDS)), carry)
                counter.append(cgutils.alloca_once_value(build, spread))
            for weight in range(_weight_count(bits.literal_value)):
                with cgutils.for_range(build, build.load(build.gep(counts.data, [_WORD(weight)]))) as group:
                    slot = build.add(build.mul(slots, _WORD(weight)), build.mul(group.index, _WORD(_GROUP)))
                    places = (build.load(build.gep(lists.data, [build.add(slot, _WORD(at))])) for at in range(_GROUP))
                    if parts == 1:
                        _add(context, build, counter[weight:], [*map(load, places)])
                    else:
                        _add_in_order(build, counter[weight:], map(load, places))
            return build.load(counter[top])

        tops = [top_bits(build.gep(table.data, [_WORD(first)])) for first in range(0, _WORDS, _WORDS // parts)]
        whole = ir.IntType(ROWS // parts)
        return build.icmp_unsigned("!=", build.bitcast(reduce(build.or_, tops), whole), whole(0))

    return types.boolean(slices, starts, groups, bits, width, types.int64), generate
