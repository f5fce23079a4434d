"""node2vec on one edge type, or on several with a weight for each (section 5.1.2 of the curriculum paper)."""

import math

import numpy as np
import torch
from scipy import sparse

from gpu_embed.data.networks import StarNetwork
from gpu_embed.data.weights import damped
from gpu_embed.errors import InputError, suggestion
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.line import Branch, LineTrainer, initial_table
from gpu_embed.kernels.line.walks import Walker, window_pairs

WALK_LENGTH, WINDOW = 40, 10
RATE = 0.025  # at the start; it falls linearly to zero
_PAIRS_PER_WALK = 100
_MIN_ROUNDS, _MAX_ROUND_SAMPLES = 20, 1 << 22


def node2vec(
    network: StarNetwork,
    backend: Backend,
    *,
    weights: dict[str, float],
    p: float = 1.0,
    q: float = 1.0,
    dim: int = 100,
    samples: int,
    seed: int = 0,
) -> torch.Tensor:
    """The centres' vectors, (centres, dim), after `samples` skip-gram pairs.

    A type's edges together weigh `weights[type]`; other types are left out. The graph is bipartite, so the walks
    depend on `p` and `q` only through q / p.
    """
    if not (0 < p < math.inf and 0 < q < math.inf):
        raise InputError(f"node2vec's p and q must be positive numbers, not {p} and {q}.")
    walker = Walker(_joined(network, weights), backend.device, p=p, q=q)
    # Walks visit nodes by their weight, so this type has the noise and the hubs of their pairs.
    trainer = LineTrainer(backend, [sparse.diags_array(walker.strengths, format="csr")], dim)
    rounds = max(_MIN_ROUNDS, -(-samples // _MAX_ROUND_SAMPLES))
    walk_seed, *seeds = np.random.SeedSequence(seed).generate_state(rounds + 3).tolist()
    contexts, vectors = (initial_table(len(walker.strengths), dim, backend.device, seeds.pop()) for _ in range(2))
    generator = torch.Generator(backend.device).manual_seed(walk_seed)
    round_samples = -(-samples // rounds)
    for done, round_seed in enumerate(seeds):
        walks = walker.walk(1 + round_samples // _PAIRS_PER_WALK, WALK_LENGTH, generator)
        pairs = window_pairs(walks, WINDOW, _PAIRS_PER_WALK, generator)
        trainer.train_pairs(Branch(0, contexts, vectors, round_seed), pairs, round_samples, RATE * (1 - done / rounds))
    return vectors[: len(network.ids)].clone()


def _joined(network: StarNetwork, weights: dict[str, float]) -> sparse.csr_array:
    """The weighted types side by side."""
    parts = []
    for name, weight in sorted(weights.items()):
        if name not in network.types:
            raise InputError(f"The network has no edge type {name!r}.{suggestion(name, network.types)}")
        if not 0 <= weight < math.inf:
            raise InputError(f"The weight of {name!r} must be zero or more, not {weight}.")
        matrix = damped(network.types[name].matrix, f"the type {name!r}")
        if weight and matrix.nnz:
            values = matrix.data / matrix.data.max()
            values = np.maximum(values * (weight / max(weights.values()) / values.sum()), np.finfo(float).tiny)
            parts.append(sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape))
    if not parts:
        raise InputError("node2vec needs a positive weight for at least one edge type.")
    return sparse.hstack(parts, format="csr")
