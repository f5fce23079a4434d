"""A back end's numerical self-check: a few LINE samples against the torch specification on the CPU."""

import numpy as np
import torch
from scipy import sparse

from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.line.edges import Edges, Job, Shape
from gpu_embed.kernels.line.engines import engine_for
from gpu_embed.kernels.precision import plain_torch

ODD_WIDTH = 37  # its rows are neither aligned nor a whole number of vector loads
_NODES = 2000  # so many that the rows of a group differ; back ends order the updates of a repeated row differently


@plain_torch()
def line_error(backend: Backend, dim: int = ODD_WIDTH, *, negatives: int = 5, shared: int = 8) -> float:
    """The largest difference after three groups of samples, as a share of the largest change. Two branches run."""
    random = np.random.default_rng(0)
    weights = random.uniform(1, 9, _NODES), np.ones(_NODES)
    matrices = [sparse.csr_array((each, (np.arange(_NODES), random.permutation(_NODES)))) for each in weights]
    start = torch.from_numpy(random.standard_normal((2, 2, _NODES, dim), np.float32) / dim**0.25).float()
    seeds = [int(np.random.SeedSequence(kind).generate_state(1, np.uint64)[0]) for kind in (0, 1)]
    results = []
    for each in (backend, Backend("torch", torch.device("cpu"))):
        tables = start.to(each.device, copy=True)
        jobs = [
            Job(Edges.build(matrix, negatives, each.device, partition=each.name == "numba"), own[0], own[1], seed)
            for matrix, own, seed in zip(matrices, tables, seeds, strict=True)
        ]
        engine_for(each, Shape(dim, negatives, shared)).train(jobs, 3 * shared, 0.1)
        results.append(tables.cpu())
    return float((results[0] - results[1]).abs().max() / (results[1] - start).abs().max())
