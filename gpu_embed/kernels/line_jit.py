"""Compiles a Numba kernel for fixed constants, and keeps it in the disk cache where that is safe."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numba


def specialised(function: Callable, constants: tuple[int, ...], *callee_files: str) -> Callable:
    """A `nogil` kernel of a closure over `constants`, which calls code in `callee_files`.

    Numba finds a cached kernel by its name and only watches its own file, so the name carries everything else.
    """
    source = hashlib.sha256(b"".join(Path(file).read_bytes() for file in callee_files)).hexdigest()[:8]
    function.__qualname__ = "_".join([function.__name__, *map(str, constants), source])
    kernel = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # no cache folder is writable
        kernel.enable_caching()
    return kernel
