"""Low-bit codes under the user's ids, packed in bit planes."""

from typing import Any, Self

import numpy as np

from gpu_embed.errors import InputError
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.blocks import row_blocks
from gpu_embed.kernels.search import search_codes
from gpu_embed.vectors.base import Vectors, as_matrix
from gpu_embed.vectors.levels import LEVELS, WORD, magnitudes, pack, unpack


class Codes(Vectors):
    """A code for each id, in 1, 2, 3 or 4 bits a dimension at 2, 3, 5 or 7 levels. Make them with `from_values`."""

    _row_axis = 2

    @classmethod
    def from_values(
        cls, ids: Any, values: Any, levels: int, *, fingerprint: str = "", evidence: np.ndarray | None = None
    ) -> Self:
        """Return a code for each of the `ids`, from (nodes, dim) `values`.

        With 2 `levels` the values are ±1. With 3 they may also be 0, with 5 also ±2, and with 7 also ±4.
        `fingerprint` and `evidence` are as for an `Embedding`.

        >>> codes = ge.Codes.from_values(["Up", "Us"], [[1, 0, -1], [0, 1, 1]], levels=3)
        """
        if levels not in LEVELS:
            raise InputError(f"levels must be one of {', '.join(map(str, LEVELS))}, not {levels!r}.")
        matrix = as_matrix(values, "Codes")
        count, dim = matrix.shape
        planes = np.empty((1 + len(magnitudes(levels)), -(-dim // WORD), count), np.int64)
        for rows in row_blocks(count, dim):
            planes[:, :, rows] = pack(matrix[rows], levels)
        codes = cls.__new__(cls)
        codes._fill(ids, planes, dim, fingerprint, evidence)
        return codes

    @property
    def bits(self) -> int:
        """Bits for each dimension."""
        return len(self._data)

    @property
    def levels(self) -> int:
        return tuple(LEVELS)[self.bits - 1]

    @property
    def vectors(self) -> np.ndarray:
        """The levels as int8, unpacked anew on each use."""
        values = np.empty((len(self), self.dim), np.int8)
        for rows in row_blocks(len(self), self.dim):
            values[rows] = unpack(self._data[:, :, rows], self.dim)
        return values

    def _facts(self) -> list[str]:
        nodes, dimensions, *rest = super()._facts()
        return [nodes, dimensions, f"{self.levels} levels", *rest]

    def _top(
        self, queries: np.ndarray, k: int, metric: str, allowed: np.ndarray | None, backend: Backend
    ) -> tuple[np.ndarray, np.ndarray]:
        by_cosine = metric == "cosine" and self.levels > 2  # one-bit codes are all of one length
        packed = pack(queries, self.levels)
        keys, rows = search_codes(backend, self._on(backend.device), packed, self.dim, k, by_cosine, allowed)
        if metric != "cosine":
            return (keys if metric == "dot" else (self.dim - keys) / 2).astype(np.int32), rows
        if not by_cosine:
            return (keys / self.dim).astype(np.float32), rows
        squares = np.square(queries, dtype=np.float64).sum(axis=1, keepdims=True).clip(min=1)
        return (np.sign(keys) * np.sqrt(np.abs(keys) / squares)).astype(np.float32), rows
