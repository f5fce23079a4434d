"""`whiten` and `sharpen`: give the weak directions of the vectors more weight, or less."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from gpu_embed.curriculum.dense import whitener
from gpu_embed.curriculum.linear import Linear
from gpu_embed.curriculum.linear_batch import Batch, LinearAction, Star


@dataclass(frozen=True)
class Whiten(LinearAction):
    kind = "whiten"

    power: float

    @classmethod
    def apply(cls, actions: Sequence[Self], batch: Batch) -> Linear:
        return batch.states.mapped(whitener(batch.states.vectors, [each.power for each in actions]))


def offered(star: Star) -> list[Whiten]:
    return [Whiten("whiten", 0.15), Whiten("sharpen", -0.1)]
