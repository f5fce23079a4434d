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

from gpu_embed.kernels.backend import BACKENDS, TOLERANCE, Backend, choose_backend, fault, unsupported
from gpu_embed.kernels.line.check import ODD_WIDTH, line_error
from gpu_embed.kernels.precision import plain_torch
from gpu_embed.kernels.rounding import descend
from gpu_embed.kernels.search.check import triton_error
from gpu_embed.kernels.sparse import SparseMatrix
from gpu_embed.kernels.threads import thread_count
from gpu_embed.vectors.codes import Codes
from gpu_embed.vectors.levels import LEVELS
from gpu_embed.version import __version__

_PACKAGES = "torch", "triton", "numba", "numpy", "torch-sparse", "torch-scatter"
_WIDTH = 101
# The planes of the codes, and whether the rows are masked and ranked by cosine.
_TRITON_SEARCHES = tuple((bits, full) for bits in range(1, 5) for full in (False, True))


def _line_error(backend: Backend) -> float:
    """At the default width, and for Triton also at the odd one that it must pass before use."""
    widths = (100, ODD_WIDTH) if backend.name == "triton" else (100,)
    return float(np.max([line_error(backend, dim) for dim in widths]))  # unlike max, it keeps a NaN


def _product_error(backend: Backend) -> float:
    """Against SciPy, as a share of the largest entry. The first row is a hub, which a GPU sums in pieces."""
    random, density = np.random.default_rng(0), np.r_[1, np.full(199, 0.02)][:, None]
    matrix = sparse.csr_array(random.random((200, 600)) * (random.random((200, 600)) < density))
    dense = random.standard_normal((600, _WIDTH), np.float32)
    found = SparseMatrix(matrix, backend) @ torch.from_numpy(dense).to(backend.device)
    expected = matrix @ dense
    return float(np.abs(found.cpu().numpy() - expected).max() / np.abs(expected).max())


def _rounding_error(backend: Backend) -> float:
    """The share of planted codes that coordinate descent does not find from zero."""
    random = np.random.default_rng(0)
    planted, noise = random.choice(LEVELS[7], (50, 19)), random.normal(0, 0.025, (19, 19))
    coupling = np.eye(len(noise)) + noise + noise.T
    arrays = 0 * planted, planted @ coupling, coupling
    start, targets, matrix = (torch.from_numpy(each.astype(np.float32)).to(backend.device) for each in arrays)
    return float((descend(start, targets, matrix, LEVELS[7], 4, backend).cpu().numpy() != planted).mean())


def _search_error(backend: Backend) -> float:
    """The share of neighbours that differ from a sort of all the dot products; for Triton, from torch's."""
    if backend.name == "triton":
        return max(triton_error(backend, bits, _WIDTH, full and bits > 1, full) for bits, full in _TRITON_SEARCHES)
    values = np.random.default_rng(0).choice(LEVELS[3], (500, _WIDTH))
    codes = Codes.from_values(range(len(values)), values, 3)
    _, rows = codes.search(values[:8], 5, device=backend.device.type, backend=backend.name)
    return float((rows != np.argsort(-values[:8] @ values.T, kind="stable")[:, :5]).mean())


_CHECKS: dict[str, Callable[[Backend], float]] = {
    "line_error": _line_error,
    "product_error": _product_error,
    "rounding_error": _rounding_error,
    "search_error": _search_error,
}


@plain_torch()
def self_check(backend: Backend) -> dict[str, Any]:
    """The status, each operation's error, and a note on whatever is not ok. Wrong numbers are always `failed`."""
    if reason := fault(backend):
        return {"status": "unavailable", "note": reason}
    errors, wrong, crashed = {}, [], []
    for name, check in _CHECKS.items():
        try:
            errors[name] = check(backend)
            if not errors[name] <= TOLERANCE:
                wrong.append(f"{name} is above {TOLERANCE:g}")
        except Exception as error:  # a diagnosis must outlive what it diagnoses
            crashed.append(f"{name}: {error!r}")
    status = "failed" if wrong or (crashed and not unsupported(backend)) else "unavailable" if crashed else "ok"
    return {"status": status, **errors, "note": "; ".join(wrong + crashed)}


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
    """Return a row for each device and back end: its status (ok, failed or unavailable), whether "auto" takes it, and
    its error in LINE, sparse products, rounding and search. The frame's `attrs` hold the devices and the versions.

    >>> ge.doctor().query("status == 'failed'")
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
