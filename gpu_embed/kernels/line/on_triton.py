"""LINE as one fused Triton kernel, which samples and updates for all branches in one launch.

A program handles one group at a time, and a branch has as many programs as its type's batch has groups. That bounds
the samples in flight, and so the stale gradients that a hub can get; they are damped as in the torch version.
"""

from collections.abc import Sequence
from typing import Any

import torch
import triton
import triton.language as tl

from gpu_embed.kernels.line import alias
from gpu_embed.kernels.line.edges import DAMPING, Job, Shape

COLUMNS_PER_WARP = 128  # one 128-bit load for each thread and row
MAX_WARPS = 16
PROGRAMS_PER_PROCESSOR = 16  # of one branch; more than the registers let run at once would only add damping

_GOLDEN, _MIX_1, _MIX_2 = (tl.constexpr(value) for value in (alias.GOLDEN, alias.MIX_1, alias.MIX_2))
_FIELDS = tl.constexpr(12)


def _descriptor(job: Job, programs: int) -> list[int]:
    """A branch as the kernel reads it. An alias table without rows has address 0."""
    edges = job.edges
    tensors = job.center, job.attribute, edges.center_hits, edges.attribute_hits
    samplers = edges.pairs, edges.pair_alias, edges.noise, edges.noise_alias
    addresses = [tensor.data_ptr() if len(tensor) else 0 for tensor in (*tensors, *samplers)]
    return [*addresses, len(edges.pairs), len(edges.noise), alias.signed(job.seed), programs]


@triton.jit
def _floats(field: tl.tensor, ALIGNMENT: tl.constexpr) -> tl.tensor:
    return tl.multiple_of(tl.load(field).to(tl.pointer_type(tl.float32)), ALIGNMENT)


@triton.jit
def _draw(seed: tl.tensor, counters: tl.tensor, size: tl.tensor, table: tl.tensor) -> tl.tensor:
    """`alias.draw` of `alias.random_bits`; `table` is an address."""
    bits = counters.to(tl.uint64) * _GOLDEN + seed
    bits = (bits ^ (bits >> 30)) * _MIX_1
    bits = (bits ^ (bits >> 27)) * _MIX_2
    bits ^= bits >> 31
    scaled = (bits >> 32) * size + (((bits & 0xFFFFFFFF) * size) >> 32)
    slots = (scaled >> 32).to(tl.int64)
    if table != 0:
        entries = tl.load(table.to(tl.pointer_type(tl.int64)) + slots)  # both columns in one load
        coins = ((scaled & 0xFFFFFFFF) >> 1).to(tl.int64)
        slots = tl.where(coins < (entries & 0xFFFFFFFF), slots, entries >> 32)
    return slots


@triton.jit
def _fresh(pointers: tl.tensor, mask: tl.tensor) -> tl.tensor:
    # Past the first-level cache, which would never see another processor's updates of a hub.
    return tl.load(pointers, mask=mask, other=0.0, cache_modifier=".cg")


@triton.jit(do_not_specialize=["groups"])
def line_kernel(
    descriptors: tl.tensor,
    groups: tl.tensor,
    rate: tl.tensor,
    damping: tl.tensor,
    DIM: tl.constexpr,
    NEGATIVES: tl.constexpr,
    SHARED: tl.constexpr,
    COLUMNS: tl.constexpr,  # DIM, NEGATIVES and SHARED, rounded up to powers of two
    NOISES: tl.constexpr,
    EDGES: tl.constexpr,
    ALIGNMENT: tl.constexpr,  # of the tables, in bytes
) -> None:
    fields = descriptors + tl.program_id(1) * _FIELDS
    center, attribute = _floats(fields, ALIGNMENT), _floats(fields + 1, ALIGNMENT)
    center_hits, attribute_hits = _floats(fields + 2, 4), _floats(fields + 3, 4)
    pairs, pair_alias = tl.load(fields + 4).to(tl.pointer_type(tl.int64)), tl.load(fields + 5)
    noise, noise_alias = tl.load(fields + 6).to(tl.pointer_type(tl.int32)), tl.load(fields + 7)
    pair_count, noise_count = tl.load(fields + 8).to(tl.uint64), tl.load(fields + 9).to(tl.uint64)
    seed, programs = tl.load(fields + 10).to(tl.uint64), tl.load(fields + 11)
    staleness = damping * rate * ((programs - 1) * SHARED).to(tl.float32)

    columns, edges, noises = tl.arange(0, COLUMNS)[None, :], tl.arange(0, EDGES)[:, None], tl.arange(0, NOISES)
    in_row = columns < DIM
    in_group = in_row & (edges < SHARED)
    group = tl.where(tl.program_id(0) < programs, tl.program_id(0), groups).to(tl.int64)
    while group < groups:
        counter = group * (SHARED + NEGATIVES)
        drawn = tl.load(pairs + _draw(seed, counter + edges, pair_count, pair_alias))  # (EDGES, 1)
        center_rows, attribute_rows = drawn & 0xFFFFFFFF, drawn >> 32
        noise_rows = tl.load(noise + _draw(seed, counter + SHARED + noises, noise_count, noise_alias))
        center_at, attribute_at = center + center_rows * DIM + columns, attribute + attribute_rows * DIM + columns
        centers, attributes = _fresh(center_at, in_group), _fresh(attribute_at, in_group)  # (EDGES, COLUMNS)

        errors = 1 - tl.sigmoid(tl.sum(attributes * centers, 1, keep_dims=True))
        gradients = errors * centers
        rates = rate / tl.maximum(1.0, staleness * tl.load(center_hits + center_rows))
        tl.atomic_add(center_at, rates * errors * attributes, mask=in_group, sem="relaxed")
        for negative in range(NEGATIVES):
            row = tl.sum(tl.where(noises == negative, noise_rows, 0)).to(tl.int64)
            noise_at = center + row * DIM + columns
            vector = _fresh(noise_at, in_row)
            errors = -tl.sigmoid(tl.sum(attributes * vector, 1, keep_dims=True))
            gradients += errors * vector
            change = tl.sum(errors * attributes, 0, keep_dims=True)
            noise_rate = rate / tl.maximum(1.0, staleness * tl.load(center_hits + row))
            tl.atomic_add(noise_at, noise_rate * change, mask=in_row, sem="relaxed")
        rates = rate / tl.maximum(1.0, staleness * tl.load(attribute_hits + attribute_rows))
        tl.atomic_add(attribute_at, rates * gradients, mask=in_group, sem="relaxed")
        group += programs


def kernel_constants(shape: Shape, aligned: bool = True) -> dict[str, Any]:
    columns, noises, edges = (triton.next_power_of_2(max(1, size)) for size in shape)
    sizes = {"DIM": shape.dim, "NEGATIVES": shape.negatives, "SHARED": shape.shared}
    return sizes | {"COLUMNS": columns, "NOISES": noises, "EDGES": edges, "ALIGNMENT": 16 if aligned else 4}


def warp_count(shape: Shape) -> int:
    return min(MAX_WARPS, max(1, triton.next_power_of_2(shape.dim) // COLUMNS_PER_WARP))


class TritonLine:
    def __init__(self, shape: Shape, device: torch.device) -> None:
        self.shape, self.device = shape, device
        self._processors = 0  # the interpreter runs one program after the other
        if device.type == "cuda":
            self._processors = torch.cuda.get_device_properties(device).multi_processor_count

    def train(self, jobs: Sequence[Job], samples: int, rate: float) -> None:
        warps = warp_count(self.shape)
        most = max(1, self._processors * PROGRAMS_PER_PROCESSOR // warps)
        programs = [min(most, job.edges.batch_groups(samples, self.shape)) for job in jobs]
        rows = [_descriptor(job, count) for job, count in zip(jobs, programs, strict=True)]
        descriptors = torch.tensor(rows, pin_memory=self.device.type == "cuda").to(self.device, non_blocking=True)
        constants = kernel_constants(self.shape, aligned=not any((row[0] | row[1]) % 16 for row in rows))
        launch, groups = line_kernel[max(programs), len(jobs)], self.shape.groups(samples)
        launch(descriptors, groups, float(rate), DAMPING, **constants, num_warps=warps, enable_fp_fusion=True)
