"""Float vectors under the user's ids."""

from functools import cached_property
from typing import Any

import numpy as np
import torch

from gpu_embed.errors import InputError
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.search import search_floats
from gpu_embed.vectors.base import Vectors, as_matrix


def finite_floats(values: Any, what: str) -> np.ndarray:
    matrix = np.require(as_matrix(values, what), np.float32, ["C", "W"])
    if matrix.size and not np.isfinite([matrix.min(), matrix.max()]).all():
        raise InputError(f"{what} must be finite, but row {np.isfinite(matrix).all(axis=1).argmin()} is not.")
    return matrix


def inverse_lengths(matrix: np.ndarray) -> np.ndarray:
    """Zero for a zero row, whose cosine with anything is then 0."""
    lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix, dtype=np.float64))
    return np.divide(1, lengths, out=np.zeros(len(matrix)), where=lengths > 1e-38).astype(np.float32)


class Embedding(Vectors):
    """A row of float32 `vectors` for each of the `ids`.

    Only rows with the same `fingerprint` are taken to share a space. Search skips those whose `evidence` is False.

    >>> embedding = ge.Embedding(["Up", "Us"], [[0.1, 0.9], [0.8, 0.2]])
    """

    _row_axis = 0

    def __init__(self, ids: Any, vectors: Any, *, fingerprint: str = "", evidence: np.ndarray | None = None) -> None:
        matrix = finite_floats(vectors, "Vectors")
        self._fill(ids, matrix, matrix.shape[1], fingerprint, evidence)

    @property
    def vectors(self) -> np.ndarray:
        return self._data

    @cached_property
    def _scales(self) -> torch.Tensor:
        return torch.from_numpy(inverse_lengths(self._data))

    def _top(
        self, queries: np.ndarray, k: int, metric: str, allowed: np.ndarray | None, backend: Backend
    ) -> tuple[np.ndarray, np.ndarray]:
        queries, rows = finite_floats(queries, "Queries"), self._on(backend.device)
        if metric == "dot":
            return search_floats(rows, queries, k, None, allowed)
        units = queries * inverse_lengths(queries)[:, None]
        scores, found = search_floats(rows, units, k, self._scales.to(backend.device), allowed)
        return scores.clip(-1, 1), found
