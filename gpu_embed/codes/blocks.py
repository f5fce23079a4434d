"""Row blocks, so that no temporary grows with the network."""

from collections.abc import Iterator

import torch

CPU = torch.device("cpu")


def block_cells(device: torch.device) -> int:
    """A block fits the CPU's caches, or gives a GPU enough work for each launch."""
    return 1 << 18 if device.type == "cpu" else 1 << 25


def row_blocks(rows: int, width: int, *, device: torch.device = CPU) -> Iterator[slice]:
    size = max(256, block_cells(device) // max(width, 1))
    return (slice(start, min(start + size, rows)) for start in range(0, rows, size))
