"""Sparse products and rounding in the GPU check, on larger inputs than the self-check's."""

from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor

import gpu_embed as ge
from benchmarks.harness.timing import Row, label
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.rounding import descend
from gpu_embed.kernels.sparse import SparseMatrix
from gpu_embed.vectors.levels import LEVELS

_NODES = {"tiny": 300, "quick": 10_000, "full": 50_000}
_WIDTH = 100


def run(size: str, backends: list[Backend]) -> Iterator[Row]:
    matrix, generator = ge.generate_attributed(_NODES[size]).adjacency, torch.Generator().manual_seed(0)
    rows, basis = (torch.randn(count, _WIDTH, generator=generator) for count in (_NODES[size], _WIDTH))
    expected, (first, *others) = torch.from_numpy(matrix @ rows.numpy()).float(), backends
    best = _gain(rows, basis, first)
    for backend in (each for each in others if each.name != "triton"):  # for these, that is torch
        row = partial(Row, contender=label(backend), device=backend.device.type)
        product = (SparseMatrix(matrix, backend) @ rows.to(backend.device)).cpu()
        error = float((product - expected).abs().max() / expected.abs().max())
        yield row("sparse product", quality=error, measure="relative error", passed=error < 1e-4)
        # A GPU cuts its sweeps short, so its codes are others than the CPU's. They must be as good.
        share = 100 * _gain(rows, basis, backend) / best
        yield row("rounding", quality=share, measure="% of the CPU's gain", passed=share > 99)


def _gain(rows: Tensor, basis: Tensor, backend: Backend) -> float:
    """How far three sweeps from zero lower the objective."""
    targets, coupling = rows @ basis @ basis.T, basis @ basis.T
    given = (each.to(backend.device) for each in (torch.zeros_like(rows), targets, coupling))
    codes = descend(*given, LEVELS[3], 3, backend).cpu().clamp(-1, 1).round()
    return float(((2 * targets - codes @ coupling) * codes).sum())
