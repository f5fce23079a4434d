"""Saved states of the search, on the device and within a byte budget."""

from collections import Counter
from collections.abc import Collection, Sequence

import torch
from torch import Tensor

from gpu_embed.kernels.line import empty_table
from gpu_embed.planning.tree import Path

# A state's blocks are never written once it is saved, so a child shares all those that its action left alone.
State = tuple[Tensor, ...]


def separated(batch: Tensor) -> list[Tensor]:
    """(states, rows, width) as blocks that each own their memory, so that dropping one frees it. One operation."""
    blocks = batch.contiguous().unbind()
    return list(blocks if len(blocks) == 1 else torch._foreach_mul(blocks, 1.0))


class Snapshots:
    """When the budget is spent, the least recently used states go. They can be recomputed from an ancestor."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.nbytes = 0
        self._states: dict[Path, State] = {}  # the least recently used first
        self._users: Counter[int] = Counter()  # states for each block, by its id
        self._spares: list[Tensor] = []  # blocks just let go; reusing them saves the page faults of new memory

    def __contains__(self, path: Path) -> bool:
        return path in self._states

    def nearest(self, path: Path) -> Path | None:
        """The longest saved prefix of `path`."""
        return next((path[:end] for end in range(len(path), -1, -1) if path[:end] in self._states), None)

    def save(self, paths: Sequence[Path], states: Sequence[State]) -> None:
        self._spares.clear()
        for path, state in zip(paths, states, strict=True):
            self._states[path] = state
            for block in state:
                self.nbytes += 0 if self._users[id(block)] else block.nbytes
                self._users[id(block)] += 1

    def restore(self, paths: Sequence[Path]) -> list[State]:
        """The saved blocks themselves. Change only their copies, from `fork`."""
        for path in paths:
            self._states[path] = self._states.pop(path)
        return [self._states[path] for path in paths]

    def fork(self, blocks: Sequence[Tensor]) -> list[Tensor]:
        """Copies of the blocks, made by one batched operation."""
        found = [self._spare_like(block) for block in blocks]
        self._spares.clear()
        copies = [
            empty_table(len(block), block.shape[1], block.device) if spare is None else spare
            for block, spare in zip(blocks, found, strict=True)
        ]
        torch._foreach_copy_(copies, list(blocks))
        return copies

    def make_room(self, needed: int, pinned: Collection[Path | None], reuse: bool) -> None:
        """Drop states until `needed` more bytes fit. With `reuse`, the next `fork` may overwrite their blocks."""
        for path in [each for each in self._states if each not in pinned]:
            if self.nbytes + needed <= self.budget:
                return
            for block in self._states.pop(path):
                self._users[id(block)] -= 1
                if not self._users[id(block)]:
                    del self._users[id(block)]
                    self.nbytes -= block.nbytes
                    self._spares += [block] if reuse else []

    def _spare_like(self, block: Tensor) -> Tensor | None:
        matches = (index for index, spare in enumerate(self._spares) if spare.shape == block.shape)
        return None if (index := next(matches, None)) is None else self._spares.pop(index)
