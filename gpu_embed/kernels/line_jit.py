"""Compiles a Numba kernel for fixed constants, and keeps it in the disk cache where that is safe."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from gpu_embed.kernels.jit import compiled


def specialised(function: Callable, constants: tuple[int, ...], *callee_files: str) -> Callable:
    """A `nogil` kernel of a closure over `constants`, which calls code in `callee_files`.

    Numba finds a cached kernel by its name and only watches its own file, so the name carries everything else.
    """
    source = hashlib.sha256(b"".join(Path(file).read_bytes() for file in callee_files)).hexdigest()[:8]
    function.__qualname__ = "_".join([function.__name__, *map(str, constants), source])
    return compiled(function)
