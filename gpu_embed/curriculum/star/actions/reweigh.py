"""`more:TYPE` and `less:TYPE`: one round along every edge type, with a new weight for this one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from gpu_embed.algebra.dense import per_branch
from gpu_embed.curriculum.star.batch import Batch, LinearAction, Star
from gpu_embed.curriculum.star.linear import Linear

FACTORS = {"more": 2.0, "less": 0.4}


@dataclass(frozen=True)
class Reweigh(LinearAction):
    renews = True

    edge_type: int
    factor: float

    def reweighed(self, weights: np.ndarray) -> np.ndarray:
        weights = weights * np.where(np.arange(len(weights)) == self.edge_type, self.factor, 1)
        return weights / weights.max()

    @classmethod
    def apply(cls, actions: Sequence[Self], batch: Batch) -> Linear:
        before = zip(actions, batch.star.weights(batch.histories), strict=True)
        changes = per_branch(
            [row[each.edge_type] * (each.factor - 1) for each, row in before], batch.star.backend.device
        )
        return batch.round().plus(batch.spread([each.edge_type for each in actions]), changes)


def offered(star: Star) -> list[Reweigh]:
    kinds = star.spreading if len(star.spreading) > 1 else []
    return [Reweigh(f"{verb}:{star.types[kind]}", kind, factor) for kind in kinds for verb, factor in FACTORS.items()]
