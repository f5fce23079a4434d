"""The Triton search's self-check: a few queries against the torch specification on the CPU."""

import numpy as np
import torch

from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.precision import plain_torch
from gpu_embed.kernels.search import on_torch

_QUERIES = 3  # no multiple of those that share a program


def _random_planes(random: np.random.Generator, bits: int, dim: int, count: int) -> torch.Tensor:
    magnitudes = random.integers(bits, size=(count, dim))  # the plane of each value; 0 for a zero
    negative = (random.random((count, dim)) < 0.5) & ((magnitudes > 0) | (bits == 1))
    marks = np.stack([negative, *(magnitudes == plane for plane in range(1, bits))])
    octets = np.packbits(np.pad(marks, ((0, 0), (0, 0), (0, -dim % 64))), axis=2, bitorder="little")
    return torch.from_numpy(octets.view(np.int64).transpose(0, 2, 1).copy())


@plain_torch()
def triton_error(backend: Backend, bits: int, dim: int, cosine: bool, masked: bool) -> float:
    """The share of results that differ. The width is made odd, within the same words, so the kernel is the same."""
    from gpu_embed.kernels.search import on_triton

    random, count, dim = np.random.default_rng(0), 2 * on_triton.TILE + 45, dim - 1 + dim % 2
    planes, queries = (_random_planes(random, bits, dim, size) for size in (count, _QUERIES))
    allowed = torch.from_numpy(random.random(count) < 0.7) if masked else None
    planes_there, queries_there = planes.to(backend.device), queries.to(backend.device)
    allowed_there = None if allowed is None else allowed.to(backend.device)
    shares = []
    for k in (1, count // 2):  # the choice of a tile, and the keys of most rows
        keys, rows = on_torch.top_codes(planes, queries, dim=dim, k=k, cosine=cosine, allowed=allowed)
        found = on_triton.top_codes(planes_there, queries_there, dim=dim, k=k, cosine=cosine, allowed=allowed_there)
        shares.append(float(((found[0].cpu() != keys) | (found[1].cpu() != rows)).float().mean()))
    return max(shares)
