"""LINE on the CPU: a fused kernel that samples and updates one cell of the grid, and a pipeline of threads.

A pass takes one block of centres through every block of attribute nodes, so those centres stay in the cache. The next
pass follows one cell behind. Threads never share a row, and every row sees the same updates in the same order, however
many threads there are and whatever else is in the batch.
"""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from threading import Event, Semaphore

import numpy as np
from numba.extending import register_jitable

from gpu_embed.kernels.jit import specialised, uncounted
from gpu_embed.kernels.line import alias, simd
from gpu_embed.kernels.line.edges import SWEEP_SAMPLES_PER_CENTER, Job, Shape
from gpu_embed.kernels.line.simd import PREFETCH_GROUPS, WIDEST, update_group
from gpu_embed.kernels.threads import in_parallel, thread_count

DRAWN_GROUPS = 128  # drawn at a time, so that the tables' cache misses overlap
UNPARTITIONED_SWEEP = 1 << 17  # samples in one call when the grid is one cell; Ctrl-C waits for a call
NARROW_SHARED = 2  # in a type with few attribute nodes

_GOLDEN, _MIX_1, _MIX_2 = np.uint64(alias.GOLDEN), np.uint64(alias.MIX_1), np.uint64(alias.MIX_2)
_HALF, _LOW = np.uint64(32), np.uint64(0xFFFFFFFF)


@register_jitable(forceinline=True, **uncounted())
def _draw(seed: np.uint64, counter: int, size: int, table: np.ndarray) -> np.uint64:
    """`alias.draw` of `alias.random_bits`, without a branch that could be mispredicted."""
    bits = np.uint64(counter) * _GOLDEN + seed
    bits = (bits ^ (bits >> np.uint64(30))) * _MIX_1
    bits = (bits ^ (bits >> np.uint64(27))) * _MIX_2
    bits ^= bits >> np.uint64(31)
    scaled = (bits >> _HALF) * np.uint64(size) + (((bits & _LOW) * np.uint64(size)) >> _HALF)
    slot = np.int64(scaled >> _HALF)
    if len(table):
        below = (np.int64(scaled & _LOW) // 2 - table[np.uint64(slot), 0]) >> 63  # all ones, or zero
        slot = (slot & below) | (table[np.uint64(slot), 1] & ~below)
    return np.uint64(slot)


@cache
def cell_kernel(shape: Shape) -> Callable:
    dim, negatives, shared = shape
    draws, rows, row_bytes = shape.draws, shape.rows, 4 * dim

    def train_cell(
        center: int,  # the tables' addresses
        attribute: int,
        pairs: np.ndarray,
        pair_alias: np.ndarray,
        noise: np.ndarray,
        noise_alias: np.ndarray,
        seed: np.uint64,
        first: int,  # the groups' numbers
        last: int,
        rate: float,
    ) -> None:
        addresses = np.empty((DRAWN_GROUPS + PREFETCH_GROUPS, rows), np.int64)
        gains = np.empty(shared * (1 + negatives) + WIDEST, np.float32)
        for start in range(first, last, DRAWN_GROUPS):
            count = min(DRAWN_GROUPS, last - start)
            for group in range(count):
                counter = (start + group) * draws
                for edge in range(shared):
                    addresses[group, edge] = _draw(seed, counter + edge, len(pairs), pair_alias)
                for negative in range(negatives):
                    node = noise[_draw(seed, counter + shared + negative, len(noise), noise_alias)]
                    addresses[group, 2 * shared + negative] = center + node * row_bytes
            for group in range(count):  # a loop of its own has many more of these misses in flight
                for edge in range(shared):
                    pair = np.uint64(addresses[group, edge])
                    addresses[group, edge] = attribute + pairs[pair, 1] * row_bytes
                    addresses[group, shared + edge] = center + pairs[pair, 0] * row_bytes
            for group in range(count):
                update_group(addresses, group, gains, rate, dim, negatives, shared)  # type: ignore[call-arg]

    return specialised(train_cell, shape, alias.__file__, simd.__file__)


@dataclass(eq=False)
class _Pass:
    """One block of centres against every block of attribute nodes."""

    job: Job
    kernel: Callable
    block: int
    cells: list[tuple[int, int, int]]  # the cell, its first group and its last
    ahead: "_Pass | None"  # has each attribute block just before this one
    earlier: "_Pass | None"  # had these centres last
    cells_done: Semaphore = field(default_factory=lambda: Semaphore(0))
    done: Event = field(default_factory=Event)

    def run(self, rate: float) -> None:
        edges, seed = self.job.edges, np.uint64(self.job.seed)
        tables = self.job.center.data_ptr(), self.job.attribute.data_ptr()
        pairs, pair_alias = edges.pairs.numpy(), edges.pair_alias.numpy()
        own = slice(*edges.noise_bounds[self.block : self.block + 2])
        noise = edges.noise.numpy()[own], edges.noise_alias.numpy()[own]
        if self.earlier:
            self.earlier.done.wait()
        for cell, first, last in self.cells:
            if self.ahead:
                self.ahead.cells_done.acquire()
            if first < last:
                own = slice(edges.cell_bounds[cell], edges.cell_bounds[cell + 1])
                self.kernel(*tables, pairs[own], pair_alias[own], *noise, seed, first, last, rate)
            self.cells_done.release()

    def finish(self) -> None:
        """Also after an error, so that no thread waits for ever."""
        self.cells_done.release(len(self.cells))
        self.done.set()
        self.ahead = self.earlier = None


def _passes(job: Job, samples: int, shape: Shape) -> list[_Pass]:
    """The passes of one branch, in order. Each cell gets groups in proportion to its weight."""
    edges, blocks, random = job.edges, job.edges.grid.blocks, np.random.default_rng(job.seed)
    if edges.attribute_spread / blocks < shape.shared:
        # A group would repeat one attribute node, and push its noise centres the same way many times over.
        shape = shape._replace(shared=min(shape.shared, NARROW_SHARED))
    sweep = SWEEP_SAMPLES_PER_CENTER * len(edges.noise) if blocks > 1 else UNPARTITIONED_SWEEP
    sweeps = max(1, round(samples / sweep))
    sweep_groups = (shape.groups(samples) + np.arange(sweeps)) // sweeps
    used = np.flatnonzero(edges.cell_share)
    counts = np.zeros((sweeps, blocks**2), np.int64)
    counts[:, used] = random.multinomial(sweep_groups, edges.cell_share[used] / edges.cell_share.sum())
    ends = counts.cumsum().reshape(counts.shape)
    center_order, attribute_order = random.permutation(blocks).tolist(), random.permutation(blocks).tolist()
    passes: list[_Pass] = []
    for firsts, lasts in zip((ends - counts).tolist(), ends.tolist(), strict=True):
        for block in center_order:
            cells = [(cell := block * blocks + column, firsts[cell], lasts[cell]) for column in attribute_order]
            ahead, earlier = (passes[-back] if len(passes) >= back else None for back in (1, blocks))
            passes.append(_Pass(job, cell_kernel(shape), block, cells, ahead, earlier))
    return passes


class NumbaLine:
    def __init__(self, shape: Shape) -> None:
        self.shape = shape

    def train(self, jobs: Sequence[Job], samples: int, rate: float) -> None:
        threads = thread_count()
        # As many branches at a time as there are threads, at an even pace: then a thread seldom waits for another.
        ranked = []
        for number, job in enumerate(jobs):
            passes = _passes(job, samples, self.shape)
            ranked += [((number // threads, place / len(passes), number), each) for place, each in enumerate(passes)]
        queue = deque(each for _, each in sorted(ranked, key=lambda entry: entry[0]))

        def work(_: int) -> None:
            # Passes start in order, so whatever one waits for is already running.
            while each := _next(queue):
                try:
                    each.run(float(rate))
                finally:
                    each.finish()

        try:
            in_parallel(work, range(min(threads, sum(job.edges.grid.blocks for job in jobs))))
        finally:
            queue.clear()  # after Ctrl-C, the threads stop at the end of their passes


def _next(queue: deque[_Pass]) -> _Pass | None:
    with suppress(IndexError):
        return queue.popleft()
    return None
