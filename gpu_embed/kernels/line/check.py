"""A back end's numerical self-check: a few LINE samples against the torch specification on the CPU."""

import numpy as np
import torch
from scipy import sparse

from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.line import NEGATIVES, Branch, LineTrainer

TOLERANCE = 1e-4
_NODES = 2000  # so many that the rows of a group differ; back ends order the updates of a repeated row differently


def line_error(backend: Backend, dim: int = 100, *, negatives: int = NEGATIVES, shared: int | None = None) -> float:
    """The largest difference after three groups of samples, as a share of the largest change. Two branches run."""
    random = np.random.default_rng(0)
    weights = random.uniform(1, 9, _NODES), np.ones(_NODES)
    matrices = [sparse.csr_array((each, (np.arange(_NODES), random.permutation(_NODES)))) for each in weights]
    start = torch.from_numpy(random.standard_normal((2, 2, _NODES, dim), np.float32) / dim**0.25).float()
    results = []
    for each in (backend, Backend("torch", torch.device("cpu"))):
        tables = start.to(each.device, copy=True)
        trainer = LineTrainer(each, matrices, dim, negatives=negatives, shared=shared)
        trainer.train(
            [Branch(kind, tables[kind, 0], tables[kind, 1], kind) for kind in (0, 1)], 3 * trainer.shape.shared, 0.1
        )
        results.append(tables.cpu())
    return float((results[0] - results[1]).abs().max() / (results[1] - start).abs().max())
