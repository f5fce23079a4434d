"""The choice of device and back end."""

import os
from dataclasses import dataclass
from functools import cache
from importlib import import_module

import torch

from gpu_embed.errors import InputError

# Fastest first. torch always works, so `auto` never gets as far as pyg.
BACKENDS = {"cpu": ("numba", "torch", "pyg"), "cuda": ("triton", "torch", "pyg")}
TRITON_CAPABILITY = (8, 0)  # the oldest that Triton supports; on older cards it runs only when it is asked for
_ADVICE = {
    "numba": "Install a Numba that supports this NumPy, or use `backend='auto'`.",
    "triton": "It needs Linux, a C compiler and a GPU of compute capability 8.0. Use `backend='auto'`.",
    "pyg": "Install torch-sparse and torch-scatter: the extra `pyg`, or conda-forge's builds.",
}


@dataclass(frozen=True)
class Backend:
    name: str  # torch, triton, numba or pyg
    device: torch.device

    def __str__(self) -> str:
        where = torch.cuda.get_device_name(self.device) if self.device.type == "cuda" else "the CPU"
        return f"{self.name} on {where}"


@cache
def fault(backend: Backend) -> str | None:
    """Why a back end cannot run, in one line, or None when it can."""
    try:
        if backend.name == "numba":
            import_module("numba")
        elif backend.name == "pyg":
            import_module("gpu_embed.kernels.sparse.on_pyg")
        elif backend.name == "triton":
            from gpu_embed.kernels.line.check import TOLERANCE, line_error

            if not (error := line_error(backend)) <= TOLERANCE:
                return f"its test kernel is {error:.2g} away from torch"
    except Exception as error:  # compilers and native extensions fail in many ways
        return f"{type(error).__name__}: {error}".strip().splitlines()[0].rstrip(".")
    return None


def working_backends(device: str) -> list[Backend]:
    """Those that can run on `cpu` or `cuda`, fastest first."""
    if device == "cuda" and not torch.cuda.is_available():
        return []
    return [backend for name in BACKENDS[device] if not fault(backend := Backend(name, torch.device(device)))]


def choose_backend(device: str = "auto", backend: str = "auto") -> Backend:
    """The fastest back end that works, or the one asked for; one that cannot run is an error."""
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("`device='cuda'` was asked for, but torch sees no CUDA GPU. Use `device='cpu'` or auto.")
    if device == "auto":
        device = "cuda" if backend != "numba" and torch.cuda.is_available() else "cpu"
    if backend == "auto":
        old_card = device == "cuda" and torch.cuda.get_device_capability() < TRITON_CAPABILITY
        names = [name for name in BACKENDS[device] if not (name == "triton" and old_card)]
        return next(each for name in names if not fault(each := Backend(name, torch.device(device))))
    interpreted = backend == "triton" and os.environ.get("TRITON_INTERPRET") == "1"
    if backend not in BACKENDS[device] and not interpreted:
        needed = "a CUDA GPU" if device == "cpu" else "the CPU"
        raise InputError(f"`backend='{backend}'` runs only on {needed}. Use `backend='auto'`.")
    chosen = Backend(backend, torch.device(device))
    if reason := fault(chosen):
        raise InputError(f"`backend='{backend}'` cannot run here ({reason}). {_ADVICE[backend]}")
    return chosen
