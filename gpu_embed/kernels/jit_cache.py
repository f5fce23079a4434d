"""A disk cache of kernels that survives damage. It stands on Numba's private names, so `jit` can do without it."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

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


class HealingCache(FunctionCache):
    """A kernel whose cached copy is damaged is compiled again."""

    def __init__(self, function: Callable) -> None:
        super().__init__(function)
        name = f"{self._impl.filename_base}.checked"  # apart from entries that have no checksum
        self._cache_file = _CheckedFiles(self._cache_path, name, self._impl.locator.get_source_stamp())

    def load_overload(self, *key: Any) -> Any:
        try:
            return super().load_overload(*key)
        except Exception:  # unpickling can raise anything
            with suppress(Exception):
                _tell_of_damage(self._cache_path)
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
