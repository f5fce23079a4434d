"""What a run will allocate, against what its device has."""

import gc
import traceback
from dataclasses import dataclass

import torch

from gpu_embed.errors import InputError
from gpu_embed.host import GIGABYTE, free_memory, size_text
from gpu_embed.options import TrainingOptions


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
        free = _free_on_gpu(device) if device.type == "cuda" else free_memory()
        return max(0, free if options.memory is None else min(free, int(options.memory * GIGABYTE)))

    def require(self, budget: int, advice: str) -> None:
        if self.total > budget:
            raise InputError(f"This run needs about {self} of memory, but may use only {size_text(budget)}. {advice}")


def _free_on_gpu(device: torch.device) -> int:
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + cached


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
