"""The inner loops of a search by tables, as explicit LLVM vector code. LLVM splits the vectors to fit the processor."""

from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from gpu_embed.kernels.search.simd import broadcast, prefetch

PANEL, GROUP = 16, 6  # entries and queries of a tile, whose sums fill twelve 256-bit registers
_CHAINS = 4  # partial sums, so that an addition need not wait for the one before
_FLOAT, _INT, _WORD = ir.FloatType(), ir.IntType(32), ir.IntType(64)
_FAST = ("contract",)
_with_constants: Any = intrinsic(prefer_literal=True)


def _arrays(context: Any, build: ir.IRBuilder, signature: Any, arguments: Any, *places: int) -> list[Any]:
    return [context.make_array(signature.args[at])(context, build, arguments[at]) for at in places]


def _cell(build: ir.IRBuilder, matrix: Any, row: ir.Value, column: ir.Value) -> ir.Value:
    """Its address, in a contiguous matrix."""
    return build.gep(matrix.data, [build.add(build.mul(row, build.extract_value(matrix.shape, 1)), column)])


def _products(build: ir.IRBuilder, entries: ir.Value, factor: ir.Value) -> ir.Value:
    """Of floats; or, where each int32 is a pair of int16, the sums of the pairs' products: one instruction on x86."""
    if factor.type.element == _FLOAT:
        return build.fmul(entries, factor, flags=_FAST)
    narrow, wide = (ir.VectorType(ir.IntType(bits), 2 * PANEL) for bits in (16, 32))
    both = build.mul(*(build.sext(build.bitcast(each, narrow), wide) for each in (entries, factor)))
    halves = (ir.VectorType(_INT, PANEL)([*range(first, 2 * PANEL, 2)]) for first in (0, 1))
    return build.add(*(build.shuffle_vector(both, both, half) for half in halves))


@_with_constants
def multiply_tile(_typing: Any, left: Any, first: Any, panel: Any, out: Any, place: Any, unit: Any) -> Any:
    """out[:, place : place + PANEL] = left[:, first : first + k] @ panel, for GROUP rows and a panel (k, PANEL).

    Both are float32, or both hold pairs of int16 in int32. Then the result is multiplied by `unit`.
    """

    def generate(context: Any, build: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        left, panel, out = _arrays(context, build, signature, arguments, 0, 2, 3)
        whole, floats = signature.args[2].dtype == types.int32, ir.VectorType(_FLOAT, PANEL)
        vector = ir.VectorType(_INT, PANEL) if whole else floats
        add = build.add if whole else partial(build.fadd, flags=_FAST)
        sums = [cgutils.alloca_once_value(build, vector(None)) for _ in range(GROUP)]
        starts = [_cell(build, left, _WORD(row), arguments[1]) for row in range(GROUP)]
        with cgutils.for_range(build, build.extract_value(panel.shape, 0)) as loop:
            entries = build.load(build.gep(build.bitcast(panel.data, vector.as_pointer()), [loop.index]), align=4)
            for total, start in zip(sums, starts, strict=True):
                factor = broadcast(build, build.load(build.gep(start, [loop.index])), PANEL)
                build.store(add(build.load(total), _products(build, entries, factor)), total)
        for row, total in enumerate(map(build.load, sums)):
            if whole:
                total = build.fmul(build.sitofp(total, floats), broadcast(build, arguments[5], PANEL))
            build.store(total, build.bitcast(_cell(build, out, _WORD(row), arguments[4]), floats.as_pointer()), align=4)

    return types.void(left, types.int64, panel, out, types.int64, types.float32), generate


def _summed(build: ir.IRBuilder, choices: ir.Value, entries: ir.Value, books: int) -> ir.Value:
    """The sum of the `entries` (books, 256) that the bytes at `choices` pick. An entry is a float or a vector."""
    sums: list[ir.Value] = []
    for start in range(0, books, 4):  # four bytes in one load, which leaves the load ports to the tables
        size = min(4, books - start)
        address = build.bitcast(build.gep(choices, [_WORD(start)]), ir.IntType(8 * size).as_pointer())
        octets = build.zext(build.load(address, align=1), _WORD)
        for book in range(start, start + size):
            choice = build.and_(build.lshr(octets, _WORD(8 * (book - start))), _WORD(255))
            entry = build.load(build.gep(entries, [build.add(choice, _WORD(256 * book))]), align=4)
            sums.append(build.fadd(sums.pop(0), entry) if len(sums) == _CHAINS else entry)
    while len(sums) > 1:
        sums.append(build.fadd(sums.pop(0), sums.pop(0)))
    return sums[0]


@_with_constants
def sum_of_entries(_typing: Any, codes: Any, row: Any, first: Any, entries: Any, books: Any) -> Any:
    """Those of `entries` (books × 256,) that a row's bytes pick, from its byte `first` on."""

    def generate(context: Any, build: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        stored, table = _arrays(context, build, signature, arguments, 0, 3)
        return _summed(build, _cell(build, stored, arguments[1], arguments[2]), table.data, books.literal_value)

    return types.float32(codes, types.int64, types.int64, entries, books), generate


@_with_constants
def any_better(
    _typing: Any, codes: Any, row: Any, first: Any, entries: Any, terms: Any, work: Any, books: Any, lanes: Any
) -> Any:
    """Store a row's costs for the queries of `entries` (books × 256, lanes) in work[1]. Is one below work[0]?

    `terms` are the place of the row's cell, before the entries and so negative; its spread; and the row's scale.
    """

    def generate(context: Any, build: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        stored, table, scratch = _arrays(context, build, signature, arguments, 0, 3, 5)
        width, (cell, spread, scale) = lanes.literal_value, cgutils.unpack_tuple(build, arguments[4])
        pointer = ir.VectorType(_FLOAT, width).as_pointer()
        table, limits = build.bitcast(table.data, pointer), build.bitcast(scratch.data, pointer)
        total = _summed(build, _cell(build, stored, arguments[1], arguments[2]), table, books.literal_value)
        total = build.fmul(total, broadcast(build, spread, width), flags=_FAST)
        total = build.fadd(total, build.load(build.gep(table, [cell]), align=4), flags=_FAST)
        cost = build.fmul(total, broadcast(build, build.fneg(scale), width))
        build.store(cost, build.gep(limits, [_INT(1)]), align=4)
        below = build.fcmp_ordered("<", cost, build.load(limits, align=4))
        return build.icmp_unsigned("!=", build.bitcast(below, ir.IntType(width)), ir.IntType(width)(0))

    return types.boolean(codes, types.int64, types.int64, entries, terms, work, books, lanes), generate


@_with_constants
def fetch(_typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Ask the processor for a cell of a contiguous matrix ahead of its use."""

    def generate(context: Any, build: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        prefetch(build, _cell(build, *_arrays(context, build, signature, arguments, 0), *arguments[1:]))

    return types.void(matrix, types.int64, types.int64), generate


@_with_constants
def bits_of(_typing: Any, value: Any) -> Any:
    """A float32's bits as an int32."""
    return types.int32(types.float32), lambda _, build, __, arguments: build.bitcast(arguments[0], _INT)
