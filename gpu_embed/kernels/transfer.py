"""Copies to the device that do not wait for its queued work."""

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

# Bytes. The driver stages smaller copies itself, and torch would keep larger pinned buffers for good.
_PINNED = range(2**16 + 1, 2**25)


def upload(values: ArrayLike, device: torch.device) -> Tensor:
    """On the CPU, the tensor shares an array's memory."""
    tensor = torch.from_numpy(np.asarray(values))
    if device.type == "cuda" and tensor.nbytes in _PINNED:
        tensor = tensor.pin_memory()
    return tensor.to(device, non_blocking=True)
