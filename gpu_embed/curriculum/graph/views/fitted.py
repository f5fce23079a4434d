"""A view's fitted tensors, by name, so that `transform` can reuse them."""

import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from gpu_embed.algebra.dense import upload

TABLE = "table0"


@dataclass(frozen=True, eq=False)
class Stored:
    version: int = 1  # of the view's making
    rows_of: str | None = None  # the type of node for which its TABLE has a row
    tensors: dict[str, Tensor] = field(default_factory=dict)


class FittedView:
    """One making of one view. The first fills `tensors`, and later ones read them. A step that recurs is numbered."""

    def __init__(self, tensors: dict[str, Tensor], title: str, seed: int, device: torch.device) -> None:
        self.tensors, self.device = tensors, device
        self._seed, self._uses = (seed, zlib.crc32(title.encode())), Counter[str]()

    def learn(self, step: str, compute: Callable[[], Tensor]) -> Tensor:
        if (name := f"{step}{self._uses[step]}") not in self.tensors:
            self.tensors[name] = compute().contiguous()
        self._uses[step] += 1
        learnt = self.tensors[name]
        return upload(learnt.numpy(), self.device) if learnt.is_cpu else learnt

    def table(self, rows: int, compute: Callable[[], Tensor]) -> Tensor:
        """Like `learn`, for a row for each node. Nodes that came later get zeros."""
        table = self.learn("table", compute)
        return table if len(table) == rows else torch.nn.functional.pad(table, (0, 0, 0, rows - len(table)))

    def generator(self) -> np.random.Generator:
        """On the host, so that every device draws alike. It starts afresh after each thing learnt."""
        return np.random.default_rng([*self._seed, self._uses.total()])

    def noise(self, rows: int, width: int) -> Tensor:
        """Random signs. Adding rows leaves the earlier ones as they were."""
        drawn = self.generator().bit_generator.random_raw(-(-rows * width // 8)).astype("<u8", copy=False)
        signs = upload(drawn.view(np.int8)[: rows * width].reshape(rows, width), self.device) < 0  # a byte's top bit
        return signs.float().mul_(2).sub_(1)
