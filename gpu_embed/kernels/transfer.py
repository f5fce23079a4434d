"""Copies to and from the device that seldom wait for its queued work."""

from collections.abc import Sequence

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


def download(tensors: Sequence[Tensor]) -> list[Tensor]:
    """The tensors on the host, after one wait for each dtype and not one for each tensor."""
    found = list(tensors)
    for dtype in {each.dtype for each in tensors}:
        if places := [place for place, each in enumerate(tensors) if each.dtype == dtype and not each.is_cpu]:
            joined = torch.cat([tensors[place].flatten() for place in places]).cpu()
            for place, part in zip(places, joined.split([tensors[place].numel() for place in places]), strict=True):
                found[place] = part.view(tensors[place].shape).clone()
    return found
