"""Full float32 for our own work, whatever the caller has told torch."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from gpu_embed.kernels.threads import guard_forks


class _FullPrecision:
    """Turns off TF32 and bfloat16 products. Their switches belong to the process, so the last to leave resets them."""

    def __init__(self) -> None:
        self._lock, self._users, self._undo = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._switch_off(torch.backends)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._undo.close()

    def _switch_off(self, backends: Any) -> None:
        if hasattr(backends.cuda.matmul, "fp32_precision"):  # torch 2.9 added a second set of switches
            products = backends.cuda.matmul, backends.mkldnn.matmul
            for switch in products:  # the older switch overwrites these
                self._undo.callback(_restore, switch, switch.fp32_precision)
            # The root first, which spares those that follow it: cuDNN's default cannot be set again.
            for switch in (backends, *products, backends.cudnn.rnn, backends.mkldnn.rnn):
                if switch.fp32_precision != "ieee":
                    self._undo.callback(_restore, switch, switch.fp32_precision)
                    switch.fp32_precision = "ieee"
        else:
            self._undo.callback(setattr, backends.cudnn, "allow_tf32", backends.cudnn.allow_tf32)
            backends.cudnn.allow_tf32 = False
        # Only now, because torch refuses to read the older switch while a newer one asks for less than it does.
        self._undo.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
        torch.set_float32_matmul_precision("highest")


def _restore(switch: Any, value: str) -> None:
    """A switch reads as its parent while it is `none`. One that may have been following its parent does so again."""
    switch.fp32_precision = "none"
    if switch.fp32_precision != value:
        switch.fp32_precision = value


_FULL_PRECISION = _FullPrecision()


@contextmanager
def plain_torch() -> Iterator[None]:
    """For every fit, transform and search: the kernels take only float32, and the Q-learner needs gradients."""
    guard_forks()
    with (
        torch.autocast("cpu", enabled=False),
        torch.autocast("cuda", enabled=False),
        torch.inference_mode(False),
        _FULL_PRECISION,
    ):
        yield
