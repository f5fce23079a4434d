"""Keeping a node's own features apart from its neighbours', where linked nodes differ and a sum would blur both."""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from gpu_embed.algebra.scaling import scaled
from gpu_embed.algebra.svd import leading
from gpu_embed.codes.hops import HopOperator
from gpu_embed.codes.inputs import Inputs
from gpu_embed.data.networks import AttributedNetwork
from gpu_embed.kernels.blocks import gram

PARTS = 3  # the node's features, one hop, and all hops
_PAIRS, _PAIR_CELLS = 4000, 2**18  # the most edges, and feature values, from which likeness is estimated
_ALIKE = 0.5  # below it, features that are few enough to fit side by side are kept apart
_NOISE = 4  # standard errors by which likeness must be negative, for features that then lose detail
_POWER = -0.5  # of the singular values: the parts overlap, and what tells them apart is small


def own_rank(network: AttributedNetwork, inputs: Inputs, dim: int) -> int:
    """The columns that each part gets, or 0 if the features are best smoothed together."""
    columns, edges = len(inputs.feature_ids), network.adjacency
    if inputs.feature_scale is None or inputs.link_scale is not None or not edges.nnz or dim < PARTS:
        return 0
    pairs = min(_PAIRS, max(500, _PAIR_CELLS * len(network.ids) // inputs.size(network)[1]))
    random = np.random.default_rng(0)
    picks = random.integers(edges.nnz, size=pairs)
    ends = np.searchsorted(edges.indptr, picks, side="right") - 1, edges.indices[picks]
    first, second = (sparse.csr_array(scaled(network.features[end], inputs.feature_scale)) for end in ends)
    linked, shuffled = ((first * other).sum(axis=1) for other in (second, second[random.permutation(pairs)]))
    # Likeness: how much nearer linked nodes are than random ones, in standard deviations of the latter.
    likeness = (linked.mean() - shuffled.mean()) / max(shuffled.std(), 1e-6)
    bar = _ALIKE if PARTS * columns <= dim else -_NOISE * (2 / min(pairs, edges.nnz / 2)) ** 0.5
    return min(columns, dim // PARTS) if likeness < bar else 0


def parts(operator: HopOperator, projection: Tensor, last_hop: int) -> Tensor:
    """[X W, S X W, F W], (n, 3 rank)."""
    return torch.cat([*operator.powers(projection, range(2)), operator.smoothed(projection, last_hop)], dim=1)


def mixing(rows: Tensor) -> Tensor:
    """From the parts to their principal components, once each part has the same variance."""
    moments = gram(rows, centre=True)
    variances = moments.diagonal().view(PARTS, -1).sum(dim=1).clamp(min=1e-30)
    scales = variances.rsqrt().repeat_interleave(len(moments) // PARTS)[:, None]
    return (scales / scales[0]).float() * leading(scales * moments * scales.T, len(moments)).weighted(_POWER)
