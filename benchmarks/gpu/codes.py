"""Codes in the GPU check: each back end's kernels against the CPU's, then the quality and time of whole fits."""

from collections.abc import Iterator
from dataclasses import replace

import torch

from benchmarks.harness.codes import MODELS, quietly, scale_network
from benchmarks.harness.timing import Row, held_to_first, label, race
from benchmarks.speed.codes_speed import contender
from gpu_embed.data.networks import AttributedNetwork
from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.rounding import descend
from gpu_embed.kernels.sparse import SparseMatrix
from gpu_embed.vectors.levels import LEVELS

_NODES = {"tiny": 300, "quick": 10_000, "full": 50_000}
_MARGINS = {"tiny": 3.0, "quick": 1.0, "full": 0.5}  # points of Micro-F1 below the CPU


def run(size: str, backends: list[Backend]) -> Iterator[Row]:
    network = scale_network(_NODES[size])
    backends = [backend for backend in backends if backend.name != "triton"]  # for codes, that is torch
    expected = _kernel_results(network, backends[0])
    for backend in backends[1:]:
        for (name, result), reference in zip(_kernel_results(network, backend).items(), expected.values(), strict=True):
            share = float(torch.isclose(result.cpu(), reference, atol=1e-3).float().mean())
            row = Row(name, label(backend), quality=share, measure="share equal", device=backend.device.type)
            yield replace(row, passed=share > 0.999)
    for method in MODELS:
        with quietly():
            contenders = [contender(method, network, backend) for backend in backends]
            case = f"{method}, {_NODES[size]:,} generated nodes"
            rows = race(case, contenders, 1, measure="Micro-F1", against=contenders[0].name)
        yield from held_to_first(rows, _MARGINS[size], network.labels)


def _kernel_results(network: AttributedNetwork, backend: Backend) -> dict[str, torch.Tensor]:
    generator = torch.Generator().manual_seed(0)
    rows, basis = (torch.randn(count, 100, generator=generator).to(backend.device) for count in (len(network.ids), 100))
    codes = descend(torch.zeros_like(rows), 10 * rows @ basis.T, basis @ basis.T, LEVELS[3], 3, backend)
    return {"sparse product": SparseMatrix(network.adjacency, backend) @ rows, "coordinate descent": codes}
