"""Rounding to a set of levels, alone and as the step of a coordinate descent."""

import numpy as np
import torch
from torch import Tensor

from gpu_embed.kernels.backend import Backend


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
    # Column j's best real value is t_j / M_jj - Σ_{i≠j} b_i M_ij / M_jj. A settled row no longer moves.
    columns, alone = codes.T.clone(memory_format=torch.contiguous_format), (targets * reach).T.contiguous()
    others = (coupling - coupling.diagonal().diag()) * reach[:, None]
    for _ in range(sweeps):
        for j in range(len(columns)):
            columns[j] = project(torch.addmv(alone[j], columns.T, others[j], alpha=-1), levels)
    return columns.T.contiguous()
