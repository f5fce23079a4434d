"""Coordinate descent on the CPU. It keeps each row's slope up to date, so only a change costs more than a glance."""

import numpy as np

from gpu_embed.kernels.jit import compiled
from gpu_embed.kernels.threads import in_parallel

_ROWS_PER_TASK = 512


@compiled
def _descend(
    codes: np.ndarray, slopes: np.ndarray, coupling: np.ndarray, reach: np.ndarray, levels: np.ndarray, sweeps: int
) -> None:
    half_gap = 1.0 if len(levels) == 2 else 0.5
    for row in range(len(codes)):
        code, slope = codes[row], slopes[row]
        for _ in range(sweeps):
            moved = False
            for j in range(len(code)):
                step = slope[j] * reach[j]
                outward = abs(code[j]) == levels[-1] and step * code[j] > 0
                if (abs(step) <= half_gap) | outward:
                    continue
                wanted, nearest = code[j] + step, code[j]
                for level in levels:
                    if abs(level - wanted) < abs(nearest - wanted):
                        nearest = level
                if nearest != code[j]:
                    change, code[j], moved = nearest - code[j], nearest, True
                    for i in range(len(code)):
                        slope[i] -= change * coupling[j, i]
            if not moved:
                break


def descend_rows(
    codes: np.ndarray, slopes: np.ndarray, coupling: np.ndarray, reach: np.ndarray, levels: np.ndarray, sweeps: int
) -> None:
    """Update `codes` and `slopes` (t - b M) in place. `reach` is 1 / diag(M)."""
    blocks = (slice(start, start + _ROWS_PER_TASK) for start in range(0, len(codes), _ROWS_PER_TASK))
    in_parallel(lambda rows: _descend(codes[rows], slopes[rows], coupling, reach, levels, sweeps), blocks)
