"""What a view learns from the training graph, kept so that it can be made again with new nodes."""

import zlib
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from gpu_embed.algebra.dense import upload


class Tape:
    """One making of one view. The first making fills `learnt`, and later ones read it in the same order."""

    def __init__(self, learnt: list[Tensor], name: str, seed: int, device: torch.device) -> None:
        self.learnt, self.device = learnt, device
        self._seed, self._place = (seed, zlib.crc32(name.encode())), 0

    def learn(self, compute: Callable[[], Tensor]) -> Tensor:
        if self._place == len(self.learnt):
            self.learnt.append(compute().contiguous())
        self._place += 1
        return self.learnt[self._place - 1].to(self.device)

    def table(self, rows: int, compute: Callable[[], Tensor]) -> Tensor:
        """Like `learn`, for a row for each node. Nodes that came later get zeros."""
        table = self.learn(compute)
        return table if len(table) == rows else torch.nn.functional.pad(table, (0, 0, 0, rows - len(table)))

    def generator(self) -> np.random.Generator:
        """On the host, so that every device draws alike. It starts afresh after each thing learnt."""
        return np.random.default_rng([*self._seed, self._place])

    def noise(self, rows: int, width: int) -> Tensor:
        """Random signs. Adding rows leaves the earlier ones as they were."""
        return upload(self.generator().integers(0, 2, (rows, width), np.int8), self.device).float().mul_(2).sub_(1)
