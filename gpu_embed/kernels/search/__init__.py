"""Exact top-k search, best first and ties by row number.

Codes are (planes, words, rows) int64. Plane 0 marks the negative values and plane p those of magnitude 2^(p-1); codes
of one plane are ±1. Their key is the dot product, or for the cosine dot·|dot| / |row|². That is one division of whole
numbers, so equal cosines get equal keys on every back end. Keys are ranked in a type that keeps unequal ones apart, and
returned as float32.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch

from gpu_embed.kernels.backend import Backend, verified
from gpu_embed.kernels.precision import plain_torch
from gpu_embed.kernels.search import on_torch
from gpu_embed.kernels.search.check import triton_error

_QUERIES = 256  # in a batch: enough to pay for reading the rows, few enough for Ctrl-C
_CANDIDATES = 2**18  # queries × k in a batch

Found = tuple[np.ndarray, np.ndarray]  # keys and rows, both (queries, k)


def search_codes(
    backend: Backend,
    planes: torch.Tensor,
    queries: np.ndarray,
    dim: int,
    k: int,
    cosine: bool,
    allowed: np.ndarray | None,
) -> Found:
    """`queries` are packed like `planes`. `allowed` masks the rows, and leaves at least k."""
    backend = verified(backend, "search", triton_error, len(planes), dim, cosine, allowed is not None)
    search: Callable[..., Found]
    if backend.name == "numba":
        from gpu_embed.kernels.search import on_numba

        search = partial(on_numba.top_codes, planes.numpy(), allowed=allowed)
    elif backend.name == "triton":
        from gpu_embed.kernels.search import on_triton

        search = partial(_through_torch, on_triton.top_codes, planes, allowed=_beside(allowed, planes))
    else:
        search = partial(_through_torch, on_torch.top_codes, planes, allowed=_beside(allowed, planes))

    def batch(rows: slice) -> Found:
        return search(np.ascontiguousarray(queries[:, :, rows]), dim=dim, k=k, cosine=cosine)

    return _in_batches(batch, queries.shape[2], k)


def search_floats(
    vectors: torch.Tensor, queries: np.ndarray, k: int, scales: torch.Tensor | None, allowed: np.ndarray | None
) -> Found:
    """Keys are dot products, times each row's scale. This is a matrix product, so torch serves every back end."""
    search = partial(_through_torch, on_torch.top_floats, vectors, allowed=_beside(allowed, vectors))
    return _in_batches(lambda rows: search(queries[rows], k=k, scales=scales), len(queries), k)


def search_tables(
    backend: Backend,
    codes: torch.Tensor,
    queries: np.ndarray,
    tables_of: Callable[[np.ndarray], np.ndarray],
    k: int,
    lengths: np.ndarray,
    scales: np.ndarray | None,
    allowed: np.ndarray | None,
) -> Found:
    """`codes` are (rows, bytes) uint8, and `tables_of` gives some queries' tables, (books, queries, 256) float32.

    A key is the sum of the entries that a row's bytes pick, times the `lengths` (factors, 256) that its remaining bytes
    pick. `scales` (rows,) take the lengths' place.
    """
    search: Callable[..., Found]
    if backend.name == "numba":
        from gpu_embed.kernels.search.tables import top_tables

        search = partial(top_tables, codes.numpy(), lengths=lengths, scales=scales, allowed=allowed)
    else:
        there: dict[str, Any] = {"lengths": _beside(lengths, codes), "scales": _beside(scales, codes)}
        search = partial(_through_torch, on_torch.top_tables, codes, allowed=_beside(allowed, codes), **there)
    return _in_batches(lambda rows: search(tables_of(queries[rows]), k=k), len(queries), k)


def _beside(array: np.ndarray | None, stored: torch.Tensor) -> torch.Tensor | None:
    return None if array is None else torch.from_numpy(array).to(stored.device)


def _through_torch(top: Callable, stored: torch.Tensor, queries: np.ndarray, **settings: object) -> Found:
    with plain_torch():
        keys, rows = top(stored, torch.from_numpy(queries).to(stored.device), **settings)
    return keys.cpu().numpy(), rows.cpu().numpy()


def _in_batches(search: Callable[[slice], Found], count: int, k: int) -> Found:
    keys, rows = np.empty((count, k), np.float32), np.empty((count, k), np.int64)
    if k:
        step = max(1, min(_QUERIES, _CANDIDATES // k))
        for start in range(0, count, step):
            batch = slice(start, start + step)
            keys[batch], rows[batch] = search(batch)
    return keys, rows
