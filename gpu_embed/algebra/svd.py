"""A randomized SVD (Halko, Martinsson and Tropp, 2011) of a matrix M that is known only by its products.

`power_rounds` finds a few columns that span M's leading right singular vectors, and `leading` finds those among them.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from gpu_embed.algebra.dense import inverse_power, orthonormal

_NEGLIGIBLE = 1e-6  # of the largest eigenvalue: float32's noise
_SPARE_COLUMNS, _ROUNDS = 10, 5  # of `host_svd`


class Spectrum(NamedTuple):
    """Of MᵀM: M's squared singular values, and its right singular vectors."""

    values: Tensor  # (rank,), falling; 0 where they are noise
    vectors: Tensor  # (columns, rank)

    def weighted(self, power: float) -> Tensor:
        """Each vector times its singular value, as a share of the largest, to this power. Those of noise are zero."""
        return (self.vectors * torch.where(self.values > 0, (self.values / self.values[0]) ** (power / 2), 0)).float()


def whitening(values: Tensor, power: float) -> Tensor:
    """(columns, columns). With 0.5, the product's columns are about orthonormal."""
    gram = values.T @ values
    return inverse_power(gram[None], [power])[0] / torch.linalg.matrix_norm(gram).sqrt().clamp_min(1e-12)


def power_rounds(gram: Callable[[Tensor], Tensor], basis: Tensor, rounds: int, *, exact: bool = False) -> Tensor:
    """A better `basis` (columns, width), where `gram` multiplies by MᵀM.

    It is orthonormal if `exact`. Otherwise it is so within 1%, may be a batch, and lets very weak directions fade.
    """
    for _ in range(rounds):
        basis = gram(basis)
        basis = torch.linalg.qr(basis).Q.contiguous() if exact else orthonormal(basis)
    return basis


def leading(gram: Tensor, rank: int) -> Spectrum:
    """Of a small MᵀM."""
    try:
        values, vectors = torch.linalg.eigh(gram)
    except torch.linalg.LinAlgError:  # float32 may not converge where many columns are zero, as for tiny relations
        values, vectors = (each.to(gram.dtype) for each in torch.linalg.eigh(gram.double()))
    values, vectors = values.flip(0)[:rank], vectors.flip(1)[:, :rank]
    return Spectrum(values * (values > _NEGLIGIBLE * values[0]), vectors)


def host_svd(matrix: np.ndarray | sparse.sparray, rank: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest singular values, and the right vectors (columns, rank at most)."""
    shape = matrix.shape[1], min(rank + _SPARE_COLUMNS, *matrix.shape)
    noise = torch.from_numpy(np.random.default_rng(seed).standard_normal(shape).astype(matrix.dtype))
    basis = power_rounds(lambda each: torch.from_numpy(matrix.T @ (matrix @ each.numpy())), noise, _ROUNDS, exact=True)
    rows = matrix @ basis.numpy()
    values, turns = leading(torch.from_numpy(rows.T @ rows), rank)
    return values.sqrt().numpy(), basis.numpy() @ turns.numpy()
