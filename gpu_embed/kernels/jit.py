"""What the Numba kernels share: their compiler settings and their disk cache."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

from gpu_embed.errors import notice


class _CheckedFiles(IndexDataCacheFile):
    """Damaged machine code would crash the process, so a checksum follows it, where Numba does not look."""

    def _dump(self, content: Any) -> bytes:
        data = super()._dump(content)
        return data + hashlib.sha256(data).digest()

    def _load_data(self, name: str) -> Any:
        data = Path(self._data_path(name)).read_bytes()
        if hashlib.sha256(data[:-32]).digest() != data[-32:]:
            raise ValueError("wrong checksum")
        return super()._load_data(name)


class _HealingCache(FunctionCache):
    """A kernel whose cached copy is damaged is compiled again."""

    def __init__(self, function: Callable) -> None:
        super().__init__(function)
        name = f"{self._impl.filename_base}.checked"  # apart from entries that have no checksum
        self._cache_file = _CheckedFiles(self._cache_path, name, self._impl.locator.get_source_stamp())

    def load_overload(self, *key: Any) -> Any:
        try:
            return super().load_overload(*key)
        except Exception:  # unpickling can raise anything
            _tell_of_damage(self._cache_path)
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *entry: Any) -> None:
        with suppress(Exception):  # a full disk, or a damaged index that cannot be replaced
            super().save_overload(*entry)


@cache  # so that it is said once
def _tell_of_damage(folder: str) -> None:
    notice(
        f"Numba's cache of compiled kernels in {folder} is damaged, so they are compiled again. "
        "If this message comes back, delete the .nbi and .nbc files there, or set NUMBA_CACHE_DIR to another folder."
    )


def compiled(function: Callable, *, reorder: bool = False, allocates: bool = True) -> Any:
    """Compile on first use, to run without the GIL. `reorder` lets sums be vectorised, which changes their rounding.

    A kernel that allocates nothing need not count references, which costs an atomic operation for each view.
    """
    flags = {"contract", "reassoc", "nsz"} if reorder else {"contract"}
    settings: dict[str, Any] = {"nogil": True, "fastmath": flags, "error_model": "numpy", "_nrt": allocates}
    kernel = numba.njit(**settings)(function)
    with suppress(RuntimeError):  # no cache folder is writable
        kernel._cache = _HealingCache(function)
    return kernel


def specialised(function: Callable, constants: tuple[int, ...], *callee_files: str, allocates: bool = True) -> Callable:
    """A `nogil` kernel of a closure over `constants`, which calls code in `callee_files`.

    Numba finds a cached kernel by its name and only watches its own file, so the name carries everything else.
    """
    source = hashlib.sha256(b"".join(Path(file).read_bytes() for file in callee_files)).hexdigest()[:8]
    function.__qualname__ = "_".join([function.__name__, *map(str, constants), source])
    return compiled(function, allocates=allocates)
