"""LQANR as the paper writes it, with every P_k held as a dense matrix: the peer and the oracle of the implicit fit."""

import numpy as np
import torch
from scipy import sparse
from sklearn.preprocessing import normalize

from gpu_embed.codes.options import LQANROptions
from gpu_embed.data.networks import AttributedNetwork
from gpu_embed.kernels.rounding import project
from gpu_embed.vectors.levels import LEVELS

# The settings behind the paper's tables, from the authors' published code. Its demo stops BlogCatalog after 2 rounds.
AUTHORS = {
    "cora": {"hops": "1..5", "rho": 3e-4, "r": 1.4, "iterations": 2},
    "citeseer": {"hops": "1..6", "rho": 3e-4, "r": 1.5, "iterations": 2},
    "blogcatalog": {"hops": "0..2", "rho": 4e-4, "r": 5, "iterations": 10},
}


def dense_hops(network: AttributedNetwork, hops: range, dtype: torch.dtype) -> list[torch.Tensor]:
    precision = torch.empty(0, dtype=dtype).numpy().dtype
    shift = normalize((network.adjacency + sparse.eye_array(len(network.ids))).astype(precision), "l1")
    matrices = [normalize(network.features.astype(precision)).toarray()]
    for _ in range(hops[-1]):
        matrices.append(shift @ matrices[-1])
    return [torch.from_numpy(matrix) for matrix in matrices[hops.start :]]


def dense_fit(
    network: AttributedNetwork, options: LQANROptions, dtype: torch.dtype
) -> tuple[np.ndarray, list[float], list[float]]:
    """The codes, the hop weights, and the objective after each round. Features are sparse, edges unweighted."""
    hops, identity = dense_hops(network, options.hop_range, dtype), torch.eye(options.dim, dtype=dtype)
    start = torch.empty(len(network.ids), options.dim)
    codes = start.uniform_(-1, 1, generator=torch.Generator().manual_seed(options.seed)).round().to(dtype)
    weights, dual, history = torch.full((len(hops),), 1 / len(hops), dtype=dtype), torch.ones_like(codes), []
    for _ in range(options.iterations):
        gram = codes.T @ codes
        factors = [
            torch.linalg.solve(alpha * gram + options.beta * identity, alpha * (codes.T @ hop))
            for alpha, hop in zip(weights, hops, strict=True)
        ]
        target = sum(alpha * (hop @ z.T) for alpha, hop, z in zip(weights, hops, factors, strict=True))
        coupling = sum(alpha * (z @ z.T) for alpha, z in zip(weights, factors, strict=True))
        rho, dual = (options.rho, dual) if options.rho else (coupling.trace() / options.dim, 0 * dual)
        inverse = torch.linalg.inv(coupling + rho * identity)
        for _ in range(options.admm_iterations):
            relaxed = (target + rho * (codes - dual)) @ inverse
            codes = project(relaxed + dual, LEVELS[options.levels])
            dual = dual + relaxed - codes
        residuals = (torch.addmm(hop, codes, z, alpha=-1) for hop, z in zip(hops, factors, strict=True))
        errors = torch.stack([residual.square_().sum() for residual in residuals])
        weights = (errors / errors.min()) ** (-1 / (options.r - 1))
        weights /= weights.sum()
        history.append(float(weights @ errors + options.beta * sum(z.square().sum() for z in factors)))
    return codes.to(torch.int8).numpy(), weights.tolist(), history
