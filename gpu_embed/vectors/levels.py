"""The values that a code may take, and their packing into bit planes."""

import numpy as np

from gpu_embed.errors import InputError

LEVELS: dict[int, tuple[int, ...]] = {2: (-1, 1), 3: (-1, 0, 1), 5: (-2, -1, 0, 1, 2), 7: (-4, -2, -1, 0, 1, 2, 4)}
WORD = 64


def magnitudes(levels: int) -> tuple[int, ...]:
    """The magnitudes that get a plane beside the sign's. One-bit codes need none."""
    return () if levels == 2 else tuple(level for level in LEVELS[levels] if level > 0)


def pack(values: np.ndarray, levels: int) -> np.ndarray:
    """(rows, dim) levels to (planes, words, rows) int64. Plane 0 marks negatives, plane p the magnitude 2^(p-1)."""
    sizes = np.abs(values)
    marks = [values < 0, *(sizes == size for size in magnitudes(levels))]
    valid = sizes == 1 if levels == 2 else np.logical_or.reduce([sizes == 0, *marks[1:]])
    if not valid.all():
        allowed = ", ".join(map(str, LEVELS[levels]))
        raise InputError(f"Codes with {levels} levels hold only {allowed}, not {values[~valid][0]}.")
    count, dim = values.shape
    octets = np.zeros((len(marks), count, -(-dim // WORD) * 8), np.uint8)
    for plane, marked in zip(octets, marks, strict=True):
        plane[:, : -(-dim // 8)] = np.packbits(marked, axis=1, bitorder="little")
    return np.ascontiguousarray(octets.view(np.int64).transpose(0, 2, 1))


def unpack(planes: np.ndarray, dim: int) -> np.ndarray:
    """The inverse of `pack`, as int8."""
    octets = np.ascontiguousarray(planes.transpose(0, 2, 1)).view(np.uint8)
    negative, *marks = np.unpackbits(octets, axis=2, count=dim, bitorder="little").view(np.int8)
    sizes = sum(marked << shift for shift, marked in enumerate(marks)) if marks else 1
    return (1 - 2 * negative) * sizes
