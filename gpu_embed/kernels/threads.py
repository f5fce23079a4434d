"""Runs Numba's `nogil` kernels on several cores.

Numba's own `parallel=True` changes torch's thread count and breaks forked children, so a plain pool stands in for it.
"""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count() -> int:
    """Follows torch, so `torch.set_num_threads` and OMP_NUM_THREADS govern every back end."""
    return torch.get_num_threads()


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    # Keyed by process, because a forked child inherits the pool without its threads.
    return ThreadPoolExecutor(threads, thread_name_prefix="gpu_embed")


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`work` on every item, in order of the items. Calls must not nest."""
    items = list(items)
    if len(items) < 2 or thread_count() == 1:
        return [work(item) for item in items]
    return list(_pool(thread_count(), os.getpid()).map(work, items))
