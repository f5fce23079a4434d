"""Each back end's way to run LINE's jobs."""

from collections.abc import Sequence
from typing import Protocol

from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.line.edges import Job, Shape
from gpu_embed.kernels.line.on_torch import TorchLine


class Engine(Protocol):
    def train(self, jobs: Sequence[Job], samples: int, rate: float) -> None: ...


def engine_for(backend: Backend, shape: Shape) -> Engine:
    if backend.name == "numba":
        from gpu_embed.kernels.line.on_numba import NumbaLine

        return NumbaLine(shape)
    if backend.name == "triton":
        from gpu_embed.kernels.line.on_triton import TritonLine

        return TritonLine(shape, backend.device)
    return TorchLine(shape, backend)
