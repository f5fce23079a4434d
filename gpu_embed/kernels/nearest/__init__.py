"""The choice of an entry from each of several codebooks, which lie side by side over a row's columns."""

import torch
from torch import Tensor

from gpu_embed.kernels.backend import Backend

ENTRIES = 256  # in a book, so that a choice is a byte
_WIDE = 24  # columns of a book, from which a matrix product beats the fused loop
_SCRATCH = {"cpu": 2**18, "cuda": 2**26}  # distances in a block


def nearest(rows: Tensor, books: Tensor, backend: Backend) -> Tensor:
    """For `rows` (n, books × k) and `books` (books, 256, k), the nearest entries, (n, books) uint8."""
    count, _, width = books.shape
    if backend.name == "numba" and width < _WIDE:
        from gpu_embed.kernels.nearest.on_numba import choose

        return choose(rows, books)
    halves = books.square().sum(dim=2)[:, None] / 2
    step = max(1, _SCRATCH.get(rows.device.type, _SCRATCH["cuda"]) // (count * ENTRIES))
    parts = (block.view(-1, count, width).transpose(0, 1) for block in rows.split(step))
    return torch.cat([torch.baddbmm(halves, part, books.mT, alpha=-1).min(dim=2).indices.T.byte() for part in parts])
