"""Vectors that are linear in each centre's own edges."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from gpu_embed.algebra.dense import mean_length


@dataclass(frozen=True, eq=False)
class Linear:
    """A batch of states: `vectors` is (branches, centres, width), and each factor is a number or (branches, 1, 1).

    While one branch is traced, `tables` holds each edge type's table, whose products with the edges sum to the vectors.
    Every operation treats both alike. So any curriculum ends in one table for each type, which embeds new centres.
    """

    vectors: Tensor
    tables: dict[int, Tensor] = field(default_factory=dict)

    @staticmethod
    def join(parts: Sequence["Linear"]) -> "Linear":
        return parts[0] if len(parts) == 1 else Linear(torch.cat([part.vectors for part in parts]))

    def split(self) -> list["Linear"]:
        """Each branch as a batch of its own, without a copy."""
        return [self] if len(self.vectors) == 1 else [Linear(each) for each in self.vectors.split(1)]

    def plus(self, other: "Linear", factor: Tensor, reuse: bool = False) -> "Linear":
        """With `reuse`, this one's memory holds the result: on a CPU, new memory costs more than the arithmetic."""
        tables = dict(self.tables)
        for kind, table in other.tables.items():
            tables[kind] = table * factor + tables.get(kind, 0)
        return Linear(torch.addcmul(self.vectors, other.vectors, factor, out=self.vectors if reuse else None), tables)

    def mixed(self, other: "Linear", share: Tensor | float) -> "Linear":
        """Add `other`, scaled to `share` of this one's mean length."""
        return self.plus(other, share * mean_length(self.vectors) / mean_length(other.vectors))

    def scaled(self, factor: Tensor | float, reuse: bool = False) -> "Linear":
        vectors = self.vectors.mul_(factor) if reuse else self.vectors * factor
        return Linear(vectors, {kind: table * factor for kind, table in self.tables.items()})

    def mapped(self, matrices: Tensor) -> "Linear":
        tables = {kind: torch.bmm(table, matrices) for kind, table in self.tables.items()}
        return Linear(torch.bmm(self.vectors, matrices), tables)
