"""What a run will allocate, against what its device has."""

import gc
import sys
import traceback
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import torch

from gpu_embed.errors import InputError
from gpu_embed.options import TrainingOptions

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


@dataclass(frozen=True)
class MemoryPlan:
    parts: dict[str, int]  # bytes, by what they hold

    @property
    def total(self) -> int:
        return sum(self.parts.values())

    def __str__(self) -> str:
        largest = sorted(self.parts, key=self.parts.__getitem__, reverse=True)
        parts = ", ".join(f"{name} {size_text(self.parts[name])}" for name in largest if self.parts[name])
        return f"{size_text(self.total)} ({parts})"

    @staticmethod
    def budget(options: TrainingOptions, device: torch.device) -> int:
        """The bytes that a run may allocate: what is free on the device, or `memory` if that is less."""
        free = _free_on_gpu(device) if device.type == "cuda" else min(_host_limits())
        return max(0, free if options.memory is None else min(free, int(options.memory * GIGABYTE)))

    def require(self, budget: int, advice: str) -> None:
        if self.total > budget:
            raise InputError(f"This run needs about {self} of memory, but may use only {size_text(budget)}. {advice}")


budget = MemoryPlan.budget


def _free_on_gpu(device: torch.device) -> int:
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + cached


def _host_limits() -> Iterator[int]:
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


def is_out_of_memory(error: BaseException) -> bool:
    # torch's CPU allocator raises a plain RuntimeError.
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or "DefaultCPUAllocator" in str(error)


def release(error: BaseException | None) -> None:
    """Free what an error's frames hold. A notebook keeps its last error, and with it every local tensor."""
    while error is not None:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__
    gc.collect()
    torch.cuda.empty_cache()
