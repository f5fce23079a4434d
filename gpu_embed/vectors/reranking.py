"""Exact scores from the original rows, and the check that those are the rows behind the codes."""

import numpy as np

from gpu_embed.errors import InputError
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.blocks import CPU
from gpu_embed.kernels.precision import plain_torch
from gpu_embed.kernels.tables import pair_sums
from gpu_embed.vectors.codebooks import Codebooks
from gpu_embed.vectors.embedding import inverse_lengths


def exact_scores(
    matrix: np.ndarray, queries: np.ndarray, rows: np.ndarray, unit: bool, backend: Backend
) -> tuple[np.ndarray, np.ndarray]:
    """Of each query with its own `rows` (queries, count), at `unit` length or as they are; and those rows' lengths."""
    scores, squares = pair_sums(np.asarray(matrix), queries, rows, backend)
    lengths = np.sqrt(squares)
    if (tiny := lengths < 1e-15).any():  # their squares are too small for float32
        lengths[tiny] = np.linalg.norm(matrix[rows[tiny]].astype(np.float64), axis=1)
    if not np.isfinite(scores).all():
        raise InputError(f"The originals must be finite, but row {rows[~np.isfinite(scores)][0]} gives no score.")
    return (scores / lengths.clip(min=1e-37), np.ones_like(lengths)) if unit else (scores, lengths)


@plain_torch()
def strangers(originals: np.ndarray, codes: np.ndarray, books: Codebooks, unit: bool) -> np.ndarray:
    """Which rows their codes were not made from: a new code would fit them far better."""
    rows = originals.astype(np.float32)
    lengths = np.linalg.norm(rows.astype(np.float64), axis=1)
    chosen, sizes = books.choose(rows, lengths, Backend("torch", CPU))
    versions = [rows, books.decode(codes), books.decode(books.with_factors(chosen, lengths / sizes)[0])]
    rows, stored, fresh = (each * inverse_lengths(each if unit else rows)[:, None] for each in versions)
    errors = np.linalg.norm([rows - stored, rows - fresh], axis=2)
    return (errors[0] > 1.5 * errors[1] + 0.01) | (lengths == 0)
