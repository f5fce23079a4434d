"""Row blocks, so that no temporary grows with the data."""

from collections.abc import Iterator

import torch
from torch import Tensor

CPU = torch.device("cpu")


def block_cells(device: torch.device) -> int:
    """A block fits the CPU's caches, or gives a GPU enough work for each launch."""
    return 1 << 18 if device.type == "cpu" else 1 << 25


def row_blocks(rows: int, width: int, *, device: torch.device = CPU, least: int = 256) -> Iterator[slice]:
    size = max(least, block_cells(device) // max(width, 1))
    return (slice(start, min(start + size, rows)) for start in range(0, rows, size))


def gram(rows: Tensor, centre: bool = False) -> Tensor:
    """(w, w) float64, of a tall matrix (n, w)."""
    mean = rows.mean(dim=0) if centre else 0
    total = rows.new_zeros(rows.shape[1], rows.shape[1], dtype=torch.float64)
    for block in row_blocks(*rows.shape, device=rows.device):
        centred = rows[block].float() - mean
        total += centred.T @ centred
    return total
