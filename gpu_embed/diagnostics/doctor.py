"""Which devices and back ends work on this machine, and whether each one computes the right numbers."""

import platform
from collections.abc import Callable
from contextlib import suppress
from importlib import metadata
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy import sparse

from gpu_embed.kernels.backend import BACKENDS, Backend, choose_backend, fault
from gpu_embed.kernels.line.check import TOLERANCE, line_error
from gpu_embed.kernels.sparse import SparseMatrix
from gpu_embed.kernels.threads import thread_count
from gpu_embed.vectors.codes import Codes
from gpu_embed.vectors.levels import LEVELS
from gpu_embed.version import __version__

_PACKAGES = "torch", "triton", "numba", "numpy", "torch-sparse", "torch-scatter"


def _product_error(backend: Backend) -> float:
    """Against SciPy, as a share of the largest entry."""
    random = np.random.default_rng(0)
    matrix = sparse.csr_array(random.random((300, 200)) * (random.random((300, 200)) < 0.05))
    dense = random.standard_normal((200, 100), np.float32)
    product = SparseMatrix(matrix, backend) @ torch.from_numpy(dense).to(backend.device)
    expected = matrix @ dense
    return float(np.abs(product.cpu().numpy() - expected).max() / np.abs(expected).max())


def _search_error(backend: Backend) -> float:
    """The share of neighbours that differ from a sort of all the dot products."""
    values = np.random.default_rng(0).choice(LEVELS[3], (500, 100))
    codes = Codes.from_values(range(len(values)), values, 3)
    _, rows = codes.search(values[:8], 5, device=backend.device.type, backend=backend.name)
    return float((rows != np.argsort(-values[:8] @ values.T, kind="stable")[:, :5]).mean())


_CHECKS: dict[str, Callable[[Backend], float]] = {
    "line_error": line_error,
    "product_error": _product_error,
    "search_error": _search_error,
}


def self_check(backend: Backend) -> dict[str, Any]:
    """The status, each operation's error, and a note on whatever is not ok."""
    if reason := fault(backend):
        return {"status": "unavailable", "note": reason}
    errors, notes = {}, []
    for name, check in _CHECKS.items():
        try:
            errors[name] = check(backend)
            if not errors[name] <= TOLERANCE:
                notes.append(f"{name} is above {TOLERANCE:g}")
        except Exception as error:  # a diagnosis must outlive what it diagnoses
            notes.append(f"{name}: {error!r}")
    return {"status": "failed" if notes else "ok", **errors, "note": "; ".join(notes)}


def versions(*others: str) -> dict[str, str]:
    """Of Python, this library, and whichever of its numerical packages and `others` are installed."""
    found = {"python": platform.python_version(), "gpu-embed": __version__}
    for package in (*_PACKAGES, *others):
        with suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    return found


def _devices() -> dict[str, str]:
    devices = {"cpu": f"{platform.machine()}, threads: {thread_count()}"}
    if torch.cuda.is_available():
        card = torch.cuda.get_device_properties(torch.cuda.current_device())
        devices["cuda"] = f"{card.name}, {card.total_memory / 1e9:.0f} GB, compute capability {card.major}.{card.minor}"
    return devices


def doctor() -> pd.DataFrame:
    """One row for each device and back end: its `status` (ok, failed or unavailable), whether `auto` takes it, and
    its error in LINE, sparse products and search. `attrs` holds the `devices` and the `versions`.
    """
    devices, chosen, rows = _devices(), choose_backend(), []
    for device, names in BACKENDS.items():
        for name in names:
            backend = Backend(name, torch.device(device))
            no_device = {"status": "unavailable", "note": "torch sees no CUDA GPU"}
            result = self_check(backend) if device in devices else no_device
            rows.append({"device": device, "backend": name, "auto": backend == chosen, **result})
    table = pd.DataFrame(rows, columns=["device", "backend", "status", "auto", *_CHECKS, "note"])
    table.attrs.update(devices=devices, versions=versions())
    return table
