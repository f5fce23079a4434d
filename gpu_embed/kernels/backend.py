"""The choice of device and back end, and the check of a Triton kernel before its first use."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module

import torch

from gpu_embed.errors import InputError, notice

# Fastest first. torch always works, so `auto` never gets as far as pyg.
BACKENDS = {"cpu": ("numba", "torch", "pyg"), "cuda": ("triton", "torch", "pyg")}
TRITON_CAPABILITY = (8, 0)  # the oldest that Triton supports; on older cards it runs only when it is asked for
TOLERANCE = 1e-4  # of a kernel's self-check
_ADVICE = {
    "numba": "Install a Numba that supports this NumPy, or use `backend='auto'`.",
    "triton": "It needs Linux, a C compiler and a GPU of compute capability 8.0. Use `backend='auto'`.",
    "pyg": "Install torch-sparse and torch-scatter: the extra `pyg`, or conda-forge's builds.",
}


@dataclass(frozen=True)
class Backend:
    name: str  # torch, triton, numba or pyg
    device: torch.device
    automatic: bool = field(default=False, compare=False)  # `auto` chose it, so torch may stand in for it

    def __str__(self) -> str:
        where = torch.cuda.get_device_name(self.device) if self.device.type == "cuda" else "the CPU"
        return f"{self.name} on {where}"


def _interpreted() -> bool:
    return os.environ.get("TRITON_INTERPRET") == "1"


def _one_line(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".strip().splitlines()[0].rstrip(".")


@cache
def fault(backend: Backend) -> str | None:
    """Why a back end cannot run, in one line, or None when it can. Its kernels are left to `verified`."""
    try:
        if backend.name == "numba":
            import_module("numba")
            import_module("numba.core.cgutils")  # private, and every kernel needs it
        elif backend.name == "pyg":
            import_module("torch_sparse")
            import_module("torch_scatter")
        elif backend.name == "triton":
            driver = import_module("triton.runtime").driver
            if not _interpreted():
                driver.active.get_current_target()  # needs the C compiler and CUDA's library
    except Exception as error:  # compilers and native extensions fail in many ways
        return _one_line(error)
    return None


def _triton_on_card(backend: Backend) -> bool:
    return backend.name == "triton" and backend.device.type == "cuda"


def unsupported(backend: Backend) -> bool:
    """Whether this is Triton on a card that is too old for it, where it may still happen to work."""
    return _triton_on_card(backend) and torch.cuda.get_device_capability() < TRITON_CAPABILITY


def _candidates(device: str) -> Iterator[Backend]:
    backends = (Backend(name, torch.device(device)) for name in BACKENDS[device])
    return (backend for backend in backends if not unsupported(backend) and not fault(backend))


def working_backends(device: str) -> list[Backend]:
    """Those that are supported and can run on `cpu` or `cuda`, fastest first."""
    return [] if device == "cuda" and not torch.cuda.is_available() else list(_candidates(device))


def choose_backend(device: str = "auto", backend: str = "auto") -> Backend:
    """The fastest back end that works, or the one asked for; one that cannot run is an error."""
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("`device='cuda'` was asked for, but torch sees no CUDA GPU. Use `device='cpu'` or auto.")
    if device == "auto":
        device = "cuda" if backend != "numba" and torch.cuda.is_available() else "cpu"
    if backend == "auto":
        return replace(next(_candidates(device)), automatic=True)
    interpreted = backend == "triton" and _interpreted()
    if backend not in BACKENDS[device] and not interpreted:
        needed = "a CUDA GPU" if device == "cpu" else "the CPU"
        raise InputError(f"`backend='{backend}'` runs only on {needed}. Use `backend='auto'`.")
    chosen = Backend(backend, torch.device(device))
    if reason := fault(chosen):
        raise InputError(f"`backend='{backend}'` cannot run here ({reason}). {_ADVICE[backend]}")
    return chosen


def verified(backend: Backend, operation: str, error_of: Callable[..., float], *variant: object) -> Backend:
    """The back end to run `operation` on: Triton only once `error_of(backend, *variant)` has been small.

    Triton compiles each variant for the user's own card, so no test of ours has seen that code.
    """
    if not _triton_on_card(backend) or not (reason := _kernel_fault(backend, error_of, variant)):
        return backend
    if not backend.automatic:
        raise InputError(f"`backend='triton'` failed its check of {operation} ({reason}). Use `backend='auto'`.")
    return _stand_in(backend.device, operation, reason)


@cache
def _kernel_fault(backend: Backend, error_of: Callable[..., float], variant: tuple) -> str | None:
    try:
        error = error_of(backend, *variant)
    except Exception as failure:
        return _one_line(failure)
    return None if error <= TOLERANCE else f"its kernel is {error:.2g} away from torch"


@cache  # so that it is said once
def _stand_in(device: torch.device, operation: str, reason: str) -> Backend:
    notice(f"Triton failed its check of {operation} ({reason}), so torch does that work.")
    return Backend("torch", device)
