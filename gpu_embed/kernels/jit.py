"""What the Numba kernels share: their compiler settings and their disk cache."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba


def compiled(function: Callable, *, reorder: bool = False, allocates: bool = True) -> Any:
    """Compile on first use, to run without the GIL. `reorder` lets sums be vectorised, which changes their rounding.

    A kernel that allocates nothing need not count references, which costs an atomic operation for each view.
    """
    flags = {"contract", "reassoc", "nsz"} if reorder else {"contract"}
    settings: dict[str, Any] = {"nogil": True, "fastmath": flags, "error_model": "numpy", "_nrt": allocates}
    try:
        return numba.njit(cache=True, **settings)(function)
    except RuntimeError:  # no cache folder is writable
        return numba.njit(**settings)(function)


def specialised(function: Callable, constants: tuple[int, ...], *callee_files: str, allocates: bool = True) -> Callable:
    """A `nogil` kernel of a closure over `constants`, which calls code in `callee_files`.

    Numba finds a cached kernel by its name and only watches its own file, so the name carries everything else.
    """
    source = hashlib.sha256(b"".join(Path(file).read_bytes() for file in callee_files)).hexdigest()[:8]
    function.__qualname__ = "_".join([function.__name__, *map(str, constants), source])
    return compiled(function, allocates=allocates)
