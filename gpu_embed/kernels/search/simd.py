"""The cost (the negated key) of a query against consecutive rows of packed codes, as explicit LLVM vector code.

Numba's own vectoriser stops at 256 bits on many processors, and would pass every sum through memory. LLVM splits these
vectors to suit the processor: popcounts become VPOPCNTQ with AVX-512, table look-ups with AVX2, and CNT on ARM.
"""

from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from gpu_embed.kernels.jit import has_avx512

_WORD, _LANE = ir.IntType(64), ir.IntType(32)
_REGISTER, _NARROW = 8, 4  # words in 512 and in 256 bits
_AHEAD = 256  # words; a single query waits for memory, and the processor's own prefetch stops at each page
_with_constants: Any = intrinsic(prefer_literal=True)  # bits, cosine and lanes are known when the code is made


def broadcast(builder: ir.IRBuilder, scalar: ir.Value, lanes: int) -> ir.Value:
    single = builder.insert_element(ir.VectorType(scalar.type, 1)(None), scalar, _LANE(0))
    return builder.shuffle_vector(single, single, ir.VectorType(_LANE, lanes)(None))


def prefetch(builder: ir.IRBuilder, address: ir.Value) -> None:
    """A hint, which may point past the end."""
    pointer = builder.bitcast(address, cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [pointer.type, _LANE, _LANE, _LANE])
    hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(hint, [pointer, _LANE(0), _LANE(3), _LANE(1)])


class _Rows:
    """Emits operations on a vector that holds one word of each of `lanes` rows."""

    def __init__(self, builder: ir.IRBuilder, lanes: int, ahead: bool = False) -> None:
        self.ahead = ahead
        self.builder, self.lanes, self.type = builder, lanes, ir.VectorType(_WORD, lanes)

    def constant(self, value: int) -> ir.Value:
        return self.type([value] * self.lanes)

    def pick(self, vector: ir.Value, lanes: Any) -> ir.Value:
        return self.builder.shuffle_vector(vector, vector, ir.VectorType(_LANE, len(lanes))(list(lanes)))

    def count(self, marks: ir.Value, shift: int = 0) -> ir.Value:
        kind, name = ir.FunctionType(self.type, [self.type]), f"llvm.ctpop.v{self.lanes}i64"
        counted = self.builder.call(cgutils.get_or_insert_function(self.builder.module, kind, name), [marks])
        return self.builder.shl(counted, self.constant(shift))

    def choose(self, comparison: str, first: ir.Value, second: ir.Value) -> ir.Value:
        return self.builder.select(self.builder.icmp_signed(comparison, first, second), first, second)

    def word_cost(self, stored: list[ir.Value], asked: list[ir.Value]) -> ir.Value:
        """Minus one word's share of the dot product. At one bit, its Hamming distance."""
        build = self.builder
        unlike = build.xor(stored[0], asked[0])
        if len(stored) == 1:
            return self.count(unlike)
        # A value has one magnitude, so the pairs of magnitudes with the same product can share a popcount.
        by_shift: dict[int, list[ir.Value]] = {}
        for first, mine in enumerate(stored[1:]):
            for second, theirs in enumerate(asked[1:]):
                by_shift.setdefault(first + second, []).append(build.and_(mine, theirs))
        terms = []
        for shift, pairs in by_shift.items():
            both = reduce(build.or_, pairs)
            terms.append(build.sub(self.count(build.and_(both, unlike), shift + 1), self.count(both, shift)))
        return reduce(build.add, terms)

    def costs(self, planes: Any, row: ir.Value, query: Any, bits: int, cosine: bool) -> ir.Value:
        """`planes` is (bits, words, rows) and `query` (words, bits). Whole numbers, or floats for the cosine."""
        build = self.builder
        _, words, count = cgutils.unpack_tuple(build, planes.shape)
        cost, square = (cgutils.alloca_once_value(build, self.constant(0)) for _ in range(2))
        with cgutils.for_range(build, words) as loop:
            stored, asked = [], []
            for plane in map(_WORD, range(bits)):
                line = build.mul(build.add(build.mul(plane, words), loop.index), count)
                address = build.bitcast(build.gep(planes.data, [build.add(line, row)]), self.type.as_pointer())
                stored.append(build.load(address, align=8))
                for ahead in range(_AHEAD, _AHEAD + self.lanes, _REGISTER) if self.ahead else ():
                    prefetch(build, build.gep(planes.data, [build.add(build.add(line, row), _WORD(ahead))]))
                place = build.add(build.mul(loop.index, _WORD(bits)), plane)
                asked.append(broadcast(build, build.load(build.gep(query.data, [place])), self.lanes))
            build.store(build.add(build.load(cost), self.word_cost(stored, asked)), cost)
            for shift, marks in enumerate(stored[1:] if cosine else []):
                build.store(build.add(build.load(square), self.count(marks, 2 * shift)), square)
        return self.cosine_costs(build.load(cost), build.load(square)) if cosine else build.load(cost)

    def cosine_costs(self, cost: ir.Value, square: ir.Value) -> ir.Value:
        build, floats = self.builder, ir.VectorType(ir.DoubleType(), self.lanes)
        size = self.choose(">", cost, build.sub(self.constant(0), cost))
        product = build.fmul(build.sitofp(cost, floats), build.sitofp(size, floats))
        return build.fdiv(product, build.sitofp(self.choose(">", square, self.constant(1)), floats))

    def any_below(self, costs: ir.Value, limit: ir.Value) -> ir.Value:
        build, lanes = self.builder, self.lanes
        if costs.type != self.type:
            below = build.fcmp_ordered("<", costs, broadcast(build, limit, lanes))
        else:
            while lanes > _REGISTER:
                lanes //= 2
                costs = self.choose("<", self.pick(costs, range(lanes)), self.pick(costs, range(lanes, 2 * lanes)))
            below = build.icmp_signed("<", costs, broadcast(build, build.fptosi(limit, _WORD), lanes))
        return build.icmp_unsigned("!=", build.bitcast(below, ir.IntType(lanes)), ir.IntType(lanes)(0))

    def shortfalls(self, costs: ir.Value, limit: ir.Value) -> ir.Value:
        """A register that has a negative lane if a cost is below the limit. AVX2 has no minimum of 64-bit numbers."""
        build = self.builder
        if costs.type == self.type:
            marks = build.sub(costs, broadcast(build, build.fptosi(limit, _WORD), self.lanes))
        else:
            marks = build.sext(build.fcmp_ordered("<", costs, broadcast(build, limit, self.lanes)), self.type)
        return reduce(build.or_, (self.pick(marks, range(at, at + _NARROW)) for at in range(0, self.lanes, _NARROW)))

    def any_negative(self, marks: ir.Value) -> ir.Value:
        build, mask = self.builder, ir.IntType(_NARROW)
        return build.icmp_unsigned("!=", build.bitcast(build.icmp_signed("<", marks, marks.type(None)), mask), mask(0))


def _costs(context: Any, rows: _Rows, signature: Any, arguments: Any) -> ir.Value:
    planes, query = (context.make_array(signature.args[at])(context, rows.builder, arguments[at]) for at in (0, 2))
    bits, cosine = (each.literal_value for each in signature.args[3:5])
    return rows.costs(planes, arguments[1], query, bits, cosine)


@_with_constants
def any_below(_typing: Any, planes: Any, row: Any, query: Any, bits: Any, cosine: Any, lanes: Any, limit: Any) -> Any:
    """Whether one of the `lanes` rows from `row` on costs less than `limit`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
        if has_avx512(context):
            rows = _Rows(builder, lanes.literal_value)
            return rows.any_below(_costs(context, rows, signature, arguments), arguments[-1])
        # Sixteen narrow registers hold a quarter of the rows.
        rows, parts = _Rows(builder, lanes.literal_value // 4, ahead=True), []
        for first in range(0, lanes.literal_value, rows.lanes):
            moved = arguments[0], builder.add(arguments[1], _WORD(first)), *arguments[2:]
            parts.append(rows.shortfalls(_costs(context, rows, signature, moved), arguments[-1]))
        return rows.any_negative(reduce(builder.or_, parts))

    return types.boolean(planes, types.int64, query, bits, cosine, lanes, types.float64), generate


@_with_constants
def row_cost(_typing: Any, planes: Any, row: Any, query: Any, bits: Any, cosine: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
        cost = builder.extract_element(_costs(context, _Rows(builder, 1), signature, arguments), _LANE(0))
        return cost if cosine.literal_value else builder.sitofp(cost, ir.DoubleType())

    return types.float64(planes, types.int64, query, bits, cosine), generate
