"""Dense operations on a batch of states, in float32. None of them waits for the host, as `eigh` and `svd` would."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from gpu_embed.kernels.transfer import upload

TINY = 1e-20
# Of the covariance's norm. It keeps rounding noise from being lifted when vectors span fewer dimensions than they have.
FLOOR = 4e-6
SHIFTS = 7  # of the rational approximation to a power; they leave an error below 1%


def per_branch(numbers: ArrayLike, device: torch.device) -> Tensor:
    """(branches,) -> (branches, 1, 1), to scale a batch of states."""
    return upload(np.asarray(numbers, np.float32)[..., None, None], device)


def stacked(blocks: Sequence[Tensor]) -> Tensor:
    """Blocks (rows, width) as one batch. A single one is not copied."""
    return blocks[0][None] if len(blocks) == 1 else torch.stack(list(blocks))


def unit_rows(vectors: Tensor) -> Tensor:
    return vectors / torch.linalg.vector_norm(vectors, dim=-1, keepdim=True).clamp_min_(1e-12)


def mean_length(vectors: Tensor) -> Tensor:
    """(branches, rows, width) -> (branches, 1, 1)."""
    return torch.linalg.vector_norm(vectors, dim=2, keepdim=True).mean(1, keepdim=True).clamp_min_(TINY)


def covariance(vectors: Tensor) -> Tensor:
    """(branches, rows, width) -> (branches, width, width), up to a factor."""
    mean = vectors.mean(1, keepdim=True)
    # A little of the mean stays in, or the matrix would be pure rounding noise when all rows are alike.
    return torch.bmm(vectors.mT, vectors).baddbmm_(mean.mT, mean, alpha=-0.999 * vectors.shape[1])


def inverse_power(matrices: Tensor, powers: Sequence[float]) -> Tensor:
    """Each positive semi-definite matrix to its power -p, up to a factor, as c + Σ_j w_j (C + t_j)^-1."""
    width, device = matrices.shape[-1], matrices.device
    weights = per_branch([_rational(power) for power in powers], device)  # (branches, 1 + SHIFTS, 1, 1)
    scaled = matrices / torch.linalg.vector_norm(matrices, dim=(1, 2), keepdim=True).clamp_min_(TINY)
    shifted = scaled[:, None].repeat(1, SHIFTS, 1, 1)
    shifted.diagonal(dim1=2, dim2=3).add_(upload(_shifts()[:, None].astype(np.float32), device))
    lower, failures = torch.linalg.cholesky_ex(shifted)
    # Where rounding left an eigenvalue below a shift, the smallest shift that suffices stands in.
    usable = torch.arange(SHIFTS, device=device).maximum(failures.count_nonzero(1)[:, None]).clamp_max_(SHIFTS - 1)
    lower = lower.gather(1, usable[..., None, None].expand_as(lower))
    roots = torch.linalg.solve_triangular(lower, torch.eye(width, dtype=lower.dtype, device=device), upper=False)
    result = torch.bmm((roots * weights[:, 1:]).flatten(1, 2).mT, roots.flatten(1, 2))
    result.diagonal(dim1=1, dim2=2).add_(weights[:, 0, 0].expand(-1, width))
    return result


def whitener(vectors: Tensor, powers: Sequence[float]) -> Tensor:
    """(branches, width, width): the covariance to the power -p. 0.5 whitens fully; below 0 it sharpens."""
    return inverse_power(covariance(vectors), powers)


def directions(vectors: Tensor, power: float) -> Tensor:
    """What is propagated: whitened rows of unit length, centred. (branches, rows, width).

    Whitening keeps repeated propagation from collapsing onto a few directions. Unit rows keep a small clique from
    taking a direction for itself, which is how plain eigenvectors waste most of theirs.
    """
    units = unit_rows(vectors)
    if power:
        units = torch.bmm(units, whitener(units, [power] * len(units)))
        units /= torch.linalg.vector_norm(units, dim=2, keepdim=True).clamp_min_(TINY)
    return units.sub_(units.mean(1, keepdim=True))


def orthonormal(columns: Tensor) -> Tensor:
    """Cholesky-QR of (..., rows, k), which batches on a GPU as `qr` does not. A column that adds nothing fades."""
    gram = columns.mT @ columns
    gram.diagonal(dim1=-2, dim2=-1).mul_(1 + 1e-6 * gram.shape[-1]).add_(TINY)  # by more than its rounding error
    return torch.linalg.solve_triangular(torch.linalg.cholesky_ex(gram).L.mT, columns, upper=True, left=False)


def _shifts() -> np.ndarray:
    return np.geomspace(FLOOR, 2, SHIFTS)


@cache
def _rational(power: float) -> np.ndarray:
    """(1 + SHIFTS,): c and the w_j, by least squares on the relative error over the eigenvalues' range."""
    values = np.append(0, np.geomspace(FLOOR / 10, 1, 200))[:, None]
    terms = np.hstack([np.ones_like(values), 1 / (values + _shifts())]) * (values + FLOOR) ** power
    scales = terms.max(axis=0)
    return np.linalg.lstsq(terms / scales, np.ones(len(values)), rcond=None)[0] / scales
