"""The choice of an entry from each of several codebooks, which lie side by side over a row's columns."""

import torch
from torch import Tensor

from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.blocks import row_blocks

ENTRIES = 256  # in a book, so that a choice is a byte
_WIDE = 24  # columns of a book, from which a matrix product beats the fused loop


def nearest(rows: Tensor, books: Tensor, backend: Backend) -> Tensor:
    """For `rows` (n, books × k) and `books` (books, entries, k), the nearest entries, (n, books) int32."""
    count, entries, width = books.shape
    if backend.name == "numba" and width < _WIDE and entries <= ENTRIES:
        from gpu_embed.kernels.nearest.on_numba import choose

        return choose(rows, books)
    halves, chosen = books.square().sum(dim=2)[:, None] / 2, rows.new_empty(len(rows), count, dtype=torch.int32)
    for block in row_blocks(len(rows), count * entries, device=rows.device, least=1 + ENTRIES // count):
        chosen[block] = _least(
            torch.baddbmm(halves, rows[block].view(-1, count, width).transpose(0, 1), books.mT, alpha=-1)
        ).T
    return chosen


def _least(costs: Tensor) -> Tensor:
    """On the CPU, NumPy's is several times faster."""
    return torch.from_numpy(costs.numpy().argmin(axis=2)) if costs.is_cpu else costs.argmin(dim=2)
