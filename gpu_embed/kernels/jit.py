"""What the Numba kernels share: their compiler settings and their disk cache."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba


def uncounted() -> dict[str, bool]:
    """Numba's private option, if it still has it, to skip the atomic count of each view where nothing is allocated."""
    with suppress(AttributeError):
        return {"_nrt": False} if numba.core.cpu.CPUTargetOptions._nrt else {}
    return {}


def has_avx512(context: Any) -> bool:
    """Whether Numba is known to compile for it. The narrower code runs everywhere."""
    with suppress(Exception):
        return "+avx512f" in context.codegen().magic_tuple()[2].split(",")
    return False


def compiled(function: Callable, *, reorder: bool = False, allocates: bool = True) -> Any:
    """Compile on first use, to run without the GIL. `reorder` lets sums be vectorised, which changes their rounding."""
    flags = {"contract", "reassoc", "nsz"} if reorder else {"contract"}
    settings: dict[str, Any] = {"nogil": True, "fastmath": flags, "error_model": "numpy"}
    settings |= {} if allocates else uncounted()
    kernel = numba.njit(**settings)(function)
    with suppress(Exception):  # no cache folder is writable, or Numba has changed inside: then each process compiles
        from gpu_embed.kernels.jit_cache import HealingCache

        kernel._cache = HealingCache(function)
    return kernel


def specialised(function: Callable, constants: tuple[int, ...], *callee_files: str, **settings: bool) -> Callable:
    """A `nogil` kernel of a closure over `constants`, which calls code in `callee_files`.

    Numba finds a cached kernel by its name and only watches its own file, so the name carries everything else.
    """
    source = hashlib.sha256(b"".join(Path(file).read_bytes() for file in callee_files)).hexdigest()[:8]
    function.__qualname__ = "_".join([function.__name__, *map(str, constants), source])
    return compiled(function, **settings)
