"""LINE's update of one group (Eq. 3) as explicit LLVM vector code, for a width that is fixed at compile time.

Numba's own vectoriser stops at 256 bits, sums each dot product on its own and reloads the noise rows for each edge.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from gpu_embed.kernels.jit import has_avx512
from gpu_embed.kernels.line.edges import Shape

PREFETCH_GROUPS = 2  # how far ahead rows are fetched
PREFETCH_LOCALITY = 3  # 3 fetches into the first-level cache, 2 into the second
WIDEST = 16  # floats in a vector, where the CPU has AVX-512; half as many elsewhere

_FLOAT, _INT, _INDEX = ir.FloatType(), ir.IntType(32), ir.IntType(64)


class _Vectors:
    """Emits operations on vectors of `lanes` floats. A row's last vector may be shorter, and is padded with zeros."""

    def __init__(self, builder: ir.IRBuilder, lanes: int) -> None:
        self.builder, self.lanes, self.type = builder, lanes, ir.VectorType(_FLOAT, lanes)

    def constant(self, value: float) -> ir.Value:
        return self.type([value] * self.lanes)

    def shuffle(self, first: ir.Value, second: ir.Value, picks: Sequence[int]) -> ir.Value:
        return self.builder.shuffle_vector(first, second, ir.VectorType(_INT, len(picks))(list(picks)))

    def broadcast(self, scalar: ir.Value) -> ir.Value:
        vector = self.builder.insert_element(self.constant(0), scalar, _INT(0))
        return self.shuffle(vector, vector, [0] * self.lanes)

    def _address(self, row: ir.Value, column: ir.Value, width: int) -> ir.Value:
        return self.builder.bitcast(self.builder.gep(row, [column]), ir.VectorType(_FLOAT, width).as_pointer())

    def load(self, row: ir.Value, column: ir.Value, width: int) -> ir.Value:
        part = self.builder.load(self._address(row, column, width), align=4)
        return self.shuffle(part, part.type([0.0] * width), [min(lane, width) for lane in range(self.lanes)])

    def store(self, vector: ir.Value, row: ir.Value, column: ir.Value, width: int) -> None:
        self.builder.store(self.shuffle(vector, vector, range(width)), self._address(row, column, width), align=4)

    def prefetch(self, row: ir.Value, column: ir.Value) -> None:
        signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(self.builder.module, signature, "llvm.prefetch.p0")
        address = self.builder.bitcast(self.builder.gep(row, [column]), cgutils.voidptr_t)
        self.builder.call(function, [address, _INT(0), _INT(PREFETCH_LOCALITY), _INT(1)])

    def multiply_add(self, left: ir.Value, right: ir.Value, base: ir.Value) -> ir.Value:
        signature = ir.FunctionType(self.type, [self.type] * 3)
        function = cgutils.get_or_insert_function(self.builder.module, signature, f"llvm.fmuladd.v{self.lanes}f32")
        return self.builder.call(function, [left, right, base])

    def totals(self, count: int) -> list[ir.Value]:
        """Variables that start at zero, and that LLVM keeps in registers."""
        return [cgutils.alloca_once_value(self.builder, self.constant(0)) for _ in range(count)]

    def accumulate(self, total: ir.Value, left: ir.Value, right: ir.Value) -> None:
        self.builder.store(self.multiply_add(left, right, self.builder.load(total)), total)

    def sums(self, vectors: list[ir.Value]) -> ir.Value:
        """Lane i is the sum of `vectors[i]`. Summing them together takes a third of the instructions."""
        vectors = vectors + [self.constant(0)] * (self.lanes - len(vectors))
        step = self.lanes // 2
        while step:
            kept = [lane + (self.lanes if lane & step else 0) for lane in range(self.lanes)]
            swapped = [pick ^ step for pick in kept]
            vectors = [
                self.builder.fadd(self.shuffle(low, high, kept), self.shuffle(low, high, swapped))
                for low, high in zip(vectors[:step], vectors[step:], strict=True)
            ]
            step //= 2
        return vectors[0]

    def sigmoid(self, scores: ir.Value) -> ir.Value:
        """Within 1e-6, with exp(-x) as the 32nd power of a short series."""
        builder, exponent = self.builder, self.builder.fmul(scores, self.constant(-1 / 32))
        for comparison, limit in ((">", self.constant(0.5)), ("<", self.constant(-0.5))):
            exponent = builder.select(builder.fcmp_ordered(comparison, exponent, limit), limit, exponent)
        power = self.constant(1 / 24)
        for coefficient in (1 / 6, 1 / 2, 1, 1):
            power = self.multiply_add(power, exponent, self.constant(coefficient))
        for _ in range(5):
            power = builder.fmul(power, power)
        return builder.fdiv(self.constant(1), builder.fadd(power, self.constant(1)))


class _Group:
    """Emits the two passes over a group's rows: all its scores, then all its updates."""

    def __init__(self, vectors: _Vectors, shape: Shape, addresses: ir.Value, gains: ir.Value) -> None:
        self.vectors, self.builder, self.shape = vectors, vectors.builder, shape
        self.addresses, self.gains = addresses, gains
        self.noise = range(2 * shape.shared, shape.rows)

    def row(self, position: int, edge: ir.Value | None = None) -> ir.Value:
        index = _INDEX(position) if edge is None else self.builder.add(edge, _INDEX(position))
        address = self.builder.load(self.builder.gep(self.addresses, [index]))
        return self.builder.inttoptr(address, _FLOAT.as_pointer())

    def over_columns(self, emit: Callable[..., None], *arguments: Any) -> None:
        lanes = self.vectors.lanes
        whole, rest = divmod(self.shape.dim, lanes)
        with cgutils.for_range(self.builder, _INDEX(whole)) as loop:
            emit(self.builder.mul(loop.index, _INDEX(lanes)), lanes, *arguments)
        if rest:
            emit(_INDEX(whole * lanes), rest, *arguments)

    def score(self, rate: ir.Value) -> None:
        """gains[edge, target] = rate × (label - σ(attribute · target)); target 0 is the linked centre."""
        vectors, shared = self.vectors, self.shape.shared
        products = [(edge, target) for edge in range(shared) for target in (shared + edge, *self.noise)]
        for first in range(0, len(products), vectors.lanes):
            pack = products[first : first + vectors.lanes]
            totals = vectors.totals(len(pack))
            self.over_columns(self._multiply, pack, totals)
            scores = vectors.sums([self.builder.load(total) for total in totals])
            labels = [float(target not in self.noise) for _, target in pack] + [0.0] * (vectors.lanes - len(pack))
            errors = self.builder.fsub(vectors.type(labels), vectors.sigmoid(scores))
            vectors.store(self.builder.fmul(errors, vectors.broadcast(rate)), self.gains, _INDEX(first), vectors.lanes)

    def _multiply(self, column: ir.Value, width: int, pack: list[tuple[int, int]], totals: list[ir.Value]) -> None:
        positions = sorted({position for product in pack for position in product})
        parts = {position: self.vectors.load(self.row(position), column, width) for position in positions}
        for total, (edge, target) in zip(totals, pack, strict=True):
            self.vectors.accumulate(total, parts[edge], parts[target])
        self._prefetch([edge for edge, target in pack if target not in self.noise], column)

    def update(self, column: ir.Value, width: int) -> None:
        """One vector of every row. The noise centres and their gradients stay in registers over the edges."""
        vectors, builder = self.vectors, self.builder
        noise = [vectors.load(self.row(position), column, width) for position in self.noise]
        gradients = vectors.totals(len(noise))
        with cgutils.for_range(builder, _INDEX(self.shape.shared)) as loop:
            rows = [self.row(position, loop.index) for position in (0, self.shape.shared)]
            attribute, center = (vectors.load(row, column, width) for row in rows)
            gain, *noise_gains = (self._gain(loop.index, target) for target in range(1 + len(noise)))
            moved = vectors.multiply_add(gain, center, attribute)
            for noise_gain, part, gradient in zip(noise_gains, noise, gradients, strict=True):
                moved = vectors.multiply_add(noise_gain, part, moved)
                vectors.accumulate(gradient, noise_gain, attribute)
            vectors.store(moved, rows[0], column, width)
            vectors.store(vectors.multiply_add(gain, attribute, center), rows[1], column, width)
            self._prefetch([self.shape.shared], column, loop.index)
        for position, gradient in zip(self.noise, gradients, strict=True):
            row = self.row(position)  # read again: it may also be a linked centre, or drawn twice
            vectors.store(builder.fadd(vectors.load(row, column, width), builder.load(gradient)), row, column, width)
        self._prefetch(self.noise, column)

    def _gain(self, edge: ir.Value, target: int) -> ir.Value:
        index = self.builder.add(self.builder.mul(edge, _INDEX(1 + self.shape.negatives)), _INDEX(target))
        return self.vectors.broadcast(self.builder.load(self.builder.gep(self.gains, [index])))

    def _prefetch(self, positions: Sequence[int], column: ir.Value, edge: ir.Value | None = None) -> None:
        # A line at a time, between the arithmetic of both passes: a burst would fill the miss queue and stall.
        for position in positions:
            self.vectors.prefetch(self.row(position + PREFETCH_GROUPS * self.shape.rows, edge), column)

    def prefetch_ends(self) -> None:
        """A row that starts within a cache line may end in one that its vectors do not start in."""
        if self.shape.dim % 16 not in (1, 2, 4, 8):
            self._prefetch(range(self.shape.rows), _INDEX(self.shape.dim - 1))


@intrinsic(prefer_literal=True)
def update_group(
    _: Any, addresses: Any, group: Any, gains: Any, rate: Any, dim: Any, negatives: Any, shared: Any
) -> Any:
    """Update the rows at `addresses[group]`, and fetch those of a later group, for which `addresses` must have room.

    `gains` is scratch for `shared × (1 + negatives) + WIDEST` floats. The last three arguments are constants.
    """
    shape = Shape(dim.literal_value, negatives.literal_value, shared.literal_value)

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> None:
        table, scratch = (context.make_array(signature.args[i])(context, builder, arguments[i]).data for i in (0, 2))
        lanes = WIDEST if has_avx512(context) else WIDEST // 2
        own_rows = builder.gep(table, [builder.mul(arguments[1], _INDEX(shape.rows))])
        code = _Group(_Vectors(builder, lanes), shape, own_rows, scratch)
        code.prefetch_ends()
        code.score(arguments[3])
        code.over_columns(code.update)

    return types.void(addresses, types.int64, gains, types.float32, dim, negatives, shared), emit
