"""The rows of a table that has no key, such as orders or a log. A graph keeps each, and derives edges and means."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from gpu_embed.data.bundle import Bundle
from gpu_embed.data.features import Features


class Join(NamedTuple):
    type: str
    nodes: np.ndarray  # (rows,) int32: the node of that type that each row names, or -1


@dataclass(frozen=True, eq=False)
class Records:
    joins: dict[str, Join]  # by column
    values: dict[str, sparse.csr_array] = field(default_factory=dict)  # by node type, from roles: (rows, its nodes)
    numbers: Features | None = None  # dense, NaN where blank
    times: np.ndarray | None = None  # (rows,) float64

    def __len__(self) -> int:
        return len(next(iter(self.joins.values())).nodes)

    def take(self, rows: np.ndarray) -> Self:
        """Some of the rows, by position or mask."""
        return type(self)(
            {column: Join(each.type, each.nodes[rows]) for column, each in self.joins.items()},
            {kind: matrix[rows] for kind, matrix in self.values.items()},
            self.numbers and self.numbers.take(rows),
            None if self.times is None else self.times[rows],
        )

    def bundle(self) -> Bundle:
        about = {"joins": {column: each.type for column, each in self.joins.items()}, "values": [*self.values]}
        return Bundle.join(
            about=Bundle(about),
            numbers=self.numbers.bundle() if self.numbers else None,
            times=None if self.times is None else Bundle.of_matrix(self.times),
            **{f"join{place}": Bundle.of_matrix(each.nodes) for place, each in enumerate(self.joins.values())},
            **{f"values{place}": Bundle.of_matrix(each) for place, each in enumerate(self.values.values())},
        )

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        joins, kinds = bundle.meta["about"]["joins"], bundle.meta["about"]["values"]
        return cls(
            {column: Join(joins[column], bundle.part(f"join{place}").matrix()) for place, column in enumerate(joins)},
            {kind: bundle.part(f"values{place}").matrix() for place, kind in enumerate(kinds)},
            bundle.optional("numbers", Features.from_bundle),
            bundle.optional("times", Bundle.matrix),
        )
