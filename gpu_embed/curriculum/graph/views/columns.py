"""The last steps of a view, which bring its columns to a common scale. All take and give (nodes, columns)."""

import torch
from torch import Tensor

from gpu_embed.algebra.dense import unit_rows
from gpu_embed.algebra.scaling import quantiles, ranks
from gpu_embed.algebra.svd import leading
from gpu_embed.curriculum.graph.views.fitted import FittedView

WAVES = 4
_NOISE = 1e-5  # of the values' size: less spread than this is rounding


def scaled(values: Tensor, fitted: FittedView) -> Tensor:
    """Centred, with a mean squared row length of 1."""
    mean = fitted.learn("mean", lambda: values.mean(0))
    centred = values - mean
    return centred.mul_(fitted.learn("scale", lambda: _inverse(centred.norm() / len(values) ** 0.5, mean.norm())))


def unit(values: Tensor, fitted: FittedView) -> Tensor:
    """For vectors whose direction is what counts."""
    return scaled(unit_rows(values), fitted)


def standard(values: Tensor, fitted: FittedView) -> Tensor:
    """For columns that each mean something of their own."""
    factors = fitted.learn("spread", lambda: _inverse(values.std(0, correction=0), values.mean(0).abs()))
    return scaled(values * factors, fitted)


def ranked(values: Tensor, fitted: FittedView) -> Tensor:
    return ranks(values, fitted.learn("quantiles", lambda: quantiles(values)))


def waves(values: Tensor, fitted: FittedView, width: int) -> Tensor:
    """Cosines of each column's quantiles, so that a linear model can tell the middle from both ends."""
    turns = torch.arange(1, WAVES + 1, dtype=torch.float32, device=values.device)
    cosines = (ranked(values, fitted)[..., None] * (torch.pi * turns)).cos_().div_(turns.sqrt())
    return narrowed(scaled(cosines.flatten(1), fitted), fitted, width)


def narrowed(values: Tensor, fitted: FittedView, width: int) -> Tensor:
    if values.shape[1] <= width:
        return values
    return scaled(values @ fitted.learn("axes", lambda: top_axes(values, width)), fitted)


def top_axes(values: Tensor, width: int) -> Tensor:
    """(columns, width at most): the strongest right singular vectors."""
    return leading(values.T @ values, width).vectors


def _inverse(spread: Tensor, size: Tensor) -> Tensor:
    return torch.where(spread > _NOISE * size + 1e-12, 1 / spread, 0)
