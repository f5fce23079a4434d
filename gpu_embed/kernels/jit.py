"""What the Numba kernels share: their compiler settings and their disk cache."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba


def compiled(function: Callable, *, reorder: bool = False) -> Any:
    """Compile on first use, to run without the GIL. `reorder` lets sums be vectorised, which changes their rounding."""
    flags = {"contract", "reassoc", "nsz"} if reorder else {"contract"}
    settings: dict[str, Any] = {"nogil": True, "fastmath": flags, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **settings)(function)
    except RuntimeError:  # no cache folder is writable
        return numba.njit(**settings)(function)


def specialised(function: Callable, constants: tuple[int, ...], *callee_files: str) -> Callable:
    """A `nogil` kernel of a closure over `constants`, which calls code in `callee_files`.

    Numba finds a cached kernel by its name and only watches its own file, so the name carries everything else.
    """
    source = hashlib.sha256(b"".join(Path(file).read_bytes() for file in callee_files)).hexdigest()[:8]
    function.__qualname__ = "_".join([function.__name__, *map(str, constants), source])
    return compiled(function)
