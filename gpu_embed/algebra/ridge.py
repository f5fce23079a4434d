"""Ridge regression by Cholesky factors. Nothing here waits for the host, as `solve` and `inv` would."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import pad

from gpu_embed.algebra.dense import per_branch, unit_rows

RIDGE = 0.5  # what a linear SVM with C = 1 has


def solve(gram: Tensor, right: Tensor, penalty: Tensor | float) -> Tensor:
    """(XᵀX + λI)^-1 `right`, from `gram` (..., d, d) and `right` (..., d, k). λ is a number, or one for each column."""
    shifted = gram.clone()
    shifted.diagonal(dim1=-2, dim2=-1).add_(penalty)
    lower = torch.linalg.cholesky_ex(shifted).L
    half = torch.linalg.solve_triangular(lower, right, upper=False)
    return torch.linalg.solve_triangular(lower.mT, half, upper=True)


def ridge_inputs(vectors: Tensor) -> Tensor:
    """(..., d) -> (..., d + 1): unit length, and a column for the bias."""
    return pad(unit_rows(vectors), (0, 1), value=1.0)


def ridge_fit(inputs: Tensor, targets: Tensor) -> Tensor:
    """(branches, rows, d) and (rows, classes) -> the weights (branches, d, classes)."""
    return solve(inputs.mT @ inputs, inputs.mT @ targets, RIDGE)


def held_out_scores(inputs: Tensor, targets: Tensor, ridges: Sequence[float]) -> Tensor:
    """(branches, ridges, rows, classes) from ridge models of `targets` on the first rows of `inputs`.

    Each of those rows is scored by the model of all the others, in closed form.
    """
    known, identity = inputs[:, : len(targets)], torch.eye(inputs.shape[2], dtype=inputs.dtype, device=inputs.device)
    grams = torch.addcmul(torch.bmm(known.mT, known)[:, None], identity, per_branch(ridges, inputs.device))
    # R Rᵀ = (XᵀX + λI)^-1, which itself would need float64.
    roots = torch.linalg.solve_triangular(torch.linalg.cholesky_ex(grams).L.mT, identity, upper=True)
    weights = roots @ (roots.mT @ (known.mT @ targets)[:, None])
    # All ridges side by side in one product, which a broadcast would pay for with a copy of the rows for each.
    white, scores = (
        torch.bmm(rows, each.transpose(1, 2).flatten(2)).unflatten(2, (len(ridges), -1))
        for rows, each in ((known, roots), (inputs, weights))
    )
    leverage = torch.linalg.vector_norm(white, dim=3, keepdim=True).square_().transpose(1, 2)
    scores = scores.transpose(1, 2).contiguous()
    scores[:, :, : len(targets)].addcmul_(leverage, targets, value=-1).div_(1 - leverage)
    return scores
