"""How much more memory this process may take."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

GIGABYTE = 10**9
_CGROUP_ROOT = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")
# For cgroup versions 2 and 1: the folder, the limit, the use, and the part of the use that is droppable file cache.
_CGROUP_FILES = (
    ("", "memory.max", "memory.current", ("inactive_file", "active_file")),
    ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", ("total_inactive_file", "total_active_file")),
)


def size_text(count: float) -> str:
    for unit, size in (("TB", 10**12), ("GB", GIGABYTE), ("MB", 10**6), ("kB", 10**3)):
        if count >= size:
            return f"{count / size:,.1f} {unit}"
    return f"{count:.0f} bytes"


def free_memory() -> int:
    return min(_limits())


def _limits() -> Iterator[int]:
    yield psutil.virtual_memory().available
    if sys.platform == "linux":
        process = psutil.Process()
        used = process.memory_info()
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                yield limit - taken
        yield from _cgroup_room()


def _cgroup_room() -> Iterator[int]:
    """What is left under each limit on this process's control groups and on those above them."""
    lines = _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else []
    own = {Path(line.split(":", 2)[2].lstrip("/")) for line in lines}
    for group in {each for path in own for each in (path, *path.parents)}:
        for controller, limit, use, cache in _CGROUP_FILES:
            folder = _CGROUP_ROOT / controller / group
            with suppress(OSError, ValueError):  # the other version's files, or a limit of "max"
                counts = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
                droppable = sum(int(counts.get(name, 0)) for name in cache)
                yield int((folder / limit).read_text()) - int((folder / use).read_text()) + droppable
