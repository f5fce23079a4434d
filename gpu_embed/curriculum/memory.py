"""What the memory plans of all families share."""

from dataclasses import dataclass

from gpu_embed.kernels.backend import Backend
from gpu_embed.kernels.memory import MemoryPlan

WIDE = 32  # branches that fill a GPU
RUNTIME = 120_000_000  # compiled kernels and the libraries' own buffers
# On the host, keeping more states or views than this saves little time and would crowd out the user's other work.
MOST_KEPT_ON_HOST = 1_500_000_000


@dataclass(frozen=True)
class Layout:
    plan: MemoryPlan
    batch: int  # states advanced at a time
    scored: int  # states scored at a time
    snapshot_bytes: int = 0


def is_wide(backend: Backend, branches: int) -> bool:
    """Whether one operation serves many states. A CPU takes them singly, unless it is asked for a GPU's batches.

    One state's temporaries stay in the cache, and its rounding does not depend on its companions, so resuming is exact.
    """
    return backend.device.type != "cpu" or branches >= WIDE
