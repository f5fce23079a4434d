"""The sparse product on the CPU. Each output row is summed alone and in a fixed order, so its bytes never vary."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from gpu_embed.kernels.jit import compiled, prefetch
from gpu_embed.kernels.threads import in_parallel

_WORK_PER_TASK = 1 << 22  # multiply-adds: enough to hide a thread's start, and short enough for Ctrl-C
_AHEAD = 8  # entries between a row's prefetch and its use
_LINE = 16  # floats in a cache line
_CACHED = 1 << 18  # floats that stay in the second-level cache without help


@compiled
def _multiply_rows(
    values: np.ndarray, columns: np.ndarray, starts: np.ndarray, dense: np.ndarray, out: np.ndarray, keep: bool
) -> None:
    width = dense.shape[1]
    fetched = starts[0] if dense.size > _CACHED else starts[-1]
    for row in range(len(out)):
        total, entry, stop = out[row], starts[row], starts[row + 1]
        if not keep:
            total[:] = 0
        while entry < stop:
            while fetched < min(entry + _AHEAD, starts[-1]):
                for offset in range(0, width + _LINE - 1, _LINE):
                    prefetch(dense, columns[fetched] * width + offset)  # type: ignore[call-arg]
                fetched += 1
            if entry + 4 <= stop:  # four rows at once: a quarter of the loads and stores of `total`
                a, b = dense[columns[entry]], dense[columns[entry + 1]]
                c, d = dense[columns[entry + 2]], dense[columns[entry + 3]]
                wa, wb, wc, wd = values[entry], values[entry + 1], values[entry + 2], values[entry + 3]
                for j in range(width):
                    total[j] = total[j] + wa * a[j] + wb * b[j] + wc * c[j] + wd * d[j]
                entry += 4
            else:
                a, wa = dense[columns[entry]], values[entry]
                for j in range(width):
                    total[j] += wa * a[j]
                entry += 1


def multiply(
    values: np.ndarray, columns: np.ndarray, starts: np.ndarray, dense: Tensor, add_to: Tensor | None
) -> Tensor:
    """The product of a CSR matrix with `dense`, in a new tensor or added to `add_to`."""
    rows, width = len(starts) - 1, dense.shape[1]
    result = torch.empty(rows, width, dtype=torch.float32) if add_to is None else add_to
    source, out = dense.numpy(), result.numpy()
    cuts = np.searchsorted(starts, np.arange(0, len(values), max(1, _WORK_PER_TASK // width), dtype=starts.dtype))

    def work(bounds: tuple[int, int]) -> None:
        first, last = bounds
        _multiply_rows(values, columns, starts[first : last + 1], source, out[first:last], add_to is not None)

    in_parallel(work, pairwise(sorted({*cuts.tolist(), rows})))
    return result
