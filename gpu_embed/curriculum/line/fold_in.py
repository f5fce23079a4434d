"""A projector for vectors that are not linear in the edges, as LINE's are."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from gpu_embed.algebra.ridge import solve
from gpu_embed.curriculum.star.projector import Projector
from gpu_embed.curriculum.star.propagation import Propagator
from gpu_embed.data.networks import StarNetwork
from gpu_embed.kernels.backend import Backend

MOST_ROWS = 20_000
MOST_FEATURES = 4096  # beyond this many types × dimensions, each type gets one factor instead of a matrix


def fit_projector(network: StarNetwork, vectors: Tensor, backend: Backend) -> Projector:
    """Regress each centre's vector on what each type propagates to it from the other centres.

    A new centre gets exactly such inputs, so the regression's weights fold into one table for each type.
    """
    (centers, dim), types = vectors.shape, len(network.types)
    rows = torch.arange(0, centers, -(-centers // MOST_ROWS), device=vectors.device)
    units, tables, inputs = normalize(vectors, dim=1), {}, []
    for kind, edges in enumerate(network.types.values()):
        propagator = Propagator(kind, edges.matrix, backend)
        propagator.tracing = True
        spread = propagator.spread(units[None], echo=1.0, level=False)
        tables[kind] = spread.tables[kind][0]
        inputs.append(spread.vectors[0, rows])
    if types * dim > MOST_FEATURES:
        factors = _ridge(torch.stack(inputs, dim=2).view(-1, types), vectors[rows].view(-1, 1))
        return Projector({kind: table.mul_(factors[kind]) for kind, table in tables.items()})
    maps = _ridge(torch.cat(inputs, dim=1), vectors[rows]).split(dim)
    return Projector({kind: tables.pop(kind) @ maps[kind] for kind in range(types)})


def _ridge(inputs: Tensor, targets: Tensor) -> Tensor:
    gram = (inputs.T @ inputs).double()
    # As much as a few rows weigh, which matters only where rows are few.
    return solve(gram, (inputs.T @ targets).double(), gram.trace() / len(inputs) * 0.1 + 1e-9).float()
