"""`propagate:TYPE`: mix in what a centre's attributes of one type say of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from gpu_embed.curriculum.star.batch import SHARE, Batch, LinearAction, Star
from gpu_embed.curriculum.star.linear import Linear


@dataclass(frozen=True)
class Propagate(LinearAction):
    edge_type: int

    @classmethod
    def apply(cls, actions: Sequence[Self], batch: Batch) -> Linear:
        return batch.states.mixed(batch.spread([each.edge_type for each in actions]), SHARE)


def offered(star: Star) -> list[Propagate]:
    return [Propagate(f"propagate:{star.types[kind]}", kind) for kind in star.spreading]
