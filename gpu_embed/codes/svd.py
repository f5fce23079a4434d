"""A randomized SVD (Halko, Martinsson and Tropp, 2011) that keeps only the short side, (f, w), between passes."""

import torch
from torch import Tensor

from gpu_embed.codes.blocks import row_blocks
from gpu_embed.codes.hops import HopOperator

_NEGLIGIBLE = 1e-6  # of the largest eigenvalue of FᵀF: float32's noise


def power_pass(
    operator: HopOperator, last_hop: int, centre: bool, image: Tensor, rough: bool = False, tail: float = 1
) -> tuple[Tensor, Tensor]:
    """With Q an orthonormal basis of `image`: FᵀF Q (f, w), and Qᵀ FᵀF Q (w, w). `centre` centres F's columns."""
    basis = torch.linalg.qr(image).Q.contiguous()
    rows = operator.smoothed(basis, last_hop, rough, tail)
    if centre:
        rows -= rows.mean(dim=0)
    image = operator.smoothed_transposed(rows, last_hop, rough, tail)
    return image, basis.T @ image


def right_vectors(image: Tensor, core: Tensor, rank: int, power: float) -> Tensor:
    """F's leading right singular vectors, (f, rank), each times its relative singular value to the given power."""
    values, vectors = torch.linalg.eigh(core.double())
    whitening = vectors * torch.where(values > _NEGLIGIBLE * values[-1].abs(), values.rsqrt(), 0)
    # This is Fᵀ U, for an orthonormal basis U of F Q.
    right, singular, _ = torch.linalg.svd(image @ whitening.float(), full_matrices=False)
    relative = singular[:rank] / singular[0]
    return (right[:, :rank] * torch.where(relative**2 > _NEGLIGIBLE, relative**power, 0)).contiguous()


def gram(rows: Tensor, centre: bool) -> Tensor:
    """(w, w) float64, of a tall matrix (n, w)."""
    mean = rows.mean(dim=0) * centre
    total = rows.new_zeros(len(mean), len(mean), dtype=torch.float64)
    for block in row_blocks(*rows.shape, device=rows.device):
        centred = rows[block] - mean
        total += centred.T @ centred
    return total


def leading(gram: Tensor, rank: int, power: float) -> Tensor:
    """Like `right_vectors`, for a matrix that is known by its Gram matrix."""
    values, vectors = (each.flip(-1)[..., :rank] for each in torch.linalg.eigh(gram))
    relative = values / values[0]
    return (vectors * torch.where(relative > _NEGLIGIBLE, relative ** (power / 2), 0)).float()
