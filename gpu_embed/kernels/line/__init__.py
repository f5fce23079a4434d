"""LINE (Eq. 2 and 3 of the curriculum paper), as one operation that advances a batch of search branches.

A sample draws an edge by weight and raises log σ(a · c) + Σ log σ(-a · n): `a` is the attribute node's vector, `c` its
linked centre's, and `n` runs over noise centres drawn by degree^0.75 within the edge type.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse

from gpu_embed.kernels.backend import Backend, verified
from gpu_embed.kernels.line.check import ODD_WIDTH, line_error
from gpu_embed.kernels.line.edges import Edges, Job, Shape
from gpu_embed.kernels.line.engines import engine_for
from gpu_embed.kernels.line.on_torch import TorchLine

NEGATIVES = 5
SHARED = 8  # edges that use the same noise centres, at most


@dataclass(frozen=True, eq=False)
class Branch:
    kind: int  # the edge type's position
    center: torch.Tensor  # (centres, dim)
    attribute: torch.Tensor  # (the type's attribute nodes, dim)
    seed: int


def empty_table(rows: int, dim: int, device: torch.device) -> torch.Tensor:
    """A float32 table. On the CPU it comes from NumPy, whose huge pages spare random rows most TLB misses."""
    if device.type != "cpu":
        return torch.empty(rows, dim, dtype=torch.float32, device=device)
    memory = np.empty(rows * dim + 16, np.float32)
    start = -memory.ctypes.data % 64 // 4  # at a cache line
    return torch.from_numpy(memory[start : start + rows * dim]).view(rows, dim)


def initial_table(rows: int, dim: int, device: torch.device, seed: int) -> torch.Tensor:
    """LINE's start, uniform(-0.5, 0.5) / dim."""
    generator = torch.Generator(device).manual_seed(seed)
    return empty_table(rows, dim, device).uniform_(-0.5 / dim, 0.5 / dim, generator=generator)


def _verified(backend: Backend, dim: int) -> Backend:
    for width in (ODD_WIDTH, dim):
        backend = verified(backend, "LINE", line_error, width)
    return backend


class LineTrainer:
    """Trains on `matrices`, one (centres, attribute nodes) matrix of positive weights for each edge type.

    On the CPU, a branch's result depends only on its own tables, type and seed.
    """

    def __init__(
        self,
        backend: Backend,
        matrices: Sequence[sparse.csr_array],
        dim: int,
        *,
        negatives: int = NEGATIVES,
        shared: int | None = None,
    ) -> None:
        self.backend, self.matrices = _verified(backend, dim), matrices
        self.shape = Shape(dim, negatives, shared or SHARED)
        self._engine = engine_for(self.backend, self.shape)
        self._edges: dict[int, Edges] = {}

    @staticmethod
    def bytes_needed(backend: Backend, matrices: Sequence[sparse.csr_array], dim: int, branches: int) -> int:
        """The samplers and the workspace at their peak on the device, without the branches' own tables."""
        weighted = [matrix.nnz > 0 and matrix.data.min() < matrix.data.max() for matrix in matrices]
        sizes = [matrix.nnz * (16 if alias else 8) for matrix, alias in zip(matrices, weighted, strict=True)]
        total = sum(sizes) + sum(18 * matrix.shape[0] + 5 * matrix.shape[1] for matrix in matrices)
        on_cpu = backend.device.type == "cpu"
        if on_cpu:  # while the largest sampler is built
            total += max((24 * matrix.nnz + size for matrix, size in zip(matrices, sizes, strict=True)), default=0)
        if _verified(backend, dim).name in ("torch", "pyg"):
            centers, attributes = max((matrix.shape for matrix in matrices), default=(0, 0))
            together = 1 if on_cpu else branches
            total += TorchLine.workspace_bytes(Shape(dim, NEGATIVES, SHARED), centers, attributes, together)
        return total

    def train(self, branches: Sequence[Branch], samples: int, rate: float) -> None:
        """Advance every branch in place by `samples` edges, rounded up to whole groups."""
        jobs = [self._job(branch) for branch in branches if self.matrices[branch.kind].nnz]
        if jobs and samples > 0:
            self._engine.train(jobs, int(samples), rate)

    def train_pairs(self, branch: Branch, pairs: torch.Tensor, samples: int, rate: float) -> None:
        """Like `train`, with the type's noise, on `pairs` (count, 2) int32 of its centres and attribute nodes."""
        job = self._job(branch)
        self._engine.train([job._replace(edges=job.edges.with_pairs(pairs.contiguous()))], int(samples), rate)

    def _job(self, branch: Branch) -> Job:
        matrix, device = self.matrices[branch.kind], self.backend.device
        # The fused kernels work on raw addresses.
        for table, rows in zip((branch.center, branch.attribute), matrix.shape, strict=True):
            expected = (rows, self.shape.dim), torch.float32, device.type, True
            if (table.shape, table.dtype, table.device.type, table.is_contiguous()) != expected:
                raise ValueError(f"LINE needs a contiguous float32 table of shape {expected[0]} on {device}.")
        if branch.kind not in self._edges:
            partition = self.backend.name == "numba"
            self._edges[branch.kind] = Edges.build(matrix, self.shape.negatives, device, partition=partition)
        seed = int(np.random.SeedSequence(branch.seed % 2**64).generate_state(1, np.uint64)[0])
        return Job(self._edges[branch.kind], branch.center, branch.attribute, seed)
