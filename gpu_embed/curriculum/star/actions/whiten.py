"""`whiten` and `sharpen`: give the weak directions of the vectors more weight, or less."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from gpu_embed.algebra.dense import whitener
from gpu_embed.curriculum.star.batch import Batch, LinearAction, Star
from gpu_embed.curriculum.star.linear import Linear


@dataclass(frozen=True)
class Whiten(LinearAction):
    power: float

    @classmethod
    def apply(cls, actions: Sequence[Self], batch: Batch) -> Linear:
        return batch.states.mapped(whitener(batch.states.vectors, [each.power for each in actions]))


def offered(star: Star) -> list[Whiten]:
    return [Whiten("whiten", 0.15), Whiten("sharpen", -0.1)]
