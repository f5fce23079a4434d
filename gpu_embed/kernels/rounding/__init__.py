"""Rounding to a set of levels, alone and as the step of a coordinate descent."""

import numpy as np
import torch
from torch import Tensor

from gpu_embed.kernels.backend import Backend

_CHAIN = 10


def project(values: Tensor, levels: tuple[int, ...]) -> Tensor:
    """The nearest of ±1, or of 0, ±1, ±2 and ±4 as far as `levels` go (LQANR's Eq. 13)."""
    if len(levels) == 2:
        return (values >= 0).to(values.dtype).mul_(2).sub_(1)
    nearest = values.round().clamp_(max(levels[0], -2), min(levels[-1], 2))
    return nearest if levels[-1] <= 2 else torch.where(values.abs() > 3, 2 * nearest, nearest)


def descend(
    codes: Tensor, targets: Tensor, coupling: Tensor, levels: tuple[int, ...], sweeps: int, backend: Backend
) -> Tensor:
    """Lower b M bᵀ - 2 b·t in each row, one coordinate at a time, and return the new codes.

    `codes` b and `targets` t are (rows, d); `coupling` M is (d, d), symmetric and positive semidefinite.
    """
    reach = coupling.diagonal().clamp(min=torch.finfo(torch.float32).tiny).reciprocal()
    if backend.name == "numba":
        from gpu_embed.kernels.rounding.on_numba import descend_rows

        codes, slope = codes.clone(), torch.addmm(targets, codes, coupling, alpha=-1)
        descend_rows(codes.numpy(), slope.numpy(), coupling.numpy(), reach.numpy(), np.array(levels, "f"), sweeps)
        return codes
    # Column j's best real value is t_j / M_jj - Σ_{i≠j} b_i M_ij / M_jj.
    alone, later, earlier = targets * reach, coupling.tril(-1) * reach, coupling.triu(1) * reach
    for _ in range(sweeps):
        swept = _sweep(codes, torch.addmm(alone, codes, later, alpha=-1), earlier, levels)
        if codes.device.type != "cpu":  # an unfinished sweep might be worse, and then the row stays as it was
            rise = (torch.addmm(targets, swept + codes, coupling, beta=-2) * (swept - codes)).sum(dim=1, keepdim=True)
            swept = torch.where(rise <= 0, swept, codes)
        codes = swept
    return codes


def _sweep(codes: Tensor, given: Tensor, earlier: Tensor, levels: tuple[int, ...]) -> Tensor:
    """A sweep over the columns solves b = project(given - b E), where E is strictly triangular.

    Repeating that step on all columns at once gets there too, in as many steps as the longest chain of changes that
    cause each other. The CPU goes on until then. A GPU takes a fixed number, so that the host need not wait.
    """
    on_host = codes.device.type == "cpu"
    for _ in range(len(earlier) if on_host else min(len(earlier), _CHAIN)):
        before, codes = codes, project(torch.addmm(given, codes, earlier, alpha=-1), levels)
        if on_host and torch.equal(before, codes):
            break
    return codes
