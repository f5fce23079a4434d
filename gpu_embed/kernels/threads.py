"""Runs Numba's `nogil` kernels on several cores.

Numba's own `parallel=True` changes torch's thread count and breaks forked children, so a plain pool stands in for it.
"""

import os
import sys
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


def guard_forks() -> None:
    """Call before work that may start OpenMP's threads. A forked child lacks them, and would wait for them for ever."""
    if thread_count() > 1:
        _register_for_forks()


@cache
def _register_for_forks() -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_use_one_thread)


def _use_one_thread() -> None:
    torch.set_num_threads(1)
    if pools := sys.modules.get("threadpoolctl"):  # scikit-learn and faiss bring copies of OpenMP of their own
        pools.threadpool_limits(1, "openmp")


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
