"""The choice of device and back end."""

from dataclasses import dataclass
from importlib.util import find_spec

import torch

from gpu_embed.errors import InputError


@dataclass(frozen=True)
class Backend:
    name: str  # torch, triton, numba or pyg
    device: torch.device

    def __str__(self) -> str:
        where = torch.cuda.get_device_name(self.device) if self.device.type == "cuda" else "the CPU"
        return f"{self.name} on {where}"


def choose_backend(device: str = "auto", backend: str = "auto") -> Backend:
    """The fastest back end that works, or the one asked for; one that cannot run is an error."""
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("--device cuda was asked for, but torch sees no CUDA GPU. Use --device cpu or auto.")
    on_gpu = device == "cuda" or (device == "auto" and backend != "numba" and torch.cuda.is_available())
    if backend == "auto":
        backend = "torch" if on_gpu or not find_spec("numba") else "numba"
    return Backend(backend, torch.device("cuda" if on_gpu else "cpu"))
