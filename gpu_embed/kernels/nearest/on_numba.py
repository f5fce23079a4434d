"""The choice of entries on the CPU. A book stays in the first-level cache while a block of rows passes it."""

import numpy as np
import torch
from torch import Tensor

from gpu_embed.kernels.jit import compiled
from gpu_embed.kernels.threads import in_parallel

_ROWS_PER_TASK = 256


@compiled
def _choose(rows: np.ndarray, books: np.ndarray, chosen: np.ndarray) -> None:
    count, width, entries = books.shape
    costs = np.empty(entries, np.float32)
    ranks = costs.view(np.int32)
    for book in range(count):
        for row in range(len(rows)):
            for entry in range(entries):
                costs[entry] = 0
            for column in range(width):
                value = rows[row, book * width + column]
                for entry in range(entries):
                    error = value - books[book, column, entry]
                    costs[entry] += error * error
            # Positive floats sort as their bits do. With the entry in the lowest byte, a vectorised minimum finds it.
            least = np.int32(2**31 - 1)
            for entry in range(entries):
                least = min(least, np.int32(ranks[entry] & -256 | entry))
            chosen[row, book] = least & 255


def choose(rows: Tensor, books: Tensor) -> Tensor:
    values, entries = (each.contiguous().numpy() for each in (rows, books.mT))
    chosen = np.empty((len(rows), len(books)), np.int32)
    blocks = (slice(start, start + _ROWS_PER_TASK) for start in range(0, len(rows), _ROWS_PER_TASK))
    in_parallel(lambda block: _choose(values[block], entries, chosen[block]), blocks)
    return torch.from_numpy(chosen)
