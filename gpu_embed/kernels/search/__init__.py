"""Exact top-k search, best first and ties by row number.

Codes are (planes, words, rows) int64. Plane 0 marks the negative values and plane p those of magnitude 2^(p-1); codes
of one plane are ±1. Their key is the dot product, or for the cosine dot·|dot| / |row|². That is one division of whole
numbers, so equal cosines get equal keys on every back end. Keys are ranked in a type that keeps unequal ones apart, and
returned as float32.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch

from gpu_embed.kernels.backend import Backend, verified
from gpu_embed.kernels.precision import plain_torch
from gpu_embed.kernels.search import on_torch
from gpu_embed.kernels.search.check import triton_error
from gpu_embed.kernels.transfer import upload

QUERIES = 256  # in a batch: enough to pay for reading the rows, few enough for Ctrl-C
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

    return in_batches(batch, queries.shape[2], k)


def search_floats(
    vectors: torch.Tensor, queries: np.ndarray, k: int, scales: torch.Tensor | None, allowed: np.ndarray | None
) -> Found:
    """Keys are dot products, times each row's scale. This is a matrix product, so torch serves every back end."""
    search = partial(_through_torch, on_torch.top_floats, vectors, allowed=_beside(allowed, vectors))
    return in_batches(lambda rows: search(queries[rows], k=k, scales=scales), len(queries), k)


def _beside(array: np.ndarray | None, stored: torch.Tensor) -> torch.Tensor | None:
    return None if array is None else upload(array, stored.device)


def _through_torch(top: Callable, stored: torch.Tensor, queries: np.ndarray, **settings: object) -> Found:
    with plain_torch():
        keys, rows = top(stored, upload(queries, stored.device), **settings)
    return keys.cpu().numpy(), rows.cpu().numpy()


def in_batches(search: Callable[[slice], Sequence[np.ndarray]], count: int, k: int, most: int = QUERIES) -> Found:
    keys, rows = np.empty((count, k), np.float32), np.empty((count, k), np.int64)
    if k:
        step = max(1, min(most, QUERIES, _CANDIDATES // k))
        for start in range(0, count, step):
            batch = slice(start, start + step)
            keys[batch], rows[batch] = search(batch)
    return keys, rows
